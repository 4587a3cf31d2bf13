/* Moves a job's shards into its archive. It can be run at any time, again, and by several steps at once. */
#pragma once

#include "hdf5schema/profile.h"
#include "runtime/options/output.h"

struct gathered {
    struct profile *profile; /* the caller's, with its summary */
    char path[PATH_MAX];     /* numbered, as in NAME.2.h5, if another job's archive or any other file has the name */
    struct error warning;    /* a shard that had to be left out, or empty */
};

/* A shard is deleted only once the archive holds it. */
bool gather(struct gathered *result, const struct output_paths *paths, int64_t job, struct error *error);
