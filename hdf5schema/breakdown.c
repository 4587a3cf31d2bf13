#include "hdf5schema/breakdown.h"

#include <stdlib.h>
#include <string.h>

#include "common/basics.h"

struct tally {
    struct breakdown *breakdown;
    struct profile *profile;
    text_id event, kernel_name, unsampled_name;
    unsigned keys;
    int32_t rank;
};

static bool has_unit(const struct profile *profile, row_id event, const char *unit)
{
    return strcmp(profile_text(profile, event_at(profile, event)->unit), unit) == 0;
}

static void add(const struct tally *tally, struct group_key key, int64_t samples, double amount)
{
    unsigned keys = tally->keys;
    struct group wanted = {.key = {.module = keys & BY_MODULE ? key.module : NO_TEXT,
                                   .function = keys & BY_FUNCTION ? key.function : NO_TEXT,
                                   .inlined = keys & BY_LINE ? key.inlined : NO_TEXT,
                                   .file = keys & BY_FILE ? key.file : NO_TEXT,
                                   .line = keys & BY_LINE ? key.line : 0,
                                   .rank = keys & BY_RANK ? tally->rank : 0},
                           .most_rank = tally->rank,
                           .last_rank = tally->rank};
    row_id id = table_intern(&tally->breakdown->groups, &wanted);
    if (id == NO_ROW)
        return;
    struct group *group = table_row(&tally->breakdown->groups, id);
    group->samples += samples;
    group->amount += amount;
    group->last_amount = (group->last_rank == tally->rank ? group->last_amount : 0) + amount;
    group->last_rank = tally->rank;
    if (group->last_amount > group->most) {
        group->most = group->last_amount;
        group->most_rank = tally->rank;
    }
    tally->breakdown->total += amount;
}

static struct group_key leaf_key(const struct profile *profile, row_id stack)
{
    const struct location_row *location = location_at(profile, stack_at(profile, stack)->location);
    struct group_key key = {.module = module_at(profile, location->module)->path,
                            .function = function_at(profile, location->function)->name};
    if (location->source != NO_ROW) {
        const struct source_row *source = source_at(profile, location->source);
        key.file = file_at(profile, source->file)->path;
        key.line = source->line;
        key.inlined = source->inlined_into == NO_ROW ? NO_TEXT : function_at(profile, source->function)->name;
    }
    return key;
}

/* Returns the amount added. */
static double add_samples(const struct tally *tally, const struct task_row *task, double amount_per_weight)
{
    const struct profile *profile = tally->profile;
    struct span span = profile_rank_rows(&profile->samples, task->rank, task->step);
    double sampled = 0;
    for (row_id id = span.begin; id < span.end; id++) {
        const struct sample_row *sample = sample_at(profile, id);
        if (event_at(profile, sample->event)->name != tally->event)
            continue;
        double amount = (double)sample->weight * amount_per_weight;
        add(tally, leaf_key(profile, sample->stack), sample->samples, amount);
        sampled += amount;
        tally->breakdown->samples += sample->samples;
        bool is_known = sample->walk_end >= 0 && sample->walk_end < WALK_END_COUNT;
        tally->breakdown->walk_ends[is_known ? sample->walk_end : WALK_BAD_FRAME] += sample->samples;
    }
    return sampled;
}

struct exact_count {
    row_id event; /* NO_ROW if the task did not sample the event */
    double count, running_seconds;
};

static struct exact_count exact_count(const struct tally *tally, const struct task_row *task)
{
    const struct profile *profile = tally->profile;
    struct span span = profile_rank_rows(&profile->counters, task->rank, task->step);
    struct exact_count exact = {.event = NO_ROW};
    for (row_id id = span.begin; id < span.end; id++) {
        const struct counter_row *counter = counter_at(profile, id);
        if (event_at(profile, counter->event)->name == tally->event) {
            exact.event = counter->event;
            exact.count += (double)counter->count;
            exact.running_seconds += (double)counter->running_ns / SECOND;
        }
    }
    return exact;
}

static void add_remainder(const struct tally *tally, text_id name, double amount, double *sum)
{
    if (amount > 0) {
        add(tally, (struct group_key){.module = name, .function = name}, 0, amount);
        *sum += amount;
    }
}

/* False if the task did not sample the event. */
static bool add_task(struct tally *tally, const struct task_row *task)
{
    struct exact_count exact = exact_count(tally, task);
    if (exact.event == NO_ROW)
        return false;
    struct breakdown *breakdown = tally->breakdown;
    double total = exact.count, kernel = 0, amount_per_weight = 1;
    breakdown->is_time = !has_unit(tally->profile, exact.event, UNIT_EVENTS);
    if (breakdown->is_time) {
        total = (double)task->cpu_ns / SECOND;
        kernel = (double)MAX(task->kernel_ns, 0) / SECOND;
        amount_per_weight = 1.0 / SECOND;
    }
    /* Cycles are counted in user space only, so they stand for the user part of the time that the counter ran. */
    if (has_unit(tally->profile, exact.event, UNIT_CYCLES))
        amount_per_weight =
            exact.count > 0 && total > 0 ? exact.running_seconds * (1 - kernel / total) / exact.count : 0;

    tally->rank = task->rank;
    double rest = MAX(total - add_samples(tally, task, amount_per_weight), 0);
    kernel = MIN(kernel, rest);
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

bool breakdown_compute(struct breakdown *breakdown, struct profile *profile, text_id event, unsigned keys,
                       struct error *error)
{
    *breakdown = (struct breakdown){.is_time = true};
    table_init(&breakdown->groups, sizeof(struct group), sizeof(struct group_key));
    struct tally tally = {.breakdown = breakdown,
                          .profile = profile,
                          .event = event,
                          .kernel_name = profile_intern(profile, KERNEL_NAME),
                          .unsampled_name = profile_intern(profile, UNSAMPLED_NAME),
                          .keys = keys};
    for_each_row (const struct task_row, task, &profile->tasks) {
        bool is_new_rank = breakdown->ranks == 0 || task->rank != tally.rank;
        breakdown->ranks += add_task(&tally, task) && is_new_rank;
    }
    table_sort(&breakdown->groups, compare_groups, profile);
    return breakdown->groups.failed ? fail_memory(error) : profile_is_whole(profile, error);
}
