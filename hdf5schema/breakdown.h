/*
 * One event's samples, added up by any keys. The summary and every view are breakdowns.
 *
 * What the samples do not cover is added from exact counts, under the names KERNEL_NAME and UNSAMPLED_NAME, so that
 * the groups sum to the CPU time, or the count, that the tasks really had.
 */
#pragma once

#include "hdf5schema/profile.h"

#define KERNEL_NAME "[kernel]"
#define UNSAMPLED_NAME "[unsampled]"

enum breakdown_key {
    BY_MODULE = 1,
    BY_FUNCTION = 2, /* the function in the symbol table, with all that was inlined into it */
    BY_FILE = 4,
    BY_LINE = 8, /* with the inlined function that the line belongs to */
    BY_RANK = 16,
};

/* What is not among the breakdown's keys, or is not known, is 0 or NO_TEXT. */
struct group_key {
    text_id module, function, inlined, file;
    int32_t line, rank;
};

/* An amount is in CPU seconds if the breakdown is_time, and in events otherwise. */
struct group {
    struct group_key key;
    int64_t samples;
    double amount;
    double most; /* the largest amount of one rank */
    int32_t most_rank;
    int32_t last_rank; /* the rank being added up, and its amount so far */
    double last_amount;
};

struct breakdown {
    struct table groups; /* largest first */
    bool is_time;
    int32_t ranks;
    double total, kernel, unsampled;
    int64_t samples;
    int64_t walk_ends[WALK_END_COUNT]; /* samples for each */
};

/* The profile is sorted. The caller clears breakdown->groups, whatever the result. */
bool breakdown_compute(struct breakdown *breakdown, struct profile *profile, text_id event, unsigned keys,
                       struct error *error);
