/*
 * What passes between a collector and the processes around it. Each talk has a connection of its own:
 *
 *   a task, before exec:  HELLO, then OPENED for each OPEN that it gets, until DONE
 *   the launcher:         EXITED for each task; at the end FINISH, to which come WRITING and then DONE
 */
#pragma once

#include <linux/perf_event.h>
#include <sched.h>
#include <stdint.h>

#include "common/error.h"

/* A set of up to 8192 CPUs, the most that Linux is built for. */
struct cpu_mask {
    cpu_set_t parts[8];
};
#define CPU_MASK_BITS ((int)sizeof(struct cpu_mask) * 8)

static inline bool cpu_mask_has(const struct cpu_mask *mask, int cpu)
{
    return CPU_ISSET_S((size_t)cpu, sizeof *mask, mask->parts);
}

static inline int cpu_mask_count(const struct cpu_mask *mask)
{
    return CPU_COUNT_S(sizeof *mask, mask->parts);
}

/* Descriptors in one message: far below the kernel's 253, and below what a task's own limit may leave free. */
#define OPEN_BATCH 64

enum message_type {
    MESSAGE_HELLO = 1,
    MESSAGE_OPEN,
    MESSAGE_OPENED,
    MESSAGE_EXITED,
    MESSAGE_FINISH,
    MESSAGE_WRITING,
    MESSAGE_DONE,
};

struct task_hello {
    int32_t rank;
    char node[256];
    struct cpu_mask binding;
};

struct open_request {
    struct perf_event_attr attr;
    int32_t count;
    int32_t cpus[OPEN_BATCH];
};

struct task_exit {
    int32_t pid, status;        /* as from wait */
    int64_t user_ns, system_ns; /* both 0 if unknown */
};

struct message {
    enum message_type type;
    union {
        struct task_hello hello;
        struct open_request open;
        int32_t open_errno; /* OPENED: 0, and a descriptor for each CPU; or why there are none */
        struct task_exit exited;
        struct error problem; /* DONE: what was not profiled, or empty */
    };
};

struct descriptors {
    int count;
    int list[OPEN_BATCH];
};
