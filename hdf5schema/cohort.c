#include <stdlib.h>

#include "common/basics.h"
#include "hdf5schema/evidence.h"

struct busiest {
    int64_t cpu_ns;
    text_id program;
};

struct candidate {
    row_id step; /* with the program, the key */
    text_id program;
    int64_t cpu_ns;
};

/* Open MPI starts one launch's ranks in two steps. */
static struct candidate candidate_of(const struct profile *profile, const struct busiest *programs, row_id id)
{
    const struct task_row *task = task_at(profile, id);
    return (struct candidate){task->nested ? -1 - grouping_first_step_of_job(profile, task->step) : task->step,
                              programs[id].program, 0};
}

static void choose_tasks(struct cohort *cohort, struct busiest *programs)
{
    struct profile *profile = cohort->profile;
    for_each_row (const struct process_row, process, &profile->processes) {
        row_id task = table_find(&profile->tasks, &task_key_of(process));
        if (task != NO_ROW && process->user_ns + process->system_ns >= programs[task].cpu_ns)
            programs[task] = (struct busiest){process->user_ns + process->system_ns, process->program};
    }
    struct table candidates;
    struct candidate best = {.cpu_ns = -1};
    table_init(&candidates, sizeof best, offsetof(struct candidate, cpu_ns));
    for (row_id id = 0; id < profile->tasks.count; id++) {
        struct candidate key = candidate_of(profile, programs, id);
        row_id place = task_at(profile, id)->rank == LAUNCHER_RANK ? NO_ROW : table_intern(&candidates, &key);
        struct candidate *candidate = place == NO_ROW ? &key : table_row(&candidates, place);
        candidate->cpu_ns += task_at(profile, id)->cpu_ns;
        best = place != NO_ROW && candidate->cpu_ns > best.cpu_ns ? *candidate : best;
    }
    for (row_id id = 0; id < profile->tasks.count; id++) {
        struct candidate key = candidate_of(profile, programs, id);
        cohort->tasks[id] =
            task_at(profile, id)->rank != LAUNCHER_RANK && key.step == best.step && key.program == best.program;
    }
    table_clear(&candidates);
    evidence_add(profile, "step", best.step < 0 ? -1 : best.step,
                 best.step < 0 || best.cpu_ns < 0 ? NULL : profile_text(profile, step_at(profile, best.step)->name));
    evidence_add(profile, "program_cpu_seconds", (double)MAX(best.cpu_ns, 0) / SECOND,
                 profile_text(profile, best.program));
}

/* A rank that mpirun started is on its timeline until its node's step ends, but it lived only while it had memory. */
static double wall_seconds(const struct profile *profile, const struct task_row *task)
{
    struct table bins = profile_task_rows(profile, TABLE_timeline, task);
    int64_t wall = 0;
    for_each_row (const struct bin_row, bin, &bins)
        wall += !task->nested || bin->rss_bytes || bin->cpu_ns ? MAX(bin->length_ns, 0) : 0;
    return (double)wall / SECOND;
}

static void add_members(struct cohort *cohort, struct breakdown *ranks)
{
    const struct profile *profile = cohort->profile;
    for (row_id id = 0; id < profile->tasks.count; id++) {
        const struct task_row *task = task_at(profile, id);
        row_id place = cohort->tasks[id]
                           ? table_intern(&cohort->members, &(struct member){.rank = task->rank, .node = task->node})
                           : NO_ROW;
        if (place == NO_ROW)
            continue;
        struct member *member = table_row(&cohort->members, place);
        const struct group *group = table_lookup(&ranks->groups, &(struct group_key){.rank = task->rank});
        for (int runtime = 0; group && runtime < RUNTIME_COUNT; runtime++)
            member->seconds[runtime] = group->in[runtime];
        member->disk_seconds += (double)task->disk_wait_ns / SECOND;
        member->wall_seconds += wall_seconds(profile, task);
        cohort->wall_seconds = MAX(cohort->wall_seconds, member->wall_seconds);
    }
}

bool cohort_find(struct cohort *cohort, struct error *error)
{
    struct profile *profile = cohort->profile;
    struct busiest *programs = calloc((size_t)profile->tasks.count + 1, sizeof *programs);
    struct breakdown ranks = {0};
    cohort->tasks = calloc((size_t)profile->tasks.count + 1, sizeof *cohort->tasks);
    table_init(&cohort->members, sizeof(struct member), sizeof(int32_t));
    bool is_found = (programs && cohort->tasks) || fail_memory(error);
    if (is_found)
        choose_tasks(cohort, programs);
    is_found = is_found && breakdown_compute(&ranks, profile, cohort->event,
                                             (struct grouping){.keys = BY_RANK, .tasks = cohort->tasks}, error);
    if (is_found)
        add_members(cohort, &ranks);
    double wall = 0, disk = 0;
    for_each_row (const struct member, member, &cohort->members) {
        wall += member->wall_seconds;
        disk += member->disk_seconds;
    }
    evidence_add(profile, "ranks", cohort->members.count, NULL);
    evidence_add(profile, "wall_seconds", cohort->wall_seconds, NULL);
    evidence_add(profile, "samples", (double)ranks.samples, NULL);
    evidence_add(profile, "mpi_share", ranks.total > 0 ? ranks.in[IN_MPI] / ranks.total : 0, NULL);
    evidence_add(profile, "openmp_share", ranks.total > 0 ? ranks.in[IN_OPENMP] / ranks.total : 0, NULL);
    evidence_add(profile, "disk_wait_share", wall > 0 ? disk / wall : 0, NULL);
    table_clear(&ranks.groups);
    free(programs);
    return is_found && (!cohort->members.failed || fail_memory(error));
}

void cohort_clear(struct cohort *cohort)
{
    table_clear(&cohort->members);
    free(cohort->tasks);
}
