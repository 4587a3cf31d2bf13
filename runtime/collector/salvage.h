/* The final shard of a collector that was killed: its last snapshot, with the tasks' exits and exact accounts. */
#pragma once

#include "runtime/launch/job.h"

/* The problem says what is lacking. It is empty if the tasks were killed too, which says all. */
bool salvage_shard(const struct job *job, int ledger, struct error *problem);
