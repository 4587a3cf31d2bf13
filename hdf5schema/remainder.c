#include "hdf5schema/remainder.h"

#include "common/basics.h"

/* A thread whose time is all sampled, or was never read, still gets some of the sampling noise. */
#define LEAST_UNSAMPLED_RATIO 0.02

struct thread_part {
    row_id thread;
    double sampled;
};

struct cpu_part {
    int32_t cpu;
    double total, sampled;
    double claims; /* of its threads, together */
};

void remainder_init(struct remainder *remainder)
{
    table_init(&remainder->places, sizeof(struct place), offsetof(struct place, sampled));
    table_init(&remainder->cpus, sizeof(struct cpu_part), sizeof(int32_t));
    table_init(&remainder->threads, sizeof(struct thread_part), sizeof(row_id));
}

bool remainder_clear(struct remainder *remainder)
{
    bool failed = remainder->places.failed || remainder->cpus.failed || remainder->threads.failed;
    table_clear(&remainder->places);
    table_clear(&remainder->cpus);
    table_clear(&remainder->threads);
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

static double unsampled_ratio(struct remainder *remainder, const struct profile *profile, row_id id)
{
    double seconds = ((double)thread_at(profile, id)->user_ns + (double)thread_at(profile, id)->system_ns) / SECOND;
    double sampled = thread_part_of(remainder, id)->sampled;
    return sampled > 0 ? MAX(seconds / sampled - 1, LEAST_UNSAMPLED_RATIO) : 0;
}

void remainder_share_out(struct remainder *remainder, const struct profile *profile, double task_total, bool is_time)
{
    double covered = 0, all = 0;
    for_each_row (const struct cpu_part, part, &remainder->cpus)
        covered += part->total;
    remainder_note_total(remainder, -1, MAX(task_total - covered, 0));

    for_each_row (struct place, place, &remainder->places) {
        place->share = place->sampled * (is_time ? unsampled_ratio(remainder, profile, place->thread) : 1);
        part_of(remainder, place->cpu)->claims += place->share;
    }
    for_each_row (struct cpu_part, part, &remainder->cpus) {
        all += unsampled(part);
        if (part->claims <= 0)
            table_append(&remainder->places,
                         &(struct place){.cpu = part->cpu, .thread = NO_ROW, .share = part->claims = 1});
    }
    for_each_row (struct place, place, &remainder->places) {
        const struct cpu_part *part = part_of(remainder, place->cpu);
        place->share = all > 0 ? place->share / part->claims * unsampled(part) / all : 0;
    }
}
