#include "spank/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/text.h"
#include "runtime/options/output.h"

/* What Slurm's own %a gives outside an array. */
#define NO_ARRAY_INDEX 4294967294

char *environment_text(spank_t spank, const char *name, char *value, size_t size)
{
    const char *own = spank ? NULL : getenv(name);
    snprintf(value, size, "%s", own ? own : "");
    if (spank)
        spank_getenv(spank, name, value, (int)size);
    return value;
}

int64_t environment_number(spank_t spank, const char *name, int64_t otherwise)
{
    char text[32];
    text_to_number(environment_text(spank, name, text, sizeof text), 0, INT64_MAX, &otherwise);
    return otherwise;
}

char *environment_submit_folder(spank_t spank, char *folder)
{
    if (*environment_text(spank, "SLURM_SUBMIT_DIR", folder, PATH_MAX) != '/' && !getcwd(folder, PATH_MAX))
        snprintf(folder, PATH_MAX, "/");
    return folder;
}

bool environment_describe_job(spank_t spank, const struct options *options, struct job *job, struct error *error)
{
    job->id = environment_number(spank, "SLURM_JOB_ID", job->id);
    job->attempt = (int32_t)environment_number(spank, "SLURM_RESTART_COUNT", 0);
    environment_text(spank, "SLURM_JOB_NAME", job->name, sizeof job->name);
    environment_text(spank, "SLURM_CLUSTER_NAME", job->cluster, sizeof job->cluster);
    environment_text(spank, "SLURM_JOB_ACCOUNT", job->account, sizeof job->account);
    environment_text(spank, "SLURM_JOB_PARTITION", job->partition, sizeof job->partition);
    environment_text(spank, "SLURM_JOB_NODELIST", job->allocation, sizeof job->allocation);
    /* A batch step gets this variable only later. */
    if (!*environment_text(spank, "SLURM_JOB_USER", job->user, sizeof job->user))
        job_name_user(job);

    char folder[PATH_MAX];
    struct output_names names = {.folder = environment_submit_folder(spank, folder),
                                 .job_name = job->name,
                                 .user = job->user,
                                 .job = job->id,
                                 .array_job = environment_number(spank, "SLURM_ARRAY_JOB_ID", job->id),
                                 .array_index = environment_number(spank, "SLURM_ARRAY_TASK_ID", NO_ARRAY_INDEX)};
    return output_expand(job->output, options->output, &names, error);
}
