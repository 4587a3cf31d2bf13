/* For the formats that hold every call path of every thread, and so have limits. */
#pragma once

#include "cli/exporters/names.h"

#define THREAD_KEYS (BY_STEP | BY_NODE | BY_RANK | BY_THREAD)

#define MAX_EXPORT_BYTES 2e9

struct exported_thread {
    struct group_key place;
    int32_t rank;   /* the formats have no negative ones, so the launcher's is that after the job's last */
    int32_t number; /* from 0 within the rank, over all its steps and processes */
    struct span shares;
};

/* Whether a tree by THREAD_KEYS can be built in bounded memory. Reads no samples. */
bool threads_check_rows(const struct profile *profile, const struct grouping *grouping, struct error *error);

/* Whether a figure of the export is within its limit. If not, the error says how many ranks would be. */
bool threads_check_limit(const struct call_tree *tree, double figure, double limit, const char *unit,
                         struct error *error);

/* Puts each thread's shares together, by rank. */
void threads_sort(struct call_tree *tree);

/* Fills a new table, from a tree in that order. False when out of memory. */
bool threads_list(struct table *threads, const struct call_tree *tree);

/* As in "solver, thread 4711, step 0". */
struct name thread_title(const struct call_tree *tree, const struct exported_thread *thread);
