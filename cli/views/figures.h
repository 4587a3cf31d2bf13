/* All that a view has to show, in rows that line up: each sampled event's breakdown, usage, and counts. */
#pragma once

#include "cli/views/source_text.h"
#include "hdf5schema/breakdown.h"
#include "hdf5schema/counts.h"

/* More than one job can sample; a merge of several jobs may have more, and then shows these. */
#define FIGURES_MAX_EVENTS 16

struct used {
    struct group_key key;
    struct usage usage;
    int64_t peak_bytes; /* a node's with shared pages counted once; otherwise the largest process's */
    text_id binding;
};

struct counted {
    struct quantity quantity;
    struct table counts;
};

struct figures {
    struct profile *profile;
    struct grouping grouping;
    int event_count;
    /* The first has a row, if only of zeros, for every key that anything here has: its rows are the view's. */
    struct breakdown events[FIGURES_MAX_EVENTS];
    struct table used;    /* empty unless the rows are nodes, ranks, processes or threads */
    struct table counted; /* empty unless the rows are nodes, ranks or cores */
    struct sources sources;
};

/* With every sampled event, the given one first, or with that alone. The caller clears them, whatever the result. */
bool figures_compute(struct figures *figures, struct profile *profile, text_id event, bool with_other_events,
                     struct grouping grouping, struct error *error);
void figures_clear(struct figures *figures);

/* Whether `used` describes the whole of each row. By thread and core, it describes the thread. */
bool figures_have_usage(const struct figures *figures);

/* NULL where there is none. */
const struct used *figures_used(struct figures *figures, struct group_key key);
