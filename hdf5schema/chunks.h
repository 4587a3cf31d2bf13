/* Batches of a BULK table, checked. HDF5 inflates on one core with zlib, so we take its chunks raw where we can. */
#pragma once

#include "hdf5schema/stored.h"

/* Appends up to so many batches, from the one that starts at this row. Every reference is valid, and each is sorted. */
bool chunks_read(const struct stored *stored, const struct profile *profile, hsize_t first, size_t batches,
                 struct table *rows, struct error *error);
