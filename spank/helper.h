/* Work that needs libraries which the plugin must not load. It runs the psprofile command for that, and bounds the
 * wait. */
#pragma once

#include "runtime/launch/job.h"
#include "runtime/launch/spawn.h"

/* Merges the job's shards into its archive, and shows the user what came of it. The user is as for spawn_start. */
void helper_finish(const struct job *job, const struct identity *user, bool is_quiet);

/* False, having said why, if an event's name is wrong on every machine. If that cannot be found out, true. */
bool helper_check(const struct options *options);
