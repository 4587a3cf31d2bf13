#include "runtime/collector/processes.h"

#include <hashtab.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/basics.h"
#include "runtime/collector/procfs.h"

struct processes {
    struct modules *modules;
    htab_t processes, threads; /* each entry starts with its pid_t */
    unsigned losses;
};

static hashval_t hash_id(const void *entry)
{
    return (hashval_t) * (const pid_t *)entry;
}

static int same_id(const void *a, const void *b)
{
    return *(const pid_t *)a == *(const pid_t *)b;
}

static void free_process(void *entry)
{
    struct process *process = entry;
    space_clear(&process->space);
    free(process);
}

struct processes *processes_create(struct modules *modules)
{
    struct processes *processes = malloc(sizeof *processes);
    if (!processes)
        return NULL;
    *processes = (struct processes){.modules = modules,
                                    .processes = htab_try_create(31, hash_id, same_id, free_process),
                                    .threads = htab_try_create(31, hash_id, same_id, free)};
    if (processes->processes && processes->threads)
        return processes;
    processes_destroy(processes);
    return NULL;
}

void processes_destroy(struct processes *processes)
{
    if (!processes)
        return;
    if (processes->threads)
        htab_delete(processes->threads);
    if (processes->processes)
        htab_delete(processes->processes);
    free(processes);
}

/* A zeroed entry with this ID, which is not in the table yet. NULL when out of memory. */
static void *add_entry(htab_t table, pid_t id, size_t size)
{
    pid_t *entry = calloc(1, size);
    void **slot = entry ? htab_find_slot(table, &id, INSERT) : NULL;
    if (!slot) {
        free(entry);
        return NULL;
    }
    *entry = id;
    return *slot = entry;
}

static void remove_thread(struct processes *processes, pid_t tid)
{
    struct thread *thread = htab_find(processes->threads, &tid);
    if (!thread)
        return;
    struct process *process = thread->process;
    htab_remove_elt(processes->threads, &tid);
    if (--process->threads == 0)
        htab_remove_elt(processes->processes, process);
}

static void start_program(struct processes *processes, struct process *process, const char *name, int64_t time)
{
    space_clear(&process->space);
    snprintf(process->program, sizeof process->program, "%s", name);
    process->start = time;
    process->reread_at = 0;
    process->losses_seen = processes->losses;
    process->row = NO_ROW;
}

static void rename_thread(struct thread *thread, const char *name)
{
    snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->renamed = true;
}

/* Replaces any thread that had the ID before. Makes its process too, if that is new. */
static struct thread *add_thread(struct processes *processes, const struct record *record, const char *name)
{
    remove_thread(processes, record->tid);
    struct process *process = htab_find(processes->processes, &record->pid);
    if (!process && (process = add_entry(processes->processes, record->pid, sizeof *process))) {
        space_init(&process->space);
        start_program(processes, process, name, record->time);
    }
    struct thread *thread = process ? add_entry(processes->threads, record->tid, sizeof *thread) : NULL;
    if (!thread)
        return NULL;
    process->threads++;
    thread->process = process;
    thread->row = NO_ROW;
    rename_thread(thread, name);
    return thread;
}

static void mark_stale(const struct processes *processes, struct process *process)
{
    process->losses_seen = processes->losses - 1;
}

static struct thread *find_thread(struct processes *processes, const struct record *record)
{
    struct thread *thread = htab_find(processes->threads, &record->tid);
    if (thread && thread->process->pid == record->pid)
        return thread;
    char name[THREAD_NAME_SIZE] = "";
    procfs_read_name(record->pid, record->tid, name);
    thread = add_thread(processes, record, name);
    if (thread && thread->process->threads == 1)
        mark_stale(processes, thread->process);
    return thread;
}

static void apply_fork(struct processes *processes, const struct record *record)
{
    const struct thread *parent = htab_find(processes->threads, &record->parent.tid);
    char name[THREAD_NAME_SIZE];
    snprintf(name, sizeof name, "%s", parent ? parent->name : "");
    struct thread *child = add_thread(processes, record, name);
    if (!child || record->pid == record->parent.pid)
        return;
    const struct process *origin = htab_find(processes->processes, &record->parent.pid);
    start_program(processes, child->process, origin ? origin->program : name, record->time);
    if (origin)
        space_copy(&child->process->space, &origin->space);
    if (!origin || origin->losses_seen != processes->losses)
        mark_stale(processes, child->process);
}

/* A thread that execs takes over the process's ID without a record of its own end. The sweep finds it. */
static void apply_exec(struct processes *processes, const struct record *record)
{
    struct thread *thread = add_thread(processes, record, record->name);
    if (thread)
        start_program(processes, thread->process, record->name, record->time);
}

static void apply_mapping(struct processes *processes, const struct record *record)
{
    struct thread *thread = find_thread(processes, record);
    struct mapping mapping = record->mapping.where;
    mapping.module = modules_note(processes->modules, record->pid, &record->mapping.file);
    mapping.row = NO_ROW;
    if (thread && mapping.module != NO_ROW)
        space_map(&thread->process->space, &mapping);
}

void processes_apply(struct processes *processes, const struct record *record)
{
    struct thread *thread;
    if (record->type == RECORD_FORK)
        apply_fork(processes, record);
    else if (record->type == RECORD_EXEC)
        apply_exec(processes, record);
    else if (record->type == RECORD_MAPPING)
        apply_mapping(processes, record);
    else if (record->type == RECORD_EXIT)
        remove_thread(processes, record->tid);
    else if (record->type == RECORD_RENAME && (thread = find_thread(processes, record)))
        rename_thread(thread, record->name);
}

bool processes_reread(struct processes *processes, struct process *process)
{
    int64_t now = clock_now();
    if (process->reread_at && now < process->reread_at + SECOND)
        return false;
    process->reread_at = now;
    process->losses_seen = processes->losses;
    procfs_read_mappings(process->pid, processes->modules, &process->space);
    return true;
}

struct thread *processes_find(struct processes *processes, const struct record *record)
{
    struct thread *thread = find_thread(processes, record);
    if (thread && thread->process->losses_seen != processes->losses)
        processes_reread(processes, thread->process);
    return thread;
}

void processes_note_loss(struct processes *processes)
{
    processes->losses++;
}

static int sweep_thread(void **slot, void *context)
{
    struct thread *thread = *slot;
    /* Only at the second look: its last records may still be in the rings at the first. */
    if (thread->was_gone)
        remove_thread(context, thread->tid);
    else
        thread->was_gone = !process_exists(thread->tid);
    return true;
}

static int keep_modules(void **slot, void *modules)
{
    modules_keep(modules, &((const struct process *)*slot)->space);
    return true;
}

void processes_sweep(struct processes *processes)
{
    htab_traverse_noresize(processes->threads, sweep_thread, processes);
    htab_traverse_noresize(processes->processes, keep_modules, processes->modules);
    modules_sweep(processes->modules);
}
