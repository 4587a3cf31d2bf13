#include "runtime/collector/budget.h"

#include <unistd.h>

#include "common/basics.h"
#include "runtime/code/modules.h"

/* The kernel's usual allowance for each CPU, before any limit counts. */
#define LARGEST_RING ((size_t)512 * 1024)
#define SMALLEST_RING ((size_t)32 * 1024)
/* Deep enough for Python with numpy, of whose stacks 77% pass 8 KB. */
#define LARGEST_STACK ((size_t)32 * 1024)

#define SPARE_DESCRIPTORS 96

struct ring_budget budget_rings(int cpus, rlim_t locked_memory)
{
    size_t ring = LARGEST_RING, smallest = MAX(SMALLEST_RING, (size_t)getpagesize());
    while (ring > smallest && locked_memory != RLIM_INFINITY && ring * (size_t)cpus > locked_memory / 4)
        ring /= 2;
    return (struct ring_budget){.ring_bytes = ring, .stack_bytes = (uint32_t)MIN(LARGEST_STACK, ring / 4)};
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
