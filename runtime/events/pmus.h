/* The kinds of core that a machine has. A hybrid processor has a PMU for each, with its own type and its own events. */
#pragma once

#include <stdint.h>

#include "common/cpu_mask.h"

#define MAX_CORE_KINDS 3

#define PMUS_FOLDER "/sys/bus/event_source/devices"

struct pmus {
    int count; /* 1, with no type and no CPUs, unless the machine is hybrid */
    struct {
        uint32_t type;
        struct cpu_mask cpus;
    } kinds[MAX_CORE_KINDS];
};

void pmus_read(struct pmus *pmus, const char *folder);

/* Whether events on this CPU use this kind. Events on all CPUs, -1, use every kind. */
static inline bool pmus_serve(const struct pmus *pmus, int kind, int cpu)
{
    return pmus->count == 1 || cpu < 0 || cpu_mask_has(&pmus->kinds[kind].cpus, cpu);
}

/* A CPU on which to try an event of this kind. */
static inline int pmus_trial_cpu(const struct pmus *pmus, int kind)
{
    return pmus->count == 1 ? -1 : cpu_mask_next(&pmus->kinds[kind].cpus, 0);
}
