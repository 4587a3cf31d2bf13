#include "runtime/events/request.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "common/basics.h"
#include "common/text.h"

const struct generic_event generic_events[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "Processor cycles; also PAPI_TOT_CYC"},
    {"time", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, "CPU time, in nanoseconds"},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "Instructions completed; also PAPI_TOT_INS"},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Branch instructions"},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES,
     "Cache accesses, usually of the last level"},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, "Cache misses, usually of the last level"},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles at the nominal clock rate"},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, "Page faults"},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults served from memory"},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that read from a disk"},
    {NULL, 0, 0, NULL},
};

const struct generic_event *generic_event_find(const char *name)
{
    return name_find_in(event_usual_name(name), generic_events, LENGTH(generic_events) - 1, sizeof *generic_events);
}

bool event_name_normalise(char name[EVENT_NAME_SIZE], const char *written, struct error *error)
{
    if (!*written)
        return fail(error, "an event's name is missing; give a list such as cycles,page-faults");
    if (snprintf(name, EVENT_NAME_SIZE, "%s", written) >= EVENT_NAME_SIZE)
        return fail(error, "the name \"%.40s...\" is too long for an event", written);
    bool is_preset = strncasecmp(name, "PAPI_", 5) == 0, is_generic = generic_event_find(name);
    for (char *at = name; *at && (is_preset || is_generic); at++)
        *at = (char)(is_preset ? toupper((unsigned char)*at) : tolower((unsigned char)*at));
    return true;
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
    if (list->count == MAX_SAMPLED)
        return fail(error, "at most %d events can be sampled at once", MAX_SAMPLED);
    struct event_request *request = &list->events[list->count];
    if (!event_name_normalise(request->name, text_trim(strsep(&rate, "@")), error))
        return false;
    for (int i = 0; i < list->count; i++)
        if (event_names_equal(list->events[i].name, request->name))
            return fail(error, "the event %s is named twice", request->name);
    list->count++;
    return !rate || parse_rate(request, text_trim(rate), error);
}

bool event_list_parse(struct event_list *list, const char *text, struct error *error)
{
    char copy[EVENT_LIST_SIZE] = "";
    if (!text_append(copy, sizeof copy, "%s", text))
        return fail(error, "the list of events is longer than %zu characters", sizeof copy - 1);
    struct event_list parsed = {0};
    for (char *rest = copy; rest;)
        if (!parse_event(&parsed, strsep(&rest, ","), error))
            return false;
    *list = parsed;
    return true;
}
