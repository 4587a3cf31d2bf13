/* Which archive of a numbered series is a job's. IDs come round again, and two jobs may be given one output. */
#pragma once

#include "cli/merging/slurm_job.h"
#include "hdf5schema/archive.h"

/* The newest in the series that has this job ID, or an empty path. Returns the first free number. */
int own_archive_find(char *path, const char *archive, int64_t job);

/* Whether an archive with the job's ID is really of the job whose shards, if any, are in the merge. */
bool own_archive_matches(const struct profile *archive, const struct profile *merge, const struct slurm_job *slurm);
