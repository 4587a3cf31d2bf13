/* The tasks of one node and step: which events each must open, and each one's true CPU time and exit. */
#pragma once

#include "runtime/collector/sampler.h"
#include "runtime/launch/job.h"
#include "runtime/task/protocol.h"

struct tasks;

/* Resolves the job's events on this machine, and enters them in the sampler's profile. NULL when out of memory. */
struct tasks *tasks_create(const struct job *job, struct sampler *sampler, int max_descriptors);
void tasks_destroy(struct tasks *tasks);

/* Where the talk with one task stands. */
struct enrolment {
    pid_t pid;
    struct task_hello hello;
    int event;    /* the one being opened; -1 is the clock */
    int next_cpu; /* the first that has not been asked for */
    struct open_request request;
};

/* Each returns true if enrolment->request is to be sent next, and false when the task may go. */
bool tasks_greet(struct tasks *tasks, struct enrolment *enrolment, pid_t pid, const struct task_hello *hello);
bool tasks_take_events(struct tasks *tasks, struct enrolment *enrolment, int open_errno, struct descriptors *events);

void tasks_note_exit(struct tasks *tasks, const struct task_exit *exited);

bool tasks_any_alive(const struct tasks *tasks);

/* Empty until a task has said. */
const char *tasks_node_name(const struct tasks *tasks);

uint32_t tasks_stack_bytes(const struct tasks *tasks);

/* One line on all that is not being profiled, and why; or an empty one. */
void tasks_describe_problems(const struct tasks *tasks, struct error *problem);

/* Brings the profile's tasks up to date. */
void tasks_write_rows(struct tasks *tasks, int32_t checkpoint);
