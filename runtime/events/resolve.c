#include "runtime/events/resolve.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/basics.h"
#include "hdf5schema/schema.h"
#include "runtime/events/perf.h"
#include "runtime/unwind/arch.h"

/* Not 100, which would keep step with timers and with loops that follow them. */
#define USUAL_HERTZ 99
#define NODE_HERTZ 2500

#define CALIBRATION_TIME (200 * MICROSECOND)

/* Counts from the task's exec, in it and in all that it starts. */
static struct perf_event_attr task_attr(uint32_t type, uint64_t config)
{
    struct perf_event_attr attr = perf_attr(type, config);
    attr.disabled = attr.enable_on_exec = attr.inherit = 1;
    return attr;
}

struct perf_event_attr events_task_clock(void)
{
    return task_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

/* Sets errno if not. */
static bool can_open(const struct perf_event_attr *attr)
{
    int descriptor = perf_open(attr, -1);
    return descriptor >= 0 && close(descriptor) == 0;
}

bool events_allowed(struct error *error)
{
    struct perf_event_attr attr = events_task_clock();
    if (can_open(&attr))
        return true;
    return fail(error, "the kernel refuses perf events (%m); they need kernel.perf_event_paranoid at 2 or less, and "
                       "a container that allows perf_event_open");
}

int32_t events_usual_hertz(int cpus)
{
    return MAX(MIN(USUAL_HERTZ, NODE_HERTZ / MAX(cpus, 1)), 1);
}

/* 0 without a PMU, and with one that a hypervisor shows but does not run. */
static double cycles_per_second(void)
{
    struct perf_event_attr attr = perf_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    attr.sample_period = INT32_MAX; /* some PMUs count but cannot interrupt */
    int descriptor = perf_open(&attr, -1);
    if (descriptor < 0)
        return 0;
    struct perf_count before = perf_read(descriptor);
    for (int64_t end = clock_now() + CALIBRATION_TIME; clock_now() < end;)
        for (volatile int spin = 0; spin < 10000; spin++) {
        }
    struct perf_count after = perf_read(descriptor);
    close(descriptor);
    uint64_t running = after.running_ns - before.running_ns;
    return running ? (double)(after.count - before.count) * SECOND / (double)running : 0;
}

static bool is_kind(const struct event_kind *kind, const char *name)
{
    return kind == event_kind_find(name);
}

static struct perf_event_attr sampling_attr(const struct event_kind *kind, const struct event *event)
{
    struct perf_event_attr attr = task_attr(kind->type, kind->config);
    attr.sample_type =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = ARCH_PERF_REGISTERS;
    attr.sample_id_all = 1;
    attr.sample_period = (__u64)event->period;
    /* Only with a rate: given a fixed period and PERF_SAMPLE_PERIOD, a software event samples every occurrence. */
    if (!event->period) {
        attr.freq = 1;
        attr.sample_freq = (__u64)event->hertz;
        attr.sample_type |= PERF_SAMPLE_PERIOD;
    }
    return attr;
}

bool event_resolve(struct event *event, const struct event_request *request, int32_t usual_hertz, struct error *error)
{
    const struct event_kind *kind = event_kind_find(request->name);
    if (!kind)
        return fail(error, "%s was not sampled: no such event", request->name);
    *event = (struct event){.name = kind->name, .unit = UNIT_EVENTS, .hertz = request->hertz};
    event->period = request->period || request->hertz ? request->period : kind->usual_period;

    double cycle_rate = is_kind(kind, "cycles") ? cycles_per_second() : 0;
    if (is_kind(kind, "cycles") && cycle_rate <= 0) {
        kind = event_kind_find("time");
        event->period = 0;
    }
    if (!event->period && !event->hertz)
        event->hertz = usual_hertz;
    /* A fixed period where one can be known: to find a rate, the kernel starts with a burst and works at every tick. */
    if (is_kind(kind, "time")) {
        event->unit = UNIT_NANOSECONDS;
        event->period = SECOND / event->hertz;
    } else if (is_kind(kind, "cycles")) {
        event->unit = UNIT_CYCLES;
        event->period = event->period ? event->period : (int64_t)(cycle_rate / event->hertz) + 1;
    }
    event->measured = kind->name;
    event->attr = sampling_attr(kind, event);
    if (can_open(&event->attr))
        return true;
    return fail(error, "%s was not sampled: %s", event->name,
                errno == ENOENT || errno == EOPNOTSUPP ? "this machine has no counter for it" : strerror(errno));
}

void event_track_processes(struct event *event)
{
    struct perf_event_attr *attr = &event->attr;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
    attr->build_id = 1;
    attr->build_id = can_open(attr); /* Linux 5.12 */
#endif
}
