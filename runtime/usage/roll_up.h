/* Makes the usage of a shard's threads, processes and tasks agree, from the different sources that each has. */
#pragma once

#include "hdf5schema/profile.h"

/*
 * A process has at least the sum of its threads, and a task at least that of its processes. Polling misses the last
 * moments, so where a task's records showed one process, or one thread, that gets the task's exact figures.
 */
struct task_family {
    int32_t rank;               /* the key */
    int32_t processes, threads; /* how many it ever had */
    int32_t runs_mpirun;
};
void usage_roll_up(struct profile *profile, struct table *families);
