/* Cube's three dimensions, metrics, calls and threads: how they are numbered, and the XML that says so. */
#pragma once

#include "cli/exporters/threads.h"

enum cube_metric {
    CUBE_AMOUNT,
    CUBE_SAMPLES,
};

struct cube {
    const struct call_tree *tree;
    struct table threads; /* by node; a thread's row is its location's ID */
    row_id *cnodes;       /* each call's number in preorder, under one root that is 0 */
    row_id *calls;        /* the reverse, from 1 */
};

/* False when out of memory. The caller clears it in any case. */
bool cube_arrange(struct cube *cube, const struct call_tree *tree);
void cube_clear(struct cube *cube);

void cube_write_anchor(FILE *to, const struct cube *cube);
