#include "spank/client.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "runtime/options/output.h"
#include "spank/environment.h"
#include "spank/helper.h"
#include "spank/options.h"

static struct job job;
static bool has_launched;

static bool check_folder(const struct options *options, bool is_step)
{
    char folder[PATH_MAX];
    struct error error;
    if (!(is_step ? environment_submit_folder(NULL, folder) : getcwd(folder, sizeof folder)) ||
        output_check(options->output, folder, &error))
        return true;
    char line[sizeof error.text];
    slurm_error("psprofile: %s; name another with --psprofile-output", text_printable(line, sizeof line, error.text));
    return false;
}

void client_check(const struct options *options)
{
    if (!options_want_profile(options))
        return;
    /* To refuse a step or a follow-up job for what was right when its job was submitted would change the result. */
    bool is_in_job = getenv("SLURM_JOB_ID");
    bool is_right =
        (!options_need_check(options) || (is_in_job && plugin_options_are_inherited()) || helper_check(options)) &&
        (check_folder(options, is_in_job && spank_context() == S_CTX_LOCAL) || is_in_job);
    /* Slurm ignores what an optional plugin returns here, and an option's callback cannot see the other options. */
    if (!is_right)
        exit(EXIT_FAILURE);
}

void client_note_launch(const struct options *options)
{
    struct error error;
    if (!has_launched && options_want_profile(options))
        has_launched = environment_describe_job(NULL, options, &job, &error);
}

void client_finish(void)
{
    /* A profiled batch script has the last word, and may be capturing what its steps print. */
    char kind[16];
    bool is_quiet = strcmp(environment_text(NULL, "ENVIRONMENT", kind, sizeof kind), "BATCH") == 0 &&
                    plugin_options_are_inherited();
    if (has_launched)
        helper_finish(&job, NULL, is_quiet);
    has_launched = false;
}
