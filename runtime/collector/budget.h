/* What a collector may take from the node. docs/limits.md gives the rules. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include "common/table.h"

struct ring_budget {
    size_t ring_bytes;    /* for each CPU; a power of two */
    uint32_t stack_bytes; /* copied with each sample */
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
