/* The events that a user asks to sample, as in "cycles@499Hz,page-faults@50". Parsing needs nothing of the machine. */
#pragma once

#include <stdint.h>

#include "hdf5schema/formula.h"

#define MAX_SAMPLED 8
#define MAX_HERTZ 10000

/* The most bytes of a list of events, terminator included. */
#define EVENT_LIST_SIZE 2048

/* The name of the files of groups and metrics: see definitions.h. */
#define METRICS_FILE "metrics.conf"

/* An event that the kernel knows by name on every processor, so that it needs no table of PAPI's or libpfm4's. */
struct generic_event {
    const char *name;
    uint32_t type; /* as in perf_event_attr */
    uint64_t config;
    const char *description;
};

/* Ends with a NULL name. */
extern const struct generic_event generic_events[];

/* NULL if there is no such event. Takes PAPI_TOT_CYC and PAPI_TOT_INS too, and any letter case. */
const struct generic_event *generic_event_find(const char *name);

/* How an event is written in the archive: a generic name in lower case, a preset in upper, and a native as given. */
bool event_name_normalise(char name[EVENT_NAME_SIZE], const char *written, struct error *error);

struct event_request {
    char name[EVENT_NAME_SIZE];
    int64_t period; /* at most one of these is not 0 */
    int32_t hertz;
};

struct event_list {
    struct event_request events[MAX_SAMPLED];
    int count;
};

/* Checks the form but not the names: see check.h. Leaves the list alone if the text is wrong. */
bool event_list_parse(struct event_list *list, const char *text, struct error *error);
