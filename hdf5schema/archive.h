/* A profile as an HDF5 file. A shard is an archive of one node and step, without the views and the summary. */
#pragma once

#include "hdf5schema/profile.h"

/* Added to a file's name while it is written. Readers pass such files over. */
#define ARCHIVE_UNFINISHED ".unfinished"

enum archive_kind {
    ARCHIVE_SHARD, /* replaces the file */
    ARCHIVE_JOB,   /* replaces the file */
    ARCHIVE_NEW,   /* as ARCHIVE_JOB, but fails with errno EEXIST if the name is taken */
};

/*
 * Sorts the profile, brings its summary up to date unless this is a shard, and writes it with mode 0600. The file
 * appears whole or not at all.
 */
bool archive_write(struct profile *profile, const char *path, enum archive_kind kind, struct error *error);

enum archive_part {
    ARCHIVE_ALL,
    ARCHIVE_BRIEF, /* enough for the default report: only the BRIEF tables, where the file has a summary */
};

/* NULL with the reason if the file is no sound archive. In the result, every reference between rows is valid. */
struct profile *archive_read(const char *path, enum archive_part part, struct error *error);
