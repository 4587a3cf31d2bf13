#include "hdf5schema/breakdown.h"

#include <string.h>

#include "common/activity.h"
#include "common/basics.h"
#include "hdf5schema/remainder.h"

struct tally {
    struct breakdown *breakdown;
    struct profile *profile;
    struct grouping grouping;
    text_id kernel_name, unsampled_name;
    struct remainder remainder;
    const struct task_row *task;
};

static bool is_wanted(const struct tally *tally, row_id id)
{
    const struct event_row *event = event_at(tally->profile, id);
    return event->sampled && event->name == tally->breakdown->event;
}

/* False if it is filtered out. */
static bool add(const struct tally *tally, struct group_key key, int64_t samples, double amount)
{
    int32_t rank = key.rank = tally->task->rank;
    key.node = tally->task->node;
    key.step = tally->task->step;
    key.process = key.thread == NO_ROW ? NO_ROW : thread_at(tally->profile, key.thread)->process;
    if (!grouping_apply(&tally->grouping, tally->profile, &key))
        return false;
    row_id id =
        table_intern(&tally->breakdown->groups, &(struct group){.key = key, .most_rank = rank, .last_rank = rank});
    if (id == NO_ROW)
        return false;
    struct group *group = table_row(&tally->breakdown->groups, id);
    group->samples += samples;
    group->amount += amount;
    group->last_amount = (group->last_rank == rank ? group->last_amount : 0) + amount;
    group->last_rank = rank;
    if (group->last_amount > group->most) {
        group->most = group->last_amount;
        group->most_rank = rank;
    }
    tally->breakdown->total += amount;
    return true;
}

static struct group_key key_of(const struct profile *profile, const struct sample_row *sample)
{
    const struct location_row *location = location_at(profile, stack_at(profile, sample->stack)->location);
    struct group_key key = {.module = module_at(profile, location->module)->path,
                            .function = function_at(profile, location->function)->name,
                            .thread = sample->thread,
                            .cpu = sample->cpu};
    if (location->source != NO_ROW) {
        const struct source_row *source = source_at(profile, location->source);
        key.file = file_at(profile, source->file)->path;
        key.line = source->line;
        key.inlined = source->inlined_into == NO_ROW ? NO_TEXT : function_at(profile, source->function)->name;
    }
    return key;
}

static bool needs_places(const struct tally *tally)
{
    return grouping_needs_cpu(&tally->grouping) || tally->grouping.keys & (BY_PROCESS | BY_THREAD);
}

/* Returns the amount of all the task's samples, filtered or not. */
static double add_samples(struct tally *tally, double amount_per_weight)
{
    const struct profile *profile = tally->profile;
    struct table rows = profile_task_rows(profile, TABLE_samples, tally->task);
    double sampled = 0;
    for_each_row (const struct sample_row, sample, &rows) {
        if (!is_wanted(tally, sample->event))
            continue;
        double amount = (double)sample->weight * amount_per_weight;
        sampled += amount;
        if (needs_places(tally))
            remainder_note_samples(&tally->remainder, sample->cpu, sample->thread, amount);
        if (!add(tally, key_of(profile, sample), sample->samples, amount))
            continue;
        tally->breakdown->samples += sample->samples;
        bool is_known = sample->walk_end >= 0 && sample->walk_end < WALK_END_COUNT;
        tally->breakdown->walk_ends[is_known ? sample->walk_end : WALK_BAD_FRAME] += sample->samples;
    }
    return sampled;
}

struct exact_count {
    const char *unit; /* NULL if the task did not sample the event */
    double count, seconds, running_seconds;
};

static struct exact_count exact_count(struct tally *tally)
{
    const struct profile *profile = tally->profile;
    struct table rows = profile_task_rows(profile, TABLE_counters, tally->task);
    struct exact_count exact = {0};
    for_each_row (const struct counter_row, counter, &rows) {
        if (!is_wanted(tally, counter->event))
            continue;
        double seconds = (double)counter->cpu_ns / SECOND;
        exact.unit = profile_text(profile, event_at(profile, counter->event)->unit);
        exact.count += (double)counter->count;
        exact.seconds += seconds;
        exact.running_seconds += (double)counter->running_ns / SECOND;
        if (needs_places(tally))
            remainder_note_total(&tally->remainder, counter->cpu,
                                 strcmp(exact.unit, UNIT_EVENTS) == 0 ? (double)counter->count : seconds);
    }
    return exact;
}

