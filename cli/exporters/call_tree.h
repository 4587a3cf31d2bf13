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
    struct table calls;
    struct table shares; /* a call and place may have several */
};

/*
 * The keys may be BY_LINE and any of places. A stack that does not reach its thread's entry point hangs under a root
 * that says why, and what has no samples is in the roots KERNEL_NAME and UNSAMPLED_NAME. The caller clears it in any
 * case.
 */
bool call_tree_build(struct call_tree *tree, struct profile *profile, text_id event, struct grouping grouping,
                     struct error *error);
void call_tree_clear(struct call_tree *tree);

static inline struct call *call_at(const struct call_tree *tree, row_id id)
{
    return table_row(&tree->calls, id);
}
