/* `report --by`: a breakdown as a table. */
#pragma once

#include <stdio.h>

#include "hdf5schema/profile.h"

struct view {
    unsigned keys; /* of enum breakdown_key */
    const struct view_format *format;
    int64_t top; /* rows to show: 0 for all, and negative for the format's usual number */
};

/* The keys have commas between them. */
bool view_set_keys(struct view *view, const char *keys, struct error *error);
bool view_set_format(struct view *view, const char *name, struct error *error);

bool view_is_for_people(const struct view *view);

bool view_print(FILE *to, const struct view *view, struct profile *profile, const struct event_summary_row *event,
                struct error *error);
