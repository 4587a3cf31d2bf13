/* The default report and the headline, which come from the BRIEF tables alone. */
#pragma once

#include <stdio.h>

#include "hdf5schema/profile.h"

/* The event is NULL if none was sampled. A negative top is the usual number of functions. */
bool overview_print(FILE *to, const struct profile *profile, const struct event_summary_row *event, int64_t top,
                    struct error *error);

/* The job in one line, for when it ends. Not yet made printable. */
void overview_headline(char *line, size_t size, const struct profile *profile);
