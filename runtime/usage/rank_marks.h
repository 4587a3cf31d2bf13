/* The variables by which an MPI launcher tells a process its rank. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In a collector's tables, a rank that a task started is kept apart from the task's own number. Its own inverse. */
#define NESTED(rank) (-1 - (rank))
#define IS_NESTED(rank) ((rank) < 0)

#define RANK_MARKS 7

struct rank_marks {
    bool is_known;
    bool is_pmix_launcher;
    int32_t values[RANK_MARKS]; /* -1 where it is not set */
};

/* From the environment that the process was started with. False if that is empty or cannot be read. */
bool rank_marks_read(pid_t pid, struct rank_marks *marks);

/*
 * The rank that a process was given since it had the earlier marks, or -1. What it merely inherited does not count:
 * Slurm sets some of the same variables for mpirun's own daemons.
 */
int32_t rank_marks_compare(const struct rank_marks *before, const struct rank_marks *now);
