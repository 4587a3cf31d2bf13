/* Takes a shard's nested ranks out of the figures of the task that started them, so that nothing counts twice. */
#pragma once

#include "hdf5schema/profile.h"

/*
 * The ranks get their own numbers, and the task LAUNCHER_RANK. Time and usage are each rank's own. The task's count on
 * a CPU is shared out by the samples there, which is exact where each rank has CPUs of its own. A task that has neither
 * nested ranks nor run mpirun stays as it is.
 */
void split_nested_ranks(struct profile *profile, bool runs_mpirun);
