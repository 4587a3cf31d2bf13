/* The perf_event_open system call, which libc does not wrap. */
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Opens an event on the calling thread, on one CPU or on all (-1). Returns the descriptor, or -1 with errno. */
static inline int perf_open(const struct perf_event_attr *attr, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* An event as an ordinary user may open it. Events that share a ring must share its clock. */
static inline struct perf_event_attr perf_attr(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = type,
                                    .config = config,
                                    .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

/* What reading such an event gives, summed over the threads that inherited it. */
struct perf_count {
    uint64_t count, running_ns;
};

static inline struct perf_count perf_read(int descriptor)
{
    struct perf_count count;
    return read(descriptor, &count, sizeof count) == sizeof count ? count : (struct perf_count){0};
}
