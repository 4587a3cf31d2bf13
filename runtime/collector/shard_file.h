/* From a collector's tables to a shard in the job's folder. */
#pragma once

#include "runtime/launch/job.h"
#include "runtime/symbols/symbols.h"
#include "runtime/topology/topology.h"

/* A shard's rows as the collector keeps them: with no names, and nested ranks inside their task. */
struct draft {
    struct profile *profile;
    struct table *tasks;    /* of struct task */
    struct table *families; /* of struct task_family */
};

struct shard_outcome {
    bool written;    /* set as soon as the shard is safe: what comes after may crash on a broken debug file */
    bool was_merged; /* see struct collector_report */
    struct error error;
};

/* Completes the draft, which is then of no more use for collecting. The topology may be NULL. */
void shard_file_write(const struct job *job, const struct draft *draft, const struct topology *topology,
                      struct module_opener opener, struct shard_outcome *outcome);
