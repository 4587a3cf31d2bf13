/* This node's packages, NUMA nodes, caches, cores and hardware threads, from hwloc. */
#pragma once

#include "common/cpu_mask.h"
#include "hdf5schema/profile.h"

struct topology;

/* NULL if hwloc fails. Reads only /sys and /proc: it never runs on, or disturbs, the job's CPUs. */
struct topology *topology_load(void);
void topology_destroy(struct topology *topology);

/* Enters the node's kind and its parts, and returns the kind's row. Nodes that are built alike get the same key. */
row_id topology_describe(const struct topology *topology, struct profile *profile);

int64_t topology_memory_bytes(const struct topology *topology);

/* How many cores have a CPU in the mask. */
int topology_count_cores(const struct topology *topology, const struct cpu_mask *cpus);

/* The CPUs that this process's cgroup allows. */
int topology_allowed_cpus(const struct topology *topology);

/*
 * The CPUs for one of several tasks that each want `width` of those given: whole cores if there are enough, and
 * otherwise neighbouring hardware threads, going round again once all are taken.
 */
void topology_place(const struct topology *topology, const struct cpu_mask *given, int task, int tasks, int width,
                    struct cpu_mask *placed);
