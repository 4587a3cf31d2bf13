#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/gather.h"
#include "cli/views/overview.h"
#include "common/text.h"

bool finish_and_tell(int64_t job, const char *output)
{
    static struct output_paths paths;
    static struct gathered result;
    struct error error;
    bool finished = output_locate(&paths, output, job, &error) && gather(&result, &paths, &error);
    if (finished) {
        char line[2 * PATH_MAX];
        overview_headline(line, sizeof line, result.profile);
        complain(0, "%s", line);
        if (*result.warning.text)
            complain(0, "%s", result.warning.text);
        *line = '\0';
        text_append_word(line, sizeof line, result.path);
        complain(0, "see `psprofile report %s`", line);
    } else {
        complain(0, "%s", error.text);
    }
    profile_destroy(result.profile);
    return finished;
}

int command_finish(int argc, char **argv)
{
    int first = arguments_parse(
        &(struct usage){"finish JOBID [OUTPUT]",
                        "Moves a job's shards into its archive, for a job whose srun was killed before it could.\n"
                        "OUTPUT is the file or folder that the job was given; the current folder by default.",
                        NULL, 0, false},
        argc, argv);
    int64_t job;
    if (first == argc || argc - first > 2 || !text_to_number(argv[first], 0, INT64_MAX, &job))
        return complain(EXIT_USAGE, "finish needs a job ID, and may have an output after it");
    return finish_and_tell(job, argv[first + 1] ? argv[first + 1] : OUTPUT_USUAL) ? EXIT_SUCCESS : EXIT_FAILURE;
}
