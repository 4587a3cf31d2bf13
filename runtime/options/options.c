#include "runtime/options/options.h"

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

const struct option_spec option_specs[OPTION_COUNT] = {
    {"events", 'e', "EVENTS",
     "Profile the job, sampling these events: cycles (the default), time, cycles@499Hz, page-faults@50 and others, "
     "with commas between. off profiles nothing.",
     parse_events},
    {"output", 'o', "PATH",
     "The profile's file or folder, in which %j %x %u %A %a stand for the job's ID, name, user, array ID and index. "
     "Default: psprofile-%j.h5.",
     parse_output},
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
