/* One event's stacks as a tree of functions, inlined ones included: what every exporter and the page start from. */
#pragma once

#include "hdf5schema/breakdown.h"

struct call {
    row_id caller; /* an earlier row, or NO_ROW at a root */
    text_id function, module;
    text_id file; /* by line: where the function was, or where it made the call. Otherwise, and if unknown, empty */
    int32_t line;
    enum runtime runtime;
    int64_t samples;    /* in the function itself */
    double self, total; /* amounts, as in a breakdown; the second with its callees */
    int64_t total_samples;
    row_id called; /* among the tree's functions */
};

/* A function, wherever it is called from. The file and lines are those seen in stacks, whatever the keys. */
struct called_function {
    text_id name, module;
    text_id file; /* empty if unknown */
    int32_t first_line, last_line;
};

/* A call's own part at one place. What is not among the keys is 0. */
struct call_share {
    struct group_key place;
    row_id call;
    int64_t samples;
    double self;
};

struct call_tree {
    const struct profile *profile;
    text_id event;
    bool is_time;
    double total; /* that of the reports */
    int64_t samples;
    struct table calls;
    struct table shares; /* a call and place may have several */
    struct table functions;
};

/*
 * The keys may be BY_LINE and any of places. A stack that does not reach its thread's entry point hangs under a root
 * that says why, and what has no samples is in the roots KERNEL_NAME and UNSAMPLED_NAME. The caller clears it in any
 * case.
 */
bool call_tree_build(struct call_tree *tree, struct profile *profile, text_id event, struct grouping grouping,
                     struct error *error);
void call_tree_clear(struct call_tree *tree);

/* Makes the calls' amounts whole nanoseconds or events, such that they still add up to the total. Not the shares'. */
void call_tree_round(struct call_tree *tree);

/* Whether the call's function is among its callers too. */
bool call_is_recursive(const struct call_tree *tree, const struct call *call);

/* Replaces the rows of a table of row IDs with the call and its callers, innermost first. */
void call_tree_path(const struct call_tree *tree, row_id id, struct table *path);

static inline struct call *call_at(const struct call_tree *tree, row_id id)
{
    return table_row(&tree->calls, id);
}

static inline struct called_function *called_function_at(const struct call_tree *tree, row_id id)
{
    return table_row(&tree->functions, id);
}
