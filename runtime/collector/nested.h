/*
 * The ranks that a task starts, as mpirun does. They inherit the task's events, which count for all of them together,
 * so each gets a row among the tasks and a clock of its own.
 */
#pragma once

#include "runtime/collector/tasks.h"

struct nested {
    struct tasks *tasks;
    struct table ranks, clocks;
};

void nested_init(struct nested *nested, struct tasks *tasks);
void nested_clear(struct nested *nested);

/* The rings have just been drained. Takes in the ranks and threads that are new, and lets go of those that ended. */
void nested_attend(struct nested *nested, struct processes *processes);

/* The CPU time of all the processes that have had this NESTED rank. */
int64_t nested_clock(struct nested *nested, int32_t rank);
