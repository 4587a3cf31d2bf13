#include "runtime/collector/budget.h"

#include <unistd.h>

#include "common/basics.h"
#include "runtime/code/modules.h"

/* The kernel's usual allowance for each CPU, before any limit counts. */
#define LARGEST_RING ((size_t)512 * 1024)
#define SMALLEST_RING ((size_t)32 * 1024)
/* Deep enough for Python with numpy, of whose stacks 77% pass 8 KB. */
#define LARGEST_STACK ((size_t)32 * 1024)

#define SAMPLE_OVERHEAD 1024

#define SPARE_DESCRIPTORS 96
/* Each inherited event adds about 6 microseconds to every fork and thread start. */
#define MOST_TASK_EVENTS 1024
#define MOST_EVENTS_OUTSIDE_BINDING 64

struct ring_budget budget_rings(int cpus, rlim_t locked_memory)
{
    size_t ring = LARGEST_RING, smallest = MAX(SMALLEST_RING, (size_t)getpagesize());
    while (ring > smallest && locked_memory != RLIM_INFINITY && ring * (size_t)cpus > locked_memory / 4)
        ring /= 2;
    /* A whole stack is worth more than slack, so a small ring holds just two samples, and each wakes the collector. */
    size_t stack = MIN(LARGEST_STACK, ring / 2 - SAMPLE_OVERHEAD);
    return (struct ring_budget){.ring_bytes = ring,
                                .stack_bytes = (uint32_t)stack,
                                .wake_bytes = (uint32_t)(ring >= 8 * stack ? ring / 2 : stack / 2)};
}

struct row_budget budget_rows(int tasks)
{
    return (struct row_budget){
        .locations = 1 << 18, .stacks = 1 << 20, .samples = MIN(MAX(tasks, 1), 8) << 17, .threads = 4096 + 256 * tasks};
}

struct descriptor_budget budget_descriptors(int tasks)
{
    /* Each task also has a connection for a moment. */
    long available = MAX(MIN(sysconf(_SC_OPEN_MAX), INT32_MAX) - SPARE_DESCRIPTORS - tasks, 0);
    long files = MIN(available / 4, MODULES_MAX_OPEN);
    return (struct descriptor_budget){.files = (int)files, .events = (int)(available - files)};
}

struct event_budget budget_events(struct event_demand demand, int descriptors)
{
    int left = MIN(descriptors / MAX(demand.tasks, 1), MOST_TASK_EVENTS) - demand.fixed;
    int by_rank = demand.counted * demand.core_kinds, by_binding = demand.counted * demand.bound_cpus;
    int by_node = demand.counted * demand.online_cpus;
    struct event_budget budget = {REACH_ONE, REACH_ONE, 0};
    if (demand.sampled * demand.bound_cpus + by_rank <= left)
        budget.sampling = REACH_BINDING;
    left -= demand.sampled * (budget.sampling == REACH_BINDING ? demand.bound_cpus : 1);
    if (demand.counted && budget.sampling == REACH_BINDING && by_binding <= left)
        budget.counting = by_node <= MIN(left, by_binding + MOST_EVENTS_OUTSIDE_BINDING) ? REACH_NODE : REACH_BINDING;
    budget.left = left - (budget.counting == REACH_NODE      ? by_node
                          : budget.counting == REACH_BINDING ? by_binding
                                                             : by_rank);
    return budget;
}
