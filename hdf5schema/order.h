/* The last stage of a merge, after which a row's number depends on the contents alone. */
#pragma once

#include "hdf5schema/profile.h"

/*
 * Sorts every table by its key, with a row after any of its own table that it refers to. A shard
 * that a later row with its key hides is dropped, with all that refers to it.
 */
bool order_rows(struct profile *merge, struct error *error);
