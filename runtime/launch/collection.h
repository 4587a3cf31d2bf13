/*
 * The launcher's hold on the collector of one node and step. Slurm's plugin and `psprofile run` both use it.
 * It keeps no descriptor between calls: under contain_spank, the plugin's callbacks share memory but not descriptors.
 */
#pragma once

#include "runtime/launch/job.h"
#include "runtime/launch/spawn.h"
#include "runtime/task/channel.h"

struct collection {
    pid_t collector; /* 0 while there is none */
    struct channel_address address;
};

/* The effective user is the job's. Tasks may connect at once. */
bool collection_start(struct collection *collection, const struct job *job, const struct identity *user,
                      struct error *error);

/* Does not wait. */
void collection_task_exited(const struct collection *collection, const struct task_exit *exited);

/* Has the final shard written and ends the collector. False, with one printable line, if anything was not profiled. */
bool collection_finish(struct collection *collection, struct error *problem);

/* Ends the collector with nothing written. */
void collection_abandon(struct collection *collection);
