#include "runtime/usage/timeline.h"

void timeline_start(struct timeline *timeline, int64_t time)
{
    *timeline = (struct timeline){.edges = {{.time = time}, {.time = time}}};
}

void timeline_note_memory(struct timeline *timeline, int64_t rss_bytes)
{
    timeline->rss_bytes[timeline->closed] = MAX(timeline->rss_bytes[timeline->closed], rss_bytes);
}

bool timeline_is_due(const struct timeline *timeline, int64_t time)
{
    return time - timeline->edges[0].time >= (timeline->closed + 1) * (TIMELINE_FIRST_WIDTH << timeline->doublings);
}

static void halve(struct timeline *timeline)
{
    for (int bin = 0; bin < TIMELINE_BINS / 2; bin++) {
        timeline->edges[bin + 1] = timeline->edges[2 * bin + 2];
        timeline->rss_bytes[bin] = MAX(timeline->rss_bytes[2 * bin], timeline->rss_bytes[2 * bin + 1]);
    }
    timeline->closed = TIMELINE_BINS / 2;
    timeline->doublings++;
}

void timeline_advance(struct timeline *timeline, struct progress progress)
{
    struct progress *end = &timeline->edges[timeline->closed + 1];
    *end = (struct progress){MAX(end->time, progress.time), MAX(end->cpu_ns, progress.cpu_ns),
                             MAX(end->read_bytes, progress.read_bytes), MAX(end->written_bytes, progress.written_bytes),
                             MAX(end->waiting_ns, progress.waiting_ns)};
    if (!timeline_is_due(timeline, progress.time))
        return;
    if (++timeline->closed == TIMELINE_BINS)
        halve(timeline);
    timeline->edges[timeline->closed + 1] = timeline->edges[timeline->closed];
    timeline->rss_bytes[timeline->closed] = 0;
}

void timeline_write(const struct timeline *timeline, struct bin_row row, struct table *rows)
{
    for (int bin = 0; bin <= timeline->closed; bin++) {
        const struct progress *from = &timeline->edges[bin], *to = from + 1;
        row.bin = bin;
        row.start_ns = from->time;
        row.length_ns = to->time - from->time;
        row.cpu_ns = to->cpu_ns - from->cpu_ns;
        row.waiting_ns = to->waiting_ns - from->waiting_ns;
        row.rss_bytes = timeline->rss_bytes[bin];
        row.read_bytes = to->read_bytes - from->read_bytes;
        row.written_bytes = to->written_bytes - from->written_bytes;
        table_append(rows, &row);
    }
}
