#include "runtime/events/request.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"

static const struct event_kind kinds[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 0},
    {"time", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, 0},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 0},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 0},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 0},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 0},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 0},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 1000},
};

const struct event_kind *event_kind_find(const char *name)
{
    return name_find(name, kinds);
}

static bool parse_rate(struct event_request *request, char *text, struct error *error)
{
    size_t length = strlen(text);
    if (length >= 2 && strcasecmp(text + length - 2, "Hz") == 0) {
        int64_t hertz;
        text[length - 2] = '\0';
        if (!text_to_number(text_trim(text), 1, MAX_HERTZ, &hertz))
            return fail(error, "the rate of %s is \"%sHz\"; give a whole number from 1Hz to %dHz", request->name, text,
                        MAX_HERTZ);
        request->hertz = (int32_t)hertz;
        return true;
    }
    if (strcmp(request->name, "time") == 0)
        return fail(error, "time takes a rate such as time@499Hz, not \"%s\"", text);
    if (!text_to_number(text, 1, INT64_C(1) << 47, &request->period))
        return fail(
            error, "the period of %s is \"%s\"; give the events per sample, as in %s@100000, or a rate, as in %s@499Hz",
            request->name, text, request->name, request->name);
    return true;
}

static bool parse_event(struct event_list *list, char *rate, struct error *error)
{
    const char *name = text_trim(strsep(&rate, "@"));
    const struct event_kind *kind = event_kind_find(name);
    if (!*name)
        return fail(error, "an event's name is missing; give a list such as cycles,page-faults@50");
    if (!kind)
        return fail(error, "unknown event \"%s\"; did you mean %s?", name, name_nearest(name, kinds));
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->events[i].name, kind->name) == 0)
            return fail(error, "the event %s is named twice", kind->name);
    if (list->count == MAX_EVENTS)
        return fail(error, "at most %d events can be sampled at once", MAX_EVENTS);

    struct event_request *request = &list->events[list->count++];
    snprintf(request->name, sizeof request->name, "%s", kind->name);
    return !rate || parse_rate(request, text_trim(rate), error);
}

bool event_list_parse(struct event_list *list, const char *text, struct error *error)
{
    char copy[1024] = "";
    if (!text_append(copy, sizeof copy, "%s", text))
        return fail(error, "the list of events is longer than %zu characters", sizeof copy - 1);
    struct event_list parsed = {0};
    for (char *rest = copy; rest;)
        if (!parse_event(&parsed, strsep(&rest, ","), error))
            return false;
    *list = parsed;
    return true;
}
