/*
 * Shares out over CPUs and threads the part of a task's total that has no samples. Each CPU's total is exact, so its
 * part is too. There, each thread claims the time of its own that has no samples, placed as its samples were, or
 * without any on the CPU where it was last seen. What no thread claims belongs to none.
 */
#pragma once

#include "hdf5schema/profile.h"

struct place {
    int32_t cpu;   /* -1 for time outside the CPUs that had events */
    row_id thread; /* NO_ROW for what no thread claims */
    double sampled;
    double share; /* of the remainder; together they make 1 */
};

struct remainder {
    const struct profile *profile;
    struct table places, cpus, threads;
    struct table threads_by_task;
};

/* Unless it is to tell places apart, one unknown place gets all, and nothing need be noted. */
void remainder_init(struct remainder *remainder, const struct profile *profile, bool tells_places);

/* Returns false if memory ran out at any time. */
bool remainder_clear(struct remainder *remainder);

/* For each task: restart, note what there is, and share out. */
void remainder_restart(struct remainder *remainder);
void remainder_note_total(struct remainder *remainder, int32_t cpu, double amount);
void remainder_note_samples(struct remainder *remainder, int32_t cpu, row_id thread, double amount);
void remainder_share_out(struct remainder *remainder, const struct task_row *task, double task_total, bool is_time);
