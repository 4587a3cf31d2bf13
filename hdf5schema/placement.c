#include <stdio.h>
#include <string.h>

#include "common/basics.h"
#include "hdf5schema/evidence.h"

/* Running or queueing for at least this part of the time. */
#define BUSY_SHARE 0.4
#define MAX_NUMA_NODES 64
#define LEAST_THREAD_SAMPLES 30

/* The busy threads that are bound alike on one node. */
struct crowd {
    row_id node; /* with the binding, the key */
    text_id binding;
    int32_t threads, ranks, first_rank, last_rank;
    double running, queueing;
};

static void find_crowds(struct cohort *cohort, struct table *crowds)
{
    struct profile *profile = cohort->profile;
    for_each_row (const struct thread_row, thread, &profile->threads) {
        const struct process_row *process = process_at(profile, thread->process);
        row_id task = table_find(&profile->tasks, &task_key_of(process));
        double running = ((double)thread->user_ns + (double)thread->system_ns) / SECOND,
               queueing = (double)thread->queue_ns / SECOND;
        if (task == NO_ROW || !cohort->tasks[task] || running + queueing < BUSY_SHARE * cohort->wall_seconds)
            continue;
        row_id id = table_intern(
            crowds, &(struct crowd){process->node, thread->binding, .first_rank = process->rank, .last_rank = -1});
        if (id == NO_ROW)
            return;
        struct crowd *crowd = table_row(crowds, id);
        crowd->threads++;
        crowd->ranks += crowd->last_rank != process->rank;
        crowd->last_rank = process->rank;
        crowd->running += running;
        crowd->queueing += queueing;
    }
}

static void measure_crowding(struct cohort *cohort, const struct table *crowds)
{
    struct profile *profile = cohort->profile;
    const struct crowd *example = NULL;
    double runnable = 0, queueing = 0, all_queueing = 0;
    int32_t threads = 0, ranks = 0, example_cpus = 0;
    for_each_row (const struct crowd, crowd, crowds) {
        struct cpu_mask cpus;
        threads += crowd->threads;
        runnable += crowd->running + crowd->queueing;
        all_queueing += crowd->queueing;
        if (!cpu_mask_parse(&cpus, profile_text(profile, crowd->binding)) || !cpu_mask_count(&cpus) ||
            crowd->threads <= cpu_mask_count(&cpus))
            continue;
        queueing += crowd->queueing;
        ranks += crowd->ranks;
        example_cpus = example ? example_cpus : cpu_mask_count(&cpus);
        example = example ? example : crowd;
    }
    evidence_add(profile, "busy_threads", threads, NULL);
    if (runnable > 0)
        evidence_add(profile, "busy_queue_share", all_queueing / runnable, NULL);
    if (!example)
        return;
    evidence_add(profile, "queue_share", queueing / runnable, NULL);
    evidence_add(profile, "crowded_ranks", MIN(ranks, cohort->members.count), NULL);
    evidence_add(profile, "crowd_threads", example->threads, NULL);
    evidence_add(profile, "crowd_ranks", example->ranks, NULL);
    evidence_add(profile, "crowd_cpus", example_cpus, profile_text(profile, example->binding));
    evidence_add(profile, "crowd_first_rank", example->first_rank,
                 profile_text(profile, node_at(profile, example->node)->name));
}

/* For each CPU of a kind of node, its place among the NUMA nodes. Memory that has no CPUs of its own does not count. */
static void map_numa_nodes(const struct profile *profile, row_id kind, uint8_t *places)
{
    struct cpu_mask cpus, seen = {0};
    uint8_t place = 0;
    memset(places, 0, CPU_MASK_BITS);
    for_each_row (const struct part_row, part, &profile->topology) {
        if (part->kind != kind || strcmp(profile_text(profile, part->type), "NUMA node") != 0 ||
            !cpu_mask_parse(&cpus, profile_text(profile, part->cpus)) || cpu_mask_within(&cpus, &seen))
            continue;
        for_each_cpu (cpu, &cpus)
            places[cpu] = place % MAX_NUMA_NODES;
        cpu_mask_join(&seen, &cpus);
        place++;
    }
}

/* Of the NUMA node where the thread was second most; or 1 for too few samples to tell. */
static double second_share(const int64_t *samples)
{
    int64_t all = 0, first = 0, second = 0;
    for (int i = 0; i < MAX_NUMA_NODES; i++) {
        all += samples[i];
        second = MAX(second, MIN(first, samples[i]));
        first = MAX(first, samples[i]);
    }
    return all < LEAST_THREAD_SAMPLES ? 1 : (double)second / (double)all;
}

/* The least such share among the task's threads. Its rows are in the order of events and then threads. */
static double spread_of(const struct cohort *cohort, const struct task_row *task, const uint8_t *places)
{
    struct table rows = profile_task_rows(cohort->profile, TABLE_samples, task);
    int64_t samples[MAX_NUMA_NODES] = {0};
    double least = 1;
    row_id thread = NO_ROW;
    for_each_row (const struct sample_row, sample, &rows) {
        if (event_at(cohort->profile, sample->event)->name != cohort->event || sample->cpu < 0 ||
            sample->cpu >= CPU_MASK_BITS)
            continue;
        if (sample->thread != thread) {
            least = MIN(least, second_share(samples));
            memset(samples, 0, sizeof samples);
        }
        thread = sample->thread;
        samples[places[sample->cpu]] += sample->samples;
    }
    least = MIN(least, second_share(samples));
    return least < 1 ? least : 0;
}

static void measure_numa_spread(const struct cohort *cohort)
{
    static uint8_t places[CPU_MASK_BITS];
    struct profile *profile = cohort->profile;
    row_id mapped = NO_ROW;
    double most = 0, sum = 0;
    char rank[16] = "";
    for (row_id id = 0; id < profile->tasks.count; id++) {
        const struct task_row *task = task_at(profile, id);
        row_id kind = node_at(profile, task->node)->kind;
        if (!cohort->tasks[id] || kind == NO_ROW || node_kind_at(profile, kind)->numa_nodes < 2)
            continue;
        if (kind != mapped)
            map_numa_nodes(profile, mapped = kind, places);
        double spread = spread_of(cohort, task, places);
        if (spread > most)
            snprintf(rank, sizeof rank, "%d", task->rank);
        most = MAX(most, spread);
        sum += spread;
    }
    evidence_add(profile, "numa_spread", most, rank);
    evidence_add(profile, "mean_numa_spread", sum / cohort->members.count, NULL);
}

bool evidence_of_placement(struct cohort *cohort, struct error *error)
{
    struct table crowds;
    table_init(&crowds, sizeof(struct crowd), offsetof(struct crowd, threads));
    find_crowds(cohort, &crowds);
    measure_crowding(cohort, &crowds);
    measure_numa_spread(cohort);
    bool failed = crowds.failed;
    table_clear(&crowds);
    return !failed || fail_memory(error);
}
