/* Runs `psprofile finish`, which merges the job's shards into its archive, and shows the user what it says. */
#pragma once

#include "runtime/launch/job.h"
#include "runtime/launch/spawn.h"

/* Waits for a limited time. The user is as for spawn_start. */
void finish_job(const struct job *job, const struct identity *user);
