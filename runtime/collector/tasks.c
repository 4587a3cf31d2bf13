#include "runtime/collector/tasks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "common/basics.h"
#include "common/text.h"
#include "runtime/collector/procfs.h"
#include "runtime/events/perf.h"
#include "runtime/events/resolve.h"
#include "runtime/task/channel.h"

#define CLOCK (-1)

struct task {
    int32_t rank; /* the key */
    text_id binding;
    int clock;
    bool has_exited;
    struct task_exit usage;
};

struct tasks {
    const struct job *job;
    struct sampler *sampler;
    struct table table;
    struct event events[MAX_EVENTS]; /* in the order of the profile's rows */
    int event_count;
    bool allowed;
    int descriptors_left;
    struct ring_budget rings; /* set at the first greeting */
    char node[sizeof((struct task_hello *)0)->node];
    struct error refusal;      /* why the first task that was turned away was */
    struct error event_faults; /* what the others go without */
};

static void note_event_fault(struct tasks *tasks, const char *text)
{
    char *faults = tasks->event_faults.text;
    if (!strstr(faults, text))
        text_append(faults, sizeof tasks->event_faults.text, "%s%s", *faults ? "; " : "", text);
}

static void resolve_events(struct tasks *tasks)
{
    const struct event_list *wanted = &tasks->job->events;
    struct profile *profile = tasks->sampler->profile;
    for (int i = 0; i < wanted->count; i++) {
        struct event *event = &tasks->events[tasks->event_count];
        struct error error;
        if (!event_resolve(event, &wanted->events[i], events_usual_hertz(tasks->job->node_cpus), &error)) {
            note_event_fault(tasks, error.text);
            continue;
        }
        if (tasks->event_count == 0)
            event_track_processes(event);
        struct event_row row = {.name = profile_intern(profile, event->name),
                                .measured = profile_intern(profile, event->measured),
                                .unit = profile_intern(profile, event->unit),
                                .period = event->period,
                                .hertz = event->hertz};
        tasks->event_count += table_append(&profile->events, &row) != NO_ROW;
    }
}

struct tasks *tasks_create(const struct job *job, struct sampler *sampler, int max_descriptors)
{
    struct tasks *tasks = malloc(sizeof *tasks);
    if (!tasks)
        return NULL;
    *tasks = (struct tasks){.job = job, .sampler = sampler, .descriptors_left = max_descriptors};
    table_init(&tasks->table, sizeof(struct task), sizeof(int32_t));
    tasks->allowed = events_allowed(&tasks->refusal);
    if (tasks->allowed)
        resolve_events(tasks);
    return tasks;
}

void tasks_destroy(struct tasks *tasks)
{
    if (!tasks)
        return;
    for_each_row (const struct task, task, &tasks->table)
        close(task->clock);
    table_clear(&tasks->table);
    free(tasks);
}

static bool refuse(struct tasks *tasks, const char *reason)
{
    if (!*tasks->refusal.text)
        error_set(&tasks->refusal, "%s", reason);
    return false;
}

bool tasks_greet(struct tasks *tasks, struct enrolment *enrolment, pid_t pid, const struct task_hello *hello)
{
    int cpus = cpu_mask_count(&hello->binding);
    if (!tasks->rings.ring_bytes) {
        snprintf(tasks->node, sizeof tasks->node, "%.*s", (int)sizeof hello->node - 1, hello->node);
        /* Unbound tasks need a ring on every CPU of the node, however few the step was given. */
        int ring_count = MAX(cpus, tasks->job->node_cpus);
        tasks->rings = budget_rings(ring_count, tasks->job->locked_memory);
        tasks->descriptors_left -= ring_count;
    }
    if (!tasks->allowed)
        return false;
    if (1 + cpus * tasks->event_count > tasks->descriptors_left)
        return refuse(
            tasks, "too few descriptors for an event on each of a task's CPUs; bind the tasks or raise `ulimit -Hn`");
    tasks->descriptors_left -= 1 + cpus * tasks->event_count;
    *enrolment = (struct enrolment){.pid = pid,
                                    .hello = *hello,
                                    .event = CLOCK,
                                    .request = {.attr = events_task_clock(), .count = 1, .cpus = {-1}}};
    return true;
}

/* As "0-3,8". */
static text_id describe_binding(struct profile *profile, const struct cpu_mask *binding)
{
    char text[PROFILE_TEXT_SIZE] = "";
    for (int first = 0; first < CPU_MASK_BITS; first++) {
        int last = first;
        if (!cpu_mask_has(binding, first))
            continue;
        while (cpu_mask_has(binding, last + 1))
            last++;
        text_append(text, sizeof text, "%s%d", *text ? "," : "", first);
        if (last > first)
            text_append(text, sizeof text, "-%d", last);
        first = last;
    }
    return profile_intern(profile, text);
}

static bool take_clock(struct tasks *tasks, struct enrolment *enrolment, struct descriptors *events)
{
    struct task task = {.rank = enrolment->hello.rank,
                        .binding = describe_binding(tasks->sampler->profile, &enrolment->hello.binding),
                        .clock = events->list[0],
                        .usage.pid = enrolment->pid};
    if (table_find(&tasks->table, &task) != NO_ROW)
        return refuse(tasks, "two tasks have the same rank");
    if (table_append(&tasks->table, &task) == NO_ROW)
        return refuse(tasks, "out of memory");
    events->count = 0;
    enrolment->next_cpu = CPU_MASK_BITS;
    return true;
}

