/* One event's stacks as a tree of functions, inlined ones included: what every exporter starts from. */
#pragma once

#include "hdf5schema/profile.h"

struct call {
    row_id caller; /* an earlier row, or NO_ROW at a root */
    text_id function;
    int64_t samples; /* in the function itself */
};

struct call_tree {
    const struct profile *profile;
    struct table calls;
};

/* A stack that does not reach its thread's entry point hangs under a root that says why. The caller clears the calls.
 */
bool call_tree_build(struct call_tree *tree, struct profile *profile, text_id event, struct error *error);
