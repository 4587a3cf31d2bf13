/* A rank's CPU time, memory and I/O over time, in a fixed number of bins that widen as the job ages. */
#pragma once

#include "common/basics.h"
#include "hdf5schema/profile.h"

#define TIMELINE_BINS 64
#define TIMELINE_FIRST_WIDTH (250 * MILLISECOND)

struct progress {
    int64_t time;                                          /* since 1970 */
    int64_t cpu_ns, read_bytes, written_bytes, waiting_ns; /* so far */
};

struct timeline {
    struct progress edges[TIMELINE_BINS + 1]; /* bin i lies between edges i and i + 1 */
    int64_t rss_bytes[TIMELINE_BINS];         /* the most seen in each */
    int closed;                               /* bins; the next is open, and ends at the latest progress */
    int doublings;
};

void timeline_start(struct timeline *timeline, int64_t time);

void timeline_note_memory(struct timeline *timeline, int64_t rss_bytes);

/* Whether the open bin has reached its width. */
bool timeline_is_due(const struct timeline *timeline, int64_t time);

/* Extends the open bin to here, and closes it if it is due. Totals never go back. */
void timeline_advance(struct timeline *timeline, struct progress progress);

/* The row holds the task's key. */
void timeline_write(const struct timeline *timeline, struct bin_row row, struct table *rows);
