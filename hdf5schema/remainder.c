#include "hdf5schema/remainder.h"

#include "common/basics.h"

/* A thread whose time is all sampled, or was never read, still gets some of the sampling noise. */
#define LEAST_UNSAMPLED_RATIO 0.02
/* A thread was last read a little before it ended, so it may get this many times its claim. */
#define MOST_PER_CLAIM 1.2

struct thread_part {
    row_id thread;
    double sampled;
};

struct cpu_part {
    int32_t cpu;
    double total, sampled;
    double claims; /* of its threads, together */
};

struct task_thread {
    struct task_key task;
    row_id thread;
};

void remainder_init(struct remainder *remainder, const struct profile *profile, bool tells_places)
{
    remainder->profile = profile;
    table_init(&remainder->threads_by_task, sizeof(struct task_thread), 0);
    for (row_id id = 0; tells_places && id < profile->threads.count; id++) {
        const struct process_row *process = process_at(profile, thread_at(profile, id)->process);
        table_append(&remainder->threads_by_task, &(struct task_thread){task_key_of(process), id});
    }
    table_sort(&remainder->threads_by_task, task_key_compare, NULL);
    table_init(&remainder->places, sizeof(struct place), offsetof(struct place, sampled));
    table_init(&remainder->cpus, sizeof(struct cpu_part), sizeof(int32_t));
    table_init(&remainder->threads, sizeof(struct thread_part), sizeof(row_id));
}

bool remainder_clear(struct remainder *remainder)
{
    bool failed = remainder->places.failed || remainder->cpus.failed || remainder->threads.failed ||
                  remainder->threads_by_task.failed;
    table_clear(&remainder->places);
    table_clear(&remainder->cpus);
    table_clear(&remainder->threads);
    table_clear(&remainder->threads_by_task);
    return !failed;
}

void remainder_restart(struct remainder *remainder)
{
    table_truncate(&remainder->places, 0);
    table_truncate(&remainder->cpus, 0);
    table_truncate(&remainder->threads, 0);
}

static struct cpu_part *part_of(struct remainder *remainder, int32_t cpu)
{
    static struct cpu_part lost;
    row_id id = table_intern(&remainder->cpus, &(struct cpu_part){.cpu = cpu});
    return id == NO_ROW ? &lost : table_row(&remainder->cpus, id);
}

static struct thread_part *thread_part_of(struct remainder *remainder, row_id thread)
{
    static struct thread_part lost;
    row_id id = table_intern(&remainder->threads, &(struct thread_part){.thread = thread});
    return id == NO_ROW ? &lost : table_row(&remainder->threads, id);
}

void remainder_note_total(struct remainder *remainder, int32_t cpu, double amount)
{
    part_of(remainder, cpu)->total += amount;
}

void remainder_note_samples(struct remainder *remainder, int32_t cpu, row_id thread, double amount)
{
    row_id id = table_intern(&remainder->places, &(struct place){.cpu = cpu, .thread = thread});
    if (id != NO_ROW)
        ((struct place *)table_row(&remainder->places, id))->sampled += amount;
    part_of(remainder, cpu)->sampled += amount;
    thread_part_of(remainder, thread)->sampled += amount;
}

static double unsampled(const struct cpu_part *part)
{
    return MAX(part->total - part->sampled, 0);
}

static double claim(struct remainder *remainder, const struct place *place)
{
    const struct thread_row *thread = thread_at(remainder->profile, place->thread);
    double seconds = ((double)thread->user_ns + (double)thread->system_ns) / SECOND;
    double sampled = thread_part_of(remainder, place->thread)->sampled;
    return sampled > 0 ? place->sampled * MAX(seconds / sampled - 1, LEAST_UNSAMPLED_RATIO) : MAX(seconds, 0);
}

static void note_unsampled_threads(struct remainder *remainder, const struct task_row *task)
{
    struct span span = profile_task_span(&remainder->threads_by_task, task_key_of(task));
    for (row_id id = span.begin; id < span.end; id++) {
        row_id thread = ((const struct task_thread *)table_row(&remainder->threads_by_task, id))->thread;
        if (table_find(&remainder->threads, &thread) == NO_ROW)
            remainder_note_samples(remainder, thread_at(remainder->profile, thread)->cpu, thread, 0);
    }
}

void remainder_share_out(struct remainder *remainder, const struct task_row *task, double task_total, bool is_time)
{
    double covered = 0, all = 0;
    for_each_row (const struct cpu_part, part, &remainder->cpus)
        covered += part->total;
    remainder_note_total(remainder, -1, MAX(task_total - covered, 0));
    if (is_time)
        note_unsampled_threads(remainder, task);

    /* Threads have no count of other events, so those go by the samples alone. */
    for_each_row (struct place, place, &remainder->places) {
        place->share = is_time ? MOST_PER_CLAIM * claim(remainder, place) : place->sampled;
        part_of(remainder, place->cpu)->claims += place->share;
    }
    for_each_row (struct cpu_part, part, &remainder->cpus) {
        double unclaimed = is_time || part->claims <= 0 ? MAX(unsampled(part) - part->claims, 0) : 0;
        table_append(&remainder->places, &(struct place){.cpu = part->cpu, .thread = NO_ROW, .share = unclaimed});
        part->claims += unclaimed;
        all += unsampled(part);
    }
    for_each_row (struct place, place, &remainder->places) {
        const struct cpu_part *part = part_of(remainder, place->cpu);
        place->share = all > 0 && part->claims > 0 ? place->share / part->claims * unsampled(part) / all : 0;
    }
}
