/*
 * A file in memory that a launcher shares with its collector. Slurm kills a step's collector with its tasks, as on
 * Ctrl-C or MPI_Abort, but not the launcher, so what is here can still become a shard. The launcher never reads it.
 */
#pragma once

#include "runtime/launch/job.h"
#include "runtime/task/protocol.h"

/* After this come the snapshots: see runtime/collector/snapshot.h. */
struct ledger {
    struct job job;
    struct snapshot_place {
        int64_t offset, bytes;
    } snapshot;
    struct task_exit exits[]; /* one for each of the node's tasks, as they end; zeros until then */
};

static inline off_t ledger_exit_offset(int32_t number)
{
    return (off_t)(offsetof(struct ledger, exits) + (size_t)number * sizeof(struct task_exit));
}

/* A collector's descriptors. */
#define LEDGER_DESCRIPTOR 0
#define LISTENER_DESCRIPTOR 3

/* With this argument, psprofile-collector writes a shard from the ledger, and any problem on standard error. */
#define SALVAGE_ARGUMENT "--salvage"
/* Its exit status if the shard was written. Otherwise 1. */
#define SALVAGE_DONE 0
