#include <stdlib.h>

#include "common/basics.h"
#include "hdf5schema/summary.h"

struct change {
    int64_t time, bytes;
    row_id node;
};

/* At one moment, ends come before starts. */
static int compare_changes(const void *a, const void *b)
{
    const struct change *left = a, *right = b;
    return left->time != right->time ? COMPARE(left->time, right->time) : COMPARE(left->bytes, right->bytes);
}

int64_t *summary_node_peaks(const struct profile *profile)
{
    size_t nodes = (size_t)profile->nodes.count, count = 0;
    int64_t *peaks = calloc(2 * nodes + 1, sizeof *peaks);
    struct change *changes = calloc(2 * (size_t)profile->shards.count + 1, sizeof *changes);
    if (!peaks || !changes) {
        free(peaks);
        free(changes);
        return NULL;
    }
    for_each_row (const struct shard_row, shard, &profile->shards) {
        changes[count++] = (struct change){shard->start_ns, shard->peak_memory_bytes, shard->node};
        changes[count++] = (struct change){shard->end_ns, -shard->peak_memory_bytes, shard->node};
    }
    qsort(changes, count, sizeof *changes, compare_changes);
    int64_t *held = peaks + nodes;
    for (const struct change *change = changes; change < changes + count; change++) {
        held[change->node] += change->bytes;
        peaks[change->node] = MAX(peaks[change->node], held[change->node]);
    }
    free(changes);
    return peaks;
}