static void take_streams(struct tasks *tasks, const struct enrolment *enrolment, struct descriptors *events)
{
    bool has_failed = false;
    for (int i = 0; i < events->count; i++) {
        struct stream stream = {.descriptor = events->list[i],
                                .rank = enrolment->hello.rank,
                                .cpu = enrolment->request.cpus[i],
                                .event = enrolment->event};
        struct error error;
        if (!sampler_add_stream(tasks->sampler, stream, tasks->rings.ring_bytes, &error) && !has_failed) {
            has_failed = true;
            error_set(&error, "some CPUs were not sampled: %s", error.text);
            note_event_fault(tasks, error.text);
        }
    }
    events->count = 0;
}

static bool next_request(const struct tasks *tasks, struct enrolment *enrolment)
{
    struct open_request *request = &enrolment->request;
    for (request->count = 0; request->count == 0;) {
        if (enrolment->next_cpu == CPU_MASK_BITS) {
            enrolment->next_cpu = 0;
            if (++enrolment->event == tasks->event_count)
                return false;
        }
        for (; enrolment->next_cpu < CPU_MASK_BITS && request->count < OPEN_BATCH; enrolment->next_cpu++)
            if (cpu_mask_has(&enrolment->hello.binding, enrolment->next_cpu))
                request->cpus[request->count++] = enrolment->next_cpu;
    }
    request->attr = tasks->events[enrolment->event].attr;
    request->attr.sample_stack_user = tasks->rings.stack_bytes;
    return true;
}

bool tasks_take_events(struct tasks *tasks, struct enrolment *enrolment, int open_errno, struct descriptors *events)
{
    struct error error;
    bool arrived = !open_errno && events->count == enrolment->request.count;
    const char *cause = open_errno ? strerror(open_errno) : "too many open files";
    if (enrolment->event == CLOCK) {
        error_set(&error, "a task could not open perf events: %s", cause);
        if (!arrived)
            return refuse(tasks, error.text);
        if (!take_clock(tasks, enrolment, events))
            return false;
    } else if (arrived) {
        take_streams(tasks, enrolment, events);
    } else {
        error_set(&error, "%s was not sampled on some CPUs: %s", tasks->events[enrolment->event].name, cause);
        note_event_fault(tasks, error.text);
    }
    return next_request(tasks, enrolment);
}

void tasks_note_exit(struct tasks *tasks, const struct task_exit *exited)
{
    for_each_row (struct task, task, &tasks->table) {
        if (task->usage.pid != exited->pid || task->has_exited)
            continue;
        task->has_exited = true;
        task->usage.status = exited->status;
        if (exited->user_ns || exited->system_ns)
            task->usage = *exited;
    }
}

bool tasks_any_alive(const struct tasks *tasks)
{
    for_each_row (const struct task, task, &tasks->table)
        if (!task->has_exited && process_exists(task->usage.pid))
            return true;
    return false;
}

const char *tasks_node_name(const struct tasks *tasks)
{
    return tasks->node;
}

uint32_t tasks_stack_bytes(const struct tasks *tasks)
{
    return tasks->rings.stack_bytes;
}

void tasks_describe_problems(const struct tasks *tasks, struct error *problem)
{
    int missing = tasks->job->node_tasks - tasks->table.count;
    *problem = tasks->event_faults;
    if (missing > 0)
        error_set(problem, "%d of %d tasks not profiled: %s%s%s", missing, tasks->job->node_tasks,
                  *tasks->refusal.text ? tasks->refusal.text : "they did not reach the collector in time",
                  *problem->text ? "; " : "", problem->text);
}

void tasks_write_rows(struct tasks *tasks, int32_t checkpoint)
{
    struct table *rows = &tasks->sampler->profile->tasks;
    table_clear(rows);
    for_each_row (struct task, task, &tasks->table) {
        struct task_exit *usage = &task->usage;
        if (!task->has_exited)
            procfs_read_times(usage->pid, &usage->user_ns, &usage->system_ns);
        /*
         * The clock misses all that follows the exec of a setuid program, and the kernel's accounts miss the processes
         * that nobody waited for. Only the accounts have the kernel's share.
         */
        int64_t accounted = usage->user_ns + usage->system_ns;
        int64_t cpu_ns = MAX((int64_t)perf_read(task->clock).count, accounted);
        table_append(
            rows, &(struct task_row){
                      .rank = task->rank,
                      .step = SHARD_STEP,
                      .checkpoint = checkpoint,
                      .node = SHARD_NODE,
                      .pid = usage->pid,
                      .binding = task->binding,
                      .exit_code = task->has_exited && WIFEXITED(usage->status) ? WEXITSTATUS(usage->status) : -1,
                      .signal = task->has_exited && WIFSIGNALED(usage->status) ? WTERMSIG(usage->status) : 0,
                      .cpu_ns = cpu_ns,
                      .kernel_ns =
                          accounted ? (int64_t)((double)cpu_ns * (double)usage->system_ns / (double)accounted) : -1});
    }
}
