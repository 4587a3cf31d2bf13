/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/error.h"

#define EXIT_USAGE 2

int command_run(int argc, char **argv);
int command_report(int argc, char **argv);
int command_export(int argc, char **argv);
int command_events(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_finish(int argc, char **argv);

/* What `finish` does, for `run` too: merges a job's shards and says so in at most three lines; if quiet, only what went
 * wrong. */
bool finish_and_tell(int64_t job, const char *output, bool is_quiet);
