/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "runtime/launch/job.h"

#define EXIT_USAGE 2

int command_run(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_export(int argc, char **argv);
int command_events(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_finish(int argc, char **argv);

/* What `finish` does, for `run`: merges the shards and says what went wrong. One launcher also tells the result. */
void finish_run(const struct job *job, bool is_speaker);
