#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "common/basics.h"
#include "runtime/symbols/symbols.h"

/* The output may replace a file only if it holds all of that file. */
static bool is_an_input(const char *output, char **inputs)
{
    struct stat target, status;
    for (; *inputs && stat(output, &target) == 0; inputs++)
        if (stat(*inputs, &status) == 0 && status.st_dev == target.st_dev && status.st_ino == target.st_ino)
            return true;
    return false;
}

static bool merge(struct profile *profile, char **inputs, const char *output, struct error *error)
{
    for (char **input = inputs; *input; input++)
        if (!input_merge(profile, *input, error))
            return false;
    if (!symbols_name_functions(profile, symbols_open_by_path(profile), error))
        return false;
    symbols_find_lines(profile, symbols_open_by_path(profile));
    if (archive_write(profile, output, is_an_input(output, inputs) ? ARCHIVE_JOB : ARCHIVE_NEW, error))
        return true;
    return errno == EEXIST && fail(error, "%s exists; remove it, or name it among the inputs to add to it", output);
}

int command_merge(int argc, char **argv)
{
    struct flag flags[] = {
        {"output", 'o', "PATH", "The archive to write. Default: psprofile-merged.h5.", "psprofile-merged.h5"}};
    int first = arguments_parse(
        &(struct syntax){"merge [-o PATH] INPUT...",
                         "Combines archives, shards and folders of them into one archive, and leaves them in place.\n"
                         "What two inputs share counts once. Missing names and lines are filled in from the programs\n"
                         "and debug files on this machine.",
                         flags, LENGTH(flags), false},
        argc, argv);
    if (first == argc)
        return complain(EXIT_USAGE, "merge needs at least one archive, shard or folder");
    struct error error;
    struct profile *profile = profile_create();
    bool merged = profile ? merge(profile, argv + first, flags[0].value, &error) : fail_memory(&error);
    profile_destroy(profile);
    return merged ? EXIT_SUCCESS : complain(EXIT_FAILURE, "%s", error.text);
}
