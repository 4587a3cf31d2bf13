/* The kernel's exact accounts of a process, as only it or the parent that waits for it can have them. */
#pragma once

#include "hdf5schema/schema.h"

struct accounts {
    struct usage usage;     /* without queueing, blocking and migrations, which these accounts lack */
    int64_t peak_rss_bytes; /* of its largest process; 0 if unknown */
};

/* What this process has used so far, without its I/O. */
struct usage accounts_of_self(void);

/*
 * What the children that this process has waited for since the last call used, with all that they waited for.
 * `before` starts as zeros and carries the state. The first call sets the base.
 */
struct accounts accounts_of_children(struct accounts *before);

/* Of RUSAGE_SELF or RUSAGE_CHILDREN. */
int64_t accounts_cpu_time(int who);

/* How often the kernel has killed for memory in this process's Slurm step, or else in its control group. */
int32_t accounts_oom_kills(void);
