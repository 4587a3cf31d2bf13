/* All that a collector is told of its job. It reads this as it lies in memory, from its standard input. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "runtime/options/options.h"

struct job {
    int64_t id;
    char name[256], cluster[128], user[128], account[128], partition[128];
    char allocation[1024]; /* the job's nodes, as Slurm lists them */

    char step[16];
    int32_t attempt;
    int64_t launch; /* equal on a step's nodes, and different for another job that gets the same ID */
    char command[1024];
    int32_t step_nodes, step_tasks;

    int32_t node_index, node_tasks, node_cpus, task_cpus;
    int32_t node_peers; /* the tasks that share the node's cores, with those of other launchers under mpirun */
    bool is_confined;   /* node_cpus is what the step was given, not merely the launcher's own binding */
    pid_t launcher;
    rlim_t locked_memory; /* the tasks' limit */

    struct event_list events;
    char count[EVENT_LIST_SIZE];
    bool bind;
    char user_metrics[PATH_MAX];
    char output[PATH_MAX]; /* expanded */
};

/* The descriptor on which a collector finds its listening socket. */
#define JOB_LISTENER 3

/* A job of one task that this process launches, with its limit and CPUs. Slurm's plugin fills in the rest. */
void job_init(struct job *job, const struct options *options, char *const *command);

/* Looks up the effective user's name. */
void job_name_user(struct job *job);

/* The user's own metrics file, from their XDG_CONFIG_HOME and HOME, either of which may be NULL. PATH_MAX bytes. */
char *job_user_metrics(char *path, const char *config_home, const char *home);
