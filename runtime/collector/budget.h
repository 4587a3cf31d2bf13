/* What a collector may take from the node. docs/limits.md gives the rules. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include "common/table.h"

/* A ring that fills no further than this between two drains needs no watching. */
#define SAFE_RING_FILL 0.75

struct ring_budget {
    size_t ring_bytes;    /* for each CPU; a power of two */
    uint32_t stack_bytes; /* copied with each sample */
    uint32_t wake_bytes;
};

/*
 * Rings count against the same per-user total of locked memory as the job's io_uring buffers, so together they keep
 * to a quarter of the job's limit, down to a floor below which a ring would hold no useful stack.
 */
struct ring_budget budget_rings(int cpus, rlim_t locked_memory);

/* Rows of the profile. Past these, detail is folded and the totals stay right. */
struct row_budget {
    row_id locations, stacks, samples, threads;
};

struct row_budget budget_rows(int tasks);

/* This process's descriptors, shared out. */
struct descriptor_budget {
    int files, events;
};

struct descriptor_budget budget_descriptors(int tasks);

/* What one task would have. A bundle's size is its number of counters. */
struct event_demand {
    int tasks, bound_cpus, online_cpus, core_kinds;
    int fixed, sampled, counted; /* the size of each bundle; counted is 0 if nothing is */
};

enum reach {
    REACH_NODE,    /* a bundle on every CPU of the node, so that no move is missed */
    REACH_BINDING, /* on each CPU of the binding; a thread that leaves is followed */
    REACH_ONE,     /* samples: on the CPU where the task starts, and then followed. Counts: one bundle for all CPUs */
};

struct event_budget {
    enum reach sampling, counting;
    int left; /* for following threads; negative if not even the least fits */
};

/* Samples come first, but leave room for counts by rank. */
struct event_budget budget_events(struct event_demand demand, int descriptors);
