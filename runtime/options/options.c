#include "runtime/options/options.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "runtime/options/output.h"

#define USUAL_EVENTS "cycles"

static bool parse_events(struct options *options, const char *value, struct error *error)
{
    options->declined = strcasecmp(value, "off") == 0;
    return options->declined || event_list_parse(&options->events, *value ? value : USUAL_EVENTS, error);
}

static bool parse_output(struct options *options, const char *value, struct error *error)
{
    char example[PATH_MAX];
    if (!*value)
        return fail(error, "the output path is empty; name a file or a folder");
    if (!output_expand(example, value, &(struct output_names){.folder = ""}, error))
        return false;
    options->output[0] = '\0';
    return text_append(options->output, sizeof options->output, "%s", value) ||
           fail(error, "the output path is too long");
}

static bool parse_count(struct options *options, const char *value, struct error *error)
{
    char copy[EVENT_LIST_SIZE] = "", name[EVENT_NAME_SIZE];
    if (!text_append(copy, sizeof copy, "%s", value))
        return fail(error, "the list to count is longer than %zu characters; make it a group", sizeof copy - 1);
    if (strchr(value, '@'))
        return fail(error, "a counted event takes no period or rate, as in \"%s\"", value);
    for (char *rest = copy; rest;)
        if (!event_name_normalise(name, text_trim(strsep(&rest, ",")), error))
            return false;
    snprintf(options->count, sizeof options->count, "%s", value);
    return true;
}

static bool parse_bind(struct options *options, const char *value, struct error *error)
{
    (void)value, (void)error;
    options->bind = true;
    return true;
}

const struct option_spec option_specs[OPTION_COUNT] = {
    {"events", 'e', "EVENTS",
     "Profile the job, sampling these events: cycles (the default), time, cycles@499Hz, page-faults@50, PAPI presets "
     "and native names, "
     "with commas between. off profiles nothing.",
     parse_events},
    {"output", 'o', "PATH",
     "The profile's file or folder, in which %j %x %u %A %a stand for the job's ID, name, user, array ID and index. "
     "Default: psprofile-%j.h5.",
     parse_output},
    {"count", 'c', "LIST",
     "Also count these events, metrics or groups exactly, by rank and core: ipc, cache, branch, flops, PAPI_L2_TCM "
     "and others. `psprofile events` lists them.",
     parse_count},
    {"bind", 0, NULL, "Pin each task that is not bound to cores of its own.", parse_bind},
};

void options_init(struct options *options)
{
    struct error unused;
    *options = (struct options){.output = OUTPUT_USUAL};
    event_list_parse(&options->events, USUAL_EVENTS, &unused);
}

bool options_set(struct options *options, const struct option_spec *spec, const char *value, struct error *error)
{
    options->requested = true;
    return spec->parse(options, value ? value : "", error);
}

bool options_need_check(const struct options *options)
{
    bool need = *options->count;
    for (int i = 0; i < options->events.count; i++)
        need = need || !generic_event_find(options->events.events[i].name);
    return need;
}
