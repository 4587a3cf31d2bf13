#include "runtime/topology/topology.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <stdlib.h>

#include "common/basics.h"

#define GIBIBYTE (INT64_C(1) << 30)

struct topology {
    hwloc_topology_t machine;
};

struct topology *topology_load(void)
{
    struct topology *topology = malloc(sizeof *topology);
    /* Its plugins are for devices and XML, and load GPU and X libraries. */
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    if (!topology || hwloc_topology_init(&topology->machine) != 0) {
        free(topology);
        return NULL;
    }
    /* The x86 component would visit every CPU to run cpuid there. */
    hwloc_topology_set_components(topology->machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(topology->machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(topology->machine) == 0)
        return topology;
    topology_destroy(topology);
    return NULL;
}

void topology_destroy(struct topology *topology)
{
    if (topology)
        hwloc_topology_destroy(topology->machine);
    free(topology);
}

static struct cpu_mask mask_of(const struct topology *topology, hwloc_const_cpuset_t cpus)
{
    struct cpu_mask mask;
    hwloc_cpuset_to_glibc_sched_affinity(topology->machine, cpus, mask.parts, sizeof mask);
    return mask;
}

struct description {
    const struct topology *topology;
    struct profile *profile;
    struct table parts;
    uint64_t fingerprint;
};

static void mix(struct description *description, const char *text, int64_t number)
{
    description->fingerprint =
        (description->fingerprint ^ text_hash(text)) * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)number;
}

static void add_part(struct description *description, const char *type, unsigned index, hwloc_const_cpuset_t cpus,
                     int64_t size)
{
    char list[PROFILE_TEXT_SIZE];
    struct cpu_mask mask = mask_of(description->topology, cpus);
    mix(description, type, index);
    mix(description, cpu_mask_format(&mask, list, sizeof list), size);
    table_append(&description->parts, &(struct part_row){.type = profile_intern(description->profile, type),
                                                         .index = (int32_t)index,
                                                         .cpus = profile_intern(description->profile, list),
                                                         .size_bytes = size});
}

static int32_t add_parts(struct description *description, hwloc_obj_type_t type, const char *name)
{
    int32_t count = 0;
    for (hwloc_obj_t part = NULL; (part = hwloc_get_next_obj_by_type(description->topology->machine, type, part));
         count++) {
        bool is_numa = type == HWLOC_OBJ_NUMANODE;
        /* To the nearest GiB: what the kernel reserves differs a little between nodes that are alike. */
        int64_t size = is_numa ? ((int64_t)part->attr->numanode.local_memory + GIBIBYTE / 2) / GIBIBYTE * GIBIBYTE
                       : hwloc_obj_type_is_cache(type) ? (int64_t)part->attr->cache.size
                                                       : 0;
        add_part(description, name, is_numa ? part->os_index : part->logical_index, part->cpuset, size);
    }
    return count;
}

static void add_core_kinds(struct description *description)
{
#if HWLOC_API_VERSION >= 0x00020400
    hwloc_topology_t machine = description->topology->machine;
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    int kinds = hwloc_cpukinds_get_nr(machine, 0);
    for (unsigned kind = 0; cpus && kinds > 1 && kind < (unsigned)kinds; kind++)
        if (hwloc_cpukinds_get_info(machine, kind, cpus, NULL, NULL, NULL, 0) == 0)
            add_part(description, "core kind", kind, cpus, 0);
    hwloc_bitmap_free(cpus);
#else
    (void)description;
#endif
}

static const char *cpu_model(hwloc_topology_t machine)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0);
    const char *model = hwloc_obj_get_info_by_name(package ? package : hwloc_get_root_obj(machine), "CPUModel");
    return model ? model : "";
}

row_id topology_describe(const struct topology *topology, struct profile *profile)
{
    struct description description = {.topology = topology, .profile = profile};
    table_init(&description.parts, sizeof(struct part_row), 0);
    hwloc_obj_t cache = hwloc_get_obj_by_type(topology->machine, HWLOC_OBJ_L1CACHE, 0);
    struct node_kind_row kind = {.cpu_model = profile_intern(profile, cpu_model(topology->machine)),
                                 .cpus = hwloc_get_nbobjs_by_type(topology->machine, HWLOC_OBJ_PU),
                                 .cache_line_bytes = cache ? (int32_t)cache->attr->cache.linesize : 0};
    kind.packages = add_parts(&description, HWLOC_OBJ_PACKAGE, "package");
    kind.numa_nodes = add_parts(&description, HWLOC_OBJ_NUMANODE, "NUMA node");
    add_parts(&description, HWLOC_OBJ_L3CACHE, "L3");
    add_parts(&description, HWLOC_OBJ_L2CACHE, "L2");
    add_parts(&description, HWLOC_OBJ_L1CACHE, "L1");
    kind.cores = add_parts(&description, HWLOC_OBJ_CORE, "core");
    add_core_kinds(&description);
    mix(&description, cpu_model(topology->machine), kind.cpus);
    kind.fingerprint = (int64_t)description.fingerprint;

    row_id id = table_intern(&profile->node_kinds, &kind);
    for_each_row (struct part_row, part, &description.parts) {
        part->kind = id;
        table_intern(&profile->topology, part);
    }
    table_clear(&description.parts);
    return id;
}

int64_t topology_memory_bytes(const struct topology *topology)
{
    return (int64_t)hwloc_get_root_obj(topology->machine)->total_memory;
}

int topology_allowed_cpus(const struct topology *topology)
{
    return hwloc_bitmap_weight(hwloc_topology_get_allowed_cpuset(topology->machine));
}

/*
 * Goes through the given CPUs in the machine's order, numbering them or their cores. Adds to `picked` those whose
 * number is among `count` from `first`, modulo `cycle`. Returns how many numbers there are.
 */
static int number_cpus(const struct topology *topology, const struct cpu_mask *given, bool by_core, int first,
                       int count, int cycle, struct cpu_mask *picked)
{
    int number = -1;
    hwloc_obj_t last = NULL;
    for (hwloc_obj_t cpu = NULL; (cpu = hwloc_get_next_obj_by_type(topology->machine, HWLOC_OBJ_PU, cpu));) {
        if (!cpu_mask_has(given, (int)cpu->os_index))
            continue;
        hwloc_obj_t core = by_core ? hwloc_get_ancestor_obj_by_type(topology->machine, HWLOC_OBJ_CORE, cpu) : NULL;
        number += !core || core != last;
        last = core;
        if (count && (number - first % cycle + cycle) % cycle < count)
            cpu_mask_add(picked, (int)cpu->os_index);
    }
    return number + 1;
}

int topology_count_cores(const struct topology *topology, const struct cpu_mask *cpus)
{
    return number_cpus(topology, cpus, true, 0, 0, 1, NULL);
}

void topology_place(const struct topology *topology, const struct cpu_mask *given, int task, int tasks, int width,
                    struct cpu_mask *placed)
{
    bool by_core = topology_count_cores(topology, given) >= (int64_t)tasks * width;
    int places = number_cpus(topology, given, by_core, 0, 0, 1, NULL);
    *placed = (struct cpu_mask){0};
    number_cpus(topology, given, by_core, task * width, width, MAX(places, 1), placed);
}
