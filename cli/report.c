#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/views/overview.h"
#include "cli/views/view.h"
#include "common/basics.h"
#include "common/text.h"
#include "hdf5schema/summary.h"

enum {
    BY,
    EVENT,
    CORE,
    TOP,
    FORMAT,
    OUTPUT
};

struct request {
    bool is_overview;
    struct view view;
    const char *event, *output;
};

static bool understand(struct request *request, const struct flag *flags, struct error *error)
{
    *request = (struct request){.event = flags[EVENT].value, .output = flags[OUTPUT].value, .view.top = -1};
    if (flags[TOP].value && !text_to_number(flags[TOP].value, 0, INT32_MAX, &request->view.top))
        return fail(error, "--top takes a number of rows, or 0 for all, not \"%s\"", flags[TOP].value);
    if (!view_set_format(&request->view, flags[FORMAT].value, error) ||
        !view_set_keys(&request->view, flags[BY].value ? flags[BY].value : "function", error))
        return false;
    request->view.with_other_events = !request->event;
    request->view.has_cores = flags[CORE].value;
    if (flags[CORE].value && !cpu_mask_parse(&request->view.cores, flags[CORE].value))
        return fail(error, "--core takes CPU numbers, as in 3 or 0-3,8, not \"%s\"", flags[CORE].value);
    int64_t top = request->view.top;
    request->is_overview = !flags[BY].value && !flags[CORE].value && view_is_for_people(&request->view) && top != 0 &&
                           top <= SUMMARY_FUNCTIONS;
    return true;
}

static bool report(const struct request *request, struct profile *profile, struct error *error)
{
    const struct event_summary_row *event = input_event(profile, request->event, error);
    if (!event && (!request->is_overview || request->event))
        return false;
    FILE *output = output_open(request->output, error);
    if (!output)
        return false;
    bool printed = request->is_overview ? overview_print(output, profile, event, request->view.top, error)
                                        : view_print(output, &request->view, profile, event, error);
    return output_close(output, error) && printed;
}

int command_report(int argc, char **argv)
{
    struct flag flags[] = {
        [BY] = {"by", 0, "KEYS",
                "Break the time down by function, line, file, module, job, step, node, rank, process, thread or core, "
                "or by several, as in thread,core. event shows each count across the ranks.",
                NULL},
        [EVENT] = {"event", 'e', "EVENT", "Which sampled event to show. Default: all, side by side.", NULL},
        [CORE] = {"core", 0, "CPUS", "Only what ran on these CPUs, as in 3 or 0-3,8.", NULL},
        [TOP] = {"top", 'n', "N",
                 "Show the N largest rows, or all for 0. Default: a screenful of text, and all of CSV.", NULL},
        [FORMAT] = {"format", 'f', "FORMAT", "text (the default) or csv.", "text"},
        [OUTPUT] = {"output", 'o', "PATH", "Write here instead of to standard output.", NULL},
    };
    int first = arguments_parse(
        &(struct syntax){"report [ARCHIVE|JOBID] [OPTIONS]",
                         "Shows where a job's time went. With no archive, takes the newest in this folder.\n"
                         "For example: psprofile report 4812377 --by line --top 10",
                         flags, LENGTH(flags), false},
        argc, argv);
    struct request request;
    struct error error;
    if (argc - first > 1)
        return complain(EXIT_USAGE, "report takes one archive; `psprofile merge` combines several");
    if (!understand(&request, flags, &error))
        return complain(EXIT_USAGE, "%s", error.text);
    struct profile *profile =
        input_load(argv[first], request.is_overview || !request.view.keys ? ARCHIVE_BRIEF : ARCHIVE_ALL, &error);
    bool reported = profile && report(&request, profile, &error);
    profile_destroy(profile);
    return reported ? EXIT_SUCCESS : complain(EXIT_FAILURE, "%s", error.text);
}
