/*
 * Shares out over CPUs and threads the part of a task's total that has no samples. Each CPU's total is exact, so its
 * part is too. Within a CPU it is an estimate: by how much of each thread's own time has no samples, and by where that
 * thread's samples fell.
 */
#pragma once

#include "hdf5schema/profile.h"

struct place {
    int32_t cpu;   /* -1 for time outside the CPUs that had events */
    row_id thread; /* NO_ROW where no thread was sampled */
    double sampled;
    double share; /* of the remainder; together they make 1 */
};

struct remainder {
    struct table places, cpus, threads;
};

void remainder_init(struct remainder *remainder);

/* Returns false if memory ran out at any time. */
bool remainder_clear(struct remainder *remainder);

/* For each task: restart, note what there is, and share out. With nothing noted, one unknown place gets all. */
void remainder_restart(struct remainder *remainder);
void remainder_note_total(struct remainder *remainder, int32_t cpu, double amount);
void remainder_note_samples(struct remainder *remainder, int32_t cpu, row_id thread, double amount);
void remainder_share_out(struct remainder *remainder, const struct profile *profile, double task_total, bool is_time);
