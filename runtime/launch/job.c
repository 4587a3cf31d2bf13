#include "runtime/launch/job.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"
#include "runtime/task/protocol.h"

void job_init(struct job *job, const struct options *options, char *const *command)
{
    struct rlimit locked = {0};
    struct cpu_mask cpus = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    sched_getaffinity(0, sizeof cpus, cpus.parts);
    *job = (struct job){.id = getpid(),
                        .step = "0",
                        .launch = clock_read(CLOCK_REALTIME),
                        .step_nodes = 1,
                        .step_tasks = 1,
                        .node_tasks = 1,
                        .node_cpus = cpu_mask_count(&cpus),
                        .launcher = getpid(),
                        .locked_memory = locked.rlim_cur,
                        .events = options->events};
    for (char *const *word = command;
         word && *word && text_append(job->command, sizeof job->command, "%s", word == command ? "" : " "); word++)
        text_append_word(job->command, sizeof job->command, *word);
}

void job_name_user(struct job *job)
{
    char space[16384];
    struct passwd entry, *found = NULL;
    getpwuid_r(geteuid(), &entry, space, sizeof space, &found);
    if (found)
        snprintf(job->user, sizeof job->user, "%s", found->pw_name);
    else
        snprintf(job->user, sizeof job->user, "%u", geteuid());
}
