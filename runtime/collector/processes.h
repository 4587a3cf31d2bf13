/* The job's living processes and threads, followed through forks, execs, mappings and exits. */
#pragma once

#include "runtime/collector/record.h"

struct process {
    pid_t pid;
    int threads;
    char program[THREAD_NAME_SIZE];
    int64_t start; /* of its fork or its latest exec, on the records' clock */
    struct space space;
    int64_t reread_at; /* when /proc was last asked for the mappings */
    unsigned losses_seen;
    row_id row; /* in the profile; NO_ROW until it is sampled */
};

struct thread {
    pid_t tid;
    struct process *process;
    char name[THREAD_NAME_SIZE];
    bool renamed;  /* since its row was written */
    bool was_gone; /* at the last sweep */
    row_id row;
};

struct processes;

struct processes *processes_create(struct modules *modules);
void processes_destroy(struct processes *processes);

/* Takes in a record that is no sample. */
void processes_apply(struct processes *processes, const struct record *record);

/* The thread behind a sample; one that no record announced is looked up in /proc. NULL when out of memory. */
struct thread *processes_find(struct processes *processes, const struct record *record);

/* Records were lost, so every process's mappings are read again before its next sample. */
void processes_note_loss(struct processes *processes);

/* For an address in no known mapping: asks /proc, but at most once a second for each process. False if not now. */
bool processes_reread(struct processes *processes, struct process *process);

/* Forgets the threads whose exit was never reported, and lets go of the files that nothing maps any more. */
void processes_sweep(struct processes *processes);
