#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/exporters/exporters.h"
#include "cli/inputs.h"
#include "common/basics.h"
#include "common/text.h"

static const struct exporter {
    const char *name;
    bool (*write)(FILE *to, const struct call_tree *tree, struct error *error);
} exporters[] = {
    {"folded", export_folded},
};

enum {
    FORMAT,
    EVENT,
    OUTPUT
};

static bool export(const struct exporter *exporter, const struct flag *flags, struct profile *profile,
                   struct error *error)
{
    const struct event_summary_row *event = input_event(profile, flags[EVENT].value, error);
    if (!event)
        return false;
    struct call_tree tree;
    FILE *output = call_tree_build(&tree, profile, event->name, (struct grouping){0}, error)
                       ? output_open(flags[OUTPUT].value, error)
                       : NULL;
    bool written = output && exporter->write(output, &tree, error);
    call_tree_clear(&tree);
    return output && output_close(output, error) && written;
}

int command_export(int argc, char **argv)
{
    struct flag flags[] = {
        [FORMAT] = {"format", 'f', "FORMAT", "folded (the default): a line for each stack, for flame graph tools.",
                    "folded"},
        [EVENT] = {"event", 'e', "EVENT", "Which sampled event to write. Default: the first.", NULL},
        [OUTPUT] = {"output", 'o', "PATH", "Write here instead of to standard output.", NULL},
    };
    int first = arguments_parse(
        &(struct syntax){"export [--format FORMAT] [OPTIONS] [ARCHIVE|JOBID]",
                         "Writes a job's stacks for another tool.\n"
                         "For example: psprofile export --format folded 4812377 | flamegraph.pl > job.svg",
                         flags, LENGTH(flags), false},
        argc, argv);
    const struct exporter *exporter = name_find(flags[FORMAT].value, exporters);
    if (!exporter)
        return complain(EXIT_USAGE, "unknown format \"%s\"; did you mean %s?", flags[FORMAT].value,
                        name_nearest(flags[FORMAT].value, exporters));
    if (argc - first > 1)
        return complain(EXIT_USAGE, "export takes one archive; `psprofile merge` combines several");
    struct error error;
    struct profile *profile = input_load(argv[first], ARCHIVE_ALL, &error);
    bool exported = profile && export(exporter, flags, profile, &error);
    profile_destroy(profile);
    return exported ? EXIT_SUCCESS : complain(EXIT_FAILURE, "%s", error.text);
}
