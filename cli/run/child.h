/* The command under `psprofile run`, which must find everything as its caller left it. */
#pragma once

#include <signal.h>

#include "cli/run/launch.h"
#include "runtime/launch/collection.h"

struct child {
    pid_t pid;
    sigset_t mask;                 /* the caller's */
    struct sigaction child_action; /* the caller's, for SIGCHLD */
};

/* Saves the caller's signal state and blocks every signal, so that none ends us before the command. */
void child_prepare(struct child *child);

/* Attaches the new process to the collector, if there is one, and execs. False, with errno, if it cannot. */
bool child_start(struct child *child, char *const *command, const struct collection *collection,
                 const struct place_in_launch *place);

/* Until it ends, passes on the signals that were sent to us and not to it. */
struct task_exit child_wait(const struct child *child);

/* Ends this process as the command ended: with its status, or by its signal. */
_Noreturn void child_exit_alike(int status);