static void add_remainder(const struct tally *tally, text_id name, double amount, double *sum)
{
    for_each_row (const struct place, place, &tally->remainder.places) {
        struct group_key key = {.module = name, .function = name, .thread = place->thread, .cpu = place->cpu};
        if (amount * place->share > 0 && add(tally, key, 0, amount * place->share))
            *sum += amount * place->share;
    }
}

/* False if the task did not sample the event. */
static bool add_task(struct tally *tally)
{
    const struct task_row *task = tally->task;
    struct breakdown *breakdown = tally->breakdown;
    remainder_restart(&tally->remainder);
    struct exact_count exact = exact_count(tally);
    if (!exact.unit)
        return false;
    /* While it shared the hardware with other events, the event gave no samples. */
    double amount_per_weight = exact.running_seconds > 0 ? exact.seconds / exact.running_seconds : 1;
    double total = exact.count, kernel = 0;
    breakdown->is_time = strcmp(exact.unit, UNIT_EVENTS) != 0;
    if (breakdown->is_time) {
        total = (double)task->cpu_ns / SECOND;
        kernel = (double)task->system_ns / SECOND;
    }
    if (strcmp(exact.unit, UNIT_NANOSECONDS) == 0)
        amount_per_weight = 1.0 / SECOND;
    /* Cycles are counted in user space only, so they stand for the user part of the time that they cover. */
    if (strcmp(exact.unit, UNIT_CYCLES) == 0)
        amount_per_weight *= exact.count > 0 && total > 0 ? exact.seconds * (1 - kernel / total) / exact.count : 0;

    double rest = MAX(total - add_samples(tally, amount_per_weight), 0);
    kernel = MIN(MAX(kernel, 0), rest);
    remainder_share_out(&tally->remainder, task, total, breakdown->is_time);
    add_remainder(tally, tally->kernel_name, kernel, &breakdown->kernel);
    add_remainder(tally, tally->unsampled_name, rest - kernel, &breakdown->unsampled);
    return true;
}

/* Ties are broken by name, so that the order does not depend on the order of the merge. */
static int compare_groups(const void *a, const void *b, void *profile)
{
    const struct group *left = a, *right = b;
    if (left->amount != right->amount)
        return COMPARE(right->amount, left->amount);
    const text_id names[][2] = {{left->key.function, right->key.function},
                                {left->key.module, right->key.module},
                                {left->key.file, right->key.file},
                                {left->key.inlined, right->key.inlined}};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (names[i][0] != names[i][1])
            return strcmp(profile_text(profile, names[i][0]), profile_text(profile, names[i][1]));
    return left->key.line != right->key.line ? COMPARE(left->key.line, right->key.line)
                                             : COMPARE(left->key.rank, right->key.rank);
}

bool breakdown_compute(struct breakdown *breakdown, struct profile *profile, text_id event, struct grouping grouping,
                       struct error *error)
{
    *breakdown = (struct breakdown){.event = event, .is_time = true};
    table_init(&breakdown->groups, sizeof(struct group), sizeof(struct group_key));
    struct tally tally = {.breakdown = breakdown,
                          .profile = profile,
                          .grouping = grouping,
                          .kernel_name = profile_intern(profile, KERNEL_NAME),
                          .unsampled_name = profile_intern(profile, UNSAMPLED_NAME)};
    remainder_init(&tally.remainder, profile, needs_places(&tally));
    const struct task_row *last = NULL;
    for_each_row (const struct task_row, task, &profile->tasks) {
        tally.task = task;
        activity_note("adding up", task - task_at(profile, 0), profile->tasks.count);
        if (add_task(&tally) && task->rank != LAUNCHER_RANK) {
            breakdown->ranks += !last || task->rank != last->rank;
            last = task;
        }
    }
    table_sort(&breakdown->groups, compare_groups, profile);
    bool is_whole = remainder_clear(&tally.remainder) && !breakdown->groups.failed;
    return is_whole ? profile_is_whole(profile, error) : fail_memory(error);
}
