/* Starts psprofile's own programs, from processes as different as slurmstepd and a user's shell. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"

struct identity {
    uid_t uid;
    gid_t gid;
    const gid_t *groups;
    int group_count;
};

#define SPAWN_DESCRIPTORS 4

struct spawn {
    const char *const *argv;            /* argv[0] names a program in the folder of the file that holds this code */
    int descriptors[SPAWN_DESCRIPTORS]; /* become 0 to 3; -1 for /dev/null */
    const struct identity *user;        /* whom a caller with root's real ID starts it as, for good; NULL to stay */
};

/*
 * The program gets a session of its own, no environment, no other descriptor and every signal blocked, so that nothing
 * meant for the job reaches it. Returns its process ID, or -1.
 */
pid_t spawn_start(const struct spawn *spawn, struct error *error);

/* Waits for a child until the deadline, and then kills it. Does nothing if it has been reaped already. */
void spawn_reap(pid_t child, int64_t deadline);
