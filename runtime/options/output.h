/* Where a job's archive and shards go. Every path buffer holds PATH_MAX bytes. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "common/error.h"

/* The folder where the job was submitted. */
#define OUTPUT_USUAL "./"

struct output_names {
    const char *folder; /* what a relative pattern starts from */
    const char *job_name, *user;
    int64_t job, array_job, array_index;
};

/* Replaces Slurm's %j %x %u %A %a and %%. A name never adds a level of folders or leaves one. Touches no file. */
bool output_expand(char *output, const char *pattern, const struct output_names *names, struct error *error);

/* Before the job has an ID: whether the user can write in the last folder of the pattern that has no % in it. */
bool output_check(const char *pattern, const char *folder, struct error *error);

/* How the files in a folder of shards end. A checkpoint has a name of its own, so a merge never deletes a final shard
 * that it has not read. */
#define SHARD_FINAL ".h5"
#define SHARD_CHECKPOINT ".partial.h5"
#define SHARD_UNFINISHED ".unfinished"
#define SHARD_FOLDER ".shards"

struct output_paths {
    char archive[PATH_MAX];
    char shards[PATH_MAX]; /* a folder beside the archive */
};

/* An expanded output that is a folder, or ends in a slash, gets psprofile-JOB.h5 added. */
bool output_locate(struct output_paths *paths, const char *output, int64_t job, struct error *error);

/* A job that finds its archive's name taken goes on to NAME.2.h5, NAME.3.h5 and so on. Number 1 is the name itself. */
void output_number(char *path, const char *archive, int number);

/* The highest number that is taken, or 0; and when the newest was written. */
int output_last_number(const char *archive, int64_t *written_ns);

/* Makes a folder that is private to the user, or checks that it is theirs. Sets errno if not. */
bool output_make_private_folder(const char *path, struct error *error);

/* Makes the folder of shards, private to the user, and any folders above it. */
bool output_make_folders(const struct output_paths *paths, struct error *error);
