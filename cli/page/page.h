/* `report --format html`: the whole job on one page that needs no network. */
#pragma once

#include <stdio.h>

#include "hdf5schema/profile.h"

/* The event is NULL if none was sampled. */
bool page_write(FILE *to, struct profile *profile, const struct event_summary_row *event, struct error *error);
