/* `report --by`: a job's figures as a table. */
#pragma once

#include <stdio.h>

#include "hdf5schema/grouping.h"

struct view {
    unsigned keys; /* of enum group_by; 0 for `--by event` */
    bool has_cores;
    struct cpu_mask cores;
    const struct view_format *format;
    int64_t top; /* rows to show: 0 for all, and negative for the format's usual number */
    bool with_other_events;
};

/* The keys have commas between them. */
bool view_set_keys(struct view *view, const char *keys, struct error *error);
bool view_set_format(struct view *view, const char *name, struct error *error);

bool view_is_for_people(const struct view *view);

bool view_print(FILE *to, const struct view *view, struct profile *profile, const struct event_summary_row *event,
                struct error *error);
