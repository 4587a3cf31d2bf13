/* Turns requested events into what this machine's kernel can sample, by trying them. */
#pragma once

#include <linux/perf_event.h>

#include "runtime/events/request.h"

struct event {
    const char *name;
    const char *measured; /* the name, or that of its substitute */
    const char *unit;
    int64_t period;              /* 0 if the kernel varies it to reach the rate, and each sample carries its own */
    int32_t hertz;               /* 0 if the user gave a period */
    struct perf_event_attr attr; /* all but the size of the stack copy */
};

/* False, with the setting to blame, if this user may open no perf event at all. */
bool events_allowed(struct error *error);

/* The rate of an event that was given none: lower on a wide node, to bound the collector's work. */
int32_t events_usual_hertz(int cpus);

bool event_resolve(struct event *event, const struct event_request *request, int32_t usual_hertz, struct error *error);

/* Makes this the one event that reports forks, exits, execs and mappings. */
void event_track_processes(struct event *event);

/* The counter of a task's true CPU time, on every CPU and in the kernel too. */
struct perf_event_attr events_task_clock(void);
