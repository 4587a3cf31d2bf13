/* From what a user names on the command line to a profile. */
#pragma once

#include <dirent.h>

#include "hdf5schema/archive.h"

/*
 * An input is an archive, a shard, or a folder of them, which is read as one. For `report` and `export` it may also be
 * a job ID, or NULL for the newest archive: both are looked for in the current folder. The result has a summary.
 */
struct profile *input_load(const char *input, enum archive_part part, struct error *error);

/* Adds an archive, a shard or a folder of them to a profile. */
bool input_merge(struct profile *into, const char *path, struct error *error);

/* The archives and shards in a folder, in the order of their numbers. Returns how many, or -1 with errno. */
int input_list(int folder, struct dirent ***entries);
void input_list_free(struct dirent **entries, int count);

/* The sampled event of this name, in any letter case, or the first if the name is NULL. NULL if there is none. */
const struct event_summary_row *input_event(const struct profile *profile, const char *name, struct error *error);
