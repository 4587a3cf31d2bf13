#include "spank/node.h"

#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"
#include "runtime/launch/collection.h"
#include "runtime/task/task.h"
#include "spank/environment.h"
#include "spank/helper.h"

static struct {
    pid_t slurmstepd;
    struct job job;
    struct identity user;
    struct collection collection;
    bool is_batch;
    int tasks_forked, tasks_left;
    struct accounts reaped; /* slurmstepd's children, as of the last task's exit */
} step;

/* Under contain_spank, later callbacks run in short-lived clones. */
__attribute__((constructor)) static void note_loading_process(void)
{
    step.slurmstepd = getpid();
}

static uint32_t item(spank_t spank, spank_item_t which)
{
    uint32_t value = 0;
    spank_get_item(spank, which, &value);
    return value;
}

static void describe_step(spank_t spank, struct job *job)
{
    uint32_t id = item(spank, S_JOB_STEPID);
    uint16_t cpus = 0;
    spank_get_item(spank, S_JOB_NCPUS, &cpus);
    step.is_batch = id == SLURM_BATCH_SCRIPT;
    if (step.is_batch || id == SLURM_INTERACTIVE_STEP)
        snprintf(job->step, sizeof job->step, step.is_batch ? "batch" : "interactive");
    else
        snprintf(job->step, sizeof job->step, "%u", id);
    /* srun's port is the one value that all of a step's nodes know and that another launch is unlikely to share. */
    if (!step.is_batch) {
        job->launch = environment_number(spank, "SLURM_STEP_LAUNCHER_PORT", 0);
        job->step_nodes = (int32_t)item(spank, S_JOB_NNODES);
        job->step_tasks = (int32_t)item(spank, S_JOB_TOTAL_TASK_COUNT);
        job->node_index = (int32_t)item(spank, S_JOB_NODEID);
        job->node_tasks = (int32_t)item(spank, S_JOB_LOCAL_TASK_COUNT);
    }
    /* A batch script's own path is that of Slurm's copy. */
    if (step.is_batch)
        environment_text(spank, "SLURM_JOB_NAME", job->command, sizeof job->command);
    job->node_cpus = cpus ? cpus : job->node_cpus;
    job->task_cpus = (int32_t)MAX(item(spank, S_STEP_CPUS_PER_TASK), 1);
    job->is_confined = true;
    /* A script or a shell starts the job's steps and launchers, which need all its CPUs. */
    job->bind = job->bind && !step.is_batch && id != SLURM_INTERACTIVE_STEP;
    job->launcher = step.slurmstepd;
    char config_home[PATH_MAX], home[PATH_MAX];
    job_user_metrics(job->user_metrics, environment_text(spank, "XDG_CONFIG_HOME", config_home, PATH_MAX),
                     environment_text(spank, "HOME", home, PATH_MAX));

    /* Slurm carries the submitter's limit here, after a U if the user asked for that, and applies it just before exec.
     */
    char limit[32];
    if (*environment_text(spank, "SLURM_RLIMIT_MEMLOCK", limit, sizeof limit))
        job->locked_memory = strtoull(limit + (*limit == 'U'), NULL, 10);
}

static bool find_user(spank_t spank, struct identity *user, struct error *error)
{
    gid_t *groups = NULL;
    bool found = spank_get_item(spank, S_JOB_UID, &user->uid) == ESPANK_SUCCESS &&
                 spank_get_item(spank, S_JOB_GID, &user->gid) == ESPANK_SUCCESS &&
                 spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &user->group_count) == ESPANK_SUCCESS;
    user->groups = groups;
    return found || fail(error, "Slurm did not say whose job this is");
}

static void tell_user(const char *lead, const struct error *problem)
{
    char host[256] = "", line[sizeof problem->text];
    gethostname(host, sizeof host - 1);
    slurm_error("psprofile: %s: %s%s", host, lead, text_printable(line, sizeof line, problem->text));
}

void node_start(spank_t spank, const struct options *options)
{
    if (!options_want_profile(options) || step.collection.collector || item(spank, S_JOB_STEPID) == SLURM_EXTERN_CONT)
        return;
    int argc;
    char **argv = NULL;
    spank_get_item(spank, S_JOB_ARGV, &argc, &argv);
    job_init(&step.job, options, argv);
    step.job.id = item(spank, S_JOB_ID);
    describe_step(spank, &step.job);
    step.tasks_left = step.job.node_tasks;

    struct error error;
    if (!environment_describe_job(spank, options, &step.job, &error) || !find_user(spank, &step.user, &error) ||
        !collection_start(&step.collection, &step.job, &step.user, &error))
        tell_user("not profiled: ", &error);
}

void node_attach_task(spank_t spank)
{
    char node[256];
    /* In a heterogeneous step, only the variable counts across the components. */
    if (step.collection.collector)
        task_attach(&step.collection.address,
                    (int32_t)environment_number(spank, "SLURM_PROCID", item(spank, S_TASK_GLOBAL_ID)),
                    (int32_t)item(spank, S_TASK_ID), environment_text(spank, "SLURMD_NODENAME", node, sizeof node));
}

void node_note_fork(void)
{
    if (step.collection.collector && getpid() == step.slurmstepd && step.tasks_forked++ == 0)
        accounts_of_children(&step.reaped);
}

void node_task_exited(spank_t spank)
{
    if (!step.collection.collector)
        return;
    struct task_exit exited = {.pid = (pid_t)item(spank, S_TASK_PID),
                               .status = (int32_t)item(spank, S_TASK_EXIT_STATUS)};
    /* slurmstepd reaps one task before each callback, so what its children's accounts have gained is that task's. */
    if (getpid() == step.slurmstepd)
        exited.accounts = accounts_of_children(&step.reaped);
    collection_task_exited(&step.collection, &exited);
    if (--step.tasks_left > 0)
        return;
    struct error problem;
    if (!collection_finish(&step.collection, &problem))
        tell_user("", &problem);
    /* No srun waits for a batch script. */
    if (step.is_batch)
        helper_finish(&step.job, &step.user, false);
}
