#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/gather.h"
#include "cli/views/overview.h"
#include "common/text.h"

bool finish_and_tell(int64_t job, const char *output, bool is_quiet)
{
    static struct output_paths paths;
    static struct gathered result;
    struct error error;
    bool finished = output_locate(&paths, output, job, &error) && gather(&result, &paths, job, &error);
    char headline[1024], path[2 * PATH_MAX] = "";
    if (!finished || *result.warning.text)
        complain(0, "%s", finished ? result.warning.text : error.text);
    if (finished && !is_quiet) {
        overview_headline(headline, sizeof headline, result.profile);
        text_append_word(path, sizeof path, result.path);
        complain(0, "%s", headline);
        complain(0, "see `psprofile report %s`", path);
    }
    profile_destroy(result.profile);
    return finished;
}

int command_finish(int argc, char **argv)
{
    struct flag quiet = {"quiet", 'q', NULL, "Say nothing unless something is wrong.", NULL};
    int first = arguments_parse(
        &(struct syntax){"finish [--quiet] JOBID [OUTPUT]",
                         "Moves a job's shards into its archive, for a job whose srun was killed before it could.\n"
                         "OUTPUT is the file or folder that the job was given; the current folder by default.",
                         &quiet, 1, false},
        argc, argv);
    int64_t job;
    if (first == argc || argc - first > 2 || !text_to_number(argv[first], 0, INT64_MAX, &job))
        return complain(EXIT_USAGE, "finish needs a job ID, and may have an output after it");
    return finish_and_tell(job, argv[first + 1] ? argv[first + 1] : OUTPUT_USUAL, quiet.value) ? EXIT_SUCCESS
                                                                                               : EXIT_FAILURE;
}
