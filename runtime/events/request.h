/* The events that a user asks for, as in "cycles@499Hz,page-faults@50". Parsing needs nothing of the machine. */
#pragma once

#include <stdint.h>

#include "common/error.h"

#define MAX_EVENTS 8
#define MAX_HERTZ 10000

struct event_kind {
    const char *name;
    uint32_t type; /* as in perf_event_attr */
    uint64_t config;
    int64_t usual_period; /* 0 to sample at the node's rate */
};

/* NULL if there is no such event. Letter case is ignored. */
const struct event_kind *event_kind_find(const char *name);

struct event_request {
    char name[64];
    int64_t period; /* at most one of these is not 0 */
    int32_t hertz;
};

struct event_list {
    struct event_request events[MAX_EVENTS];
    int count;
};

/* Leaves the list alone if the text is wrong. */
bool event_list_parse(struct event_list *list, const char *text, struct error *error);
