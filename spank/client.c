#include "spank/client.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/text.h"
#include "runtime/options/output.h"
#include "spank/environment.h"
#include "spank/finish.h"

static struct job job;
static bool has_launched;

void client_check(const struct options *options)
{
    char folder[PATH_MAX];
    struct error error;
    /* Inside a job the option may be inherited, and to refuse a step or a follow-up job would change the result. */
    bool is_in_job = getenv("SLURM_JOB_ID"), is_step = is_in_job && spank_context() == S_CTX_LOCAL;
    if (!options_want_profile(options) ||
        !(is_step ? environment_submit_folder(NULL, folder) : getcwd(folder, sizeof folder)) ||
        output_check(options->output, folder, &error))
        return;
    char line[sizeof error.text];
    slurm_error("psprofile: %s; name another with --psprofile-output", text_printable(line, sizeof line, error.text));
    /* Slurm ignores what an optional plugin returns here, and the option's callback cannot see the other options. */
    if (!is_in_job)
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
    if (has_launched)
        finish_job(&job, NULL);
    has_launched = false;
}
