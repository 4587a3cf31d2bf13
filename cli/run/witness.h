/*
 * Tells a signal sent to this process alone from one sent to its whole group or job, which the command has had already.
 * The kernel does not say which it was, so an idle process stands beside us and reports whether it got the signal too.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid; /* -1 if it could not be started: it then has got nothing */
    int channel;
};

/* The signals to ask about are blocked. */
struct witness witness_start(void);
bool witness_also_got(const struct witness *witness, int signal);
void witness_end(const struct witness *witness);
