#include "hdf5schema/summary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/basics.h"
#include "hdf5schema/breakdown.h"
#include "hdf5schema/formula.h"

static text_id describe_problem(struct profile *profile, const struct shard_row *shard)
{
    char text[PROFILE_TEXT_SIZE];
    snprintf(text, sizeof text, "%s: %s", profile_text(profile, node_at(profile, shard->node)->name),
             profile_text(profile, shard->problem));
    return profile_intern(profile, text);
}

static void summarise_shards(struct profile *profile, struct job_summary_row *summary)
{
    for_each_row (struct step_row, step, &profile->steps) {
        step->nodes_final = 0;
        step->start_ns = step->end_ns = 0;
    }
    for_each_row (const struct shard_row, shard, &profile->shards) {
        struct step_row *step = step_at(profile, shard->step);
        step->start_ns = step->start_ns ? MIN(step->start_ns, shard->start_ns) : shard->start_ns;
        step->end_ns = MAX(step->end_ns, shard->end_ns);
        step->nodes_final += shard->final != 0;
        summary->shards_final += shard->final != 0;
        summary->shards_partial += shard->final == 0;
        if (shard->stack_copy_bytes)
            summary->stack_copy_bytes =
                MIN(summary->stack_copy_bytes ? summary->stack_copy_bytes : INT32_MAX, shard->stack_copy_bytes);
        summary->lost_records += shard->lost_records;
        summary->collector_cpu_ns += shard->collector_cpu_ns;
        if (summary->problem == NO_TEXT && shard->problem != NO_TEXT)
            summary->problem = describe_problem(profile, shard);
    }
}

/* A node with several steps has the cores of the one that had most. */
static void summarise_nodes(struct profile *profile, struct job_summary_row *summary)
{
    int32_t *bound = calloc((size_t)profile->nodes.count + 1, sizeof *bound);
    int64_t *peaks = summary_node_peaks(profile);
    profile->job_summary.failed = !bound || !peaks;
    for (row_id id = 0; bound && id < profile->shards.count; id++)
        bound[shard_at(profile, id)->node] =
            MAX(bound[shard_at(profile, id)->node], shard_at(profile, id)->bound_cores);
    for (row_id id = 0; bound && peaks && id < profile->nodes.count; id++) {
        const struct node_row *node = node_at(profile, id);
        summary->cores += node->kind == NO_ROW ? 0 : node_kind_at(profile, node->kind)->cores;
        summary->bound_cores += bound[id];
        if (peaks[id] > summary->fullest_node_bytes) {
            summary->fullest_node_bytes = peaks[id];
            summary->fullest_node = node->name;
        }
    }
    free(bound);
    free(peaks);
}

static void summarise_steps(const struct profile *profile, struct job_summary_row *summary)
{
    int64_t start = INT64_MAX, end = 0;
    for_each_row (const struct step_row, step, &profile->steps) {
        start = MIN(start, step->start_ns);
        end = MAX(end, step->end_ns);
        summary->shards_expected += step->nodes;
        summary->tasks_expected += step->tasks;
    }
    summary->elapsed_ns = end > start ? end - start : 0;
}

static void summarise_tasks(const struct profile *profile, struct job_summary_row *summary)
{
    int64_t busiest = -1;
    for (row_id id = 0; id < profile->tasks.count; id++) {
        const struct task_row *task = task_at(profile, id);
        summary->ranks += id == 0 || task->rank != task_at(profile, id - 1)->rank;
        summary->cpu_ns += task->cpu_ns;
        summary->read_bytes += task->read_bytes;
        summary->written_bytes += task->written_bytes;
        if (task->peak_rss_bytes > summary->largest_rank_bytes) {
            summary->largest_rank_bytes = task->peak_rss_bytes;
            summary->largest_rank = task->rank;
        }
        summary->tasks_ended += task->exit_code >= 0 || task->signal > 0;
        if ((task->exit_code > 0 || task->signal > 0) && summary->tasks_failed++ == 0) {
            summary->failed_rank = task->rank;
            summary->failed_exit_code = task->exit_code;
            summary->failed_signal = task->signal;
        }
        if (task->cpu_ns > busiest) {
            busiest = task->cpu_ns;
            summary->command = step_at(profile, task->step)->command;
        }
    }
}

static void summarise_job(struct profile *profile)
{
    struct job_summary_row summary = {.command = profile->steps.count ? step_at(profile, 0)->command : NO_TEXT,
                                      .steps = profile->steps.count,
                                      .nodes = profile->nodes.count,
                                      .tasks = profile->tasks.count,
                                      .failed_rank = -1};
    summarise_shards(profile, &summary);
    summarise_nodes(profile, &summary);
    summarise_steps(profile, &summary);
    summarise_tasks(profile, &summary);
    table_append(&profile->job_summary, &summary);
    text_id state =
        profile_intern(profile, summary.shards_final >= summary.shards_expected ? STATE_COMPLETE : STATE_PARTIAL);
    for_each_row (struct job_row, job, &profile->job)
        job->state = state;
}

/* The kernel's share and the unsampled one have columns of their own. */
static bool is_sampled(const struct group *group)
{
    return group->samples > 0;
}

static void add_function(struct profile *profile, text_id event, const struct group *function,
                         const struct table *lines)
{
    struct function_summary_row row = {.event = event,
                                       .function = function->key.function,
                                       .module = function->key.module,
                                       .total = function->amount,
                                       .most = function->most,
                                       .most_rank = function->most_rank};
    for_each_row (const struct group, line, lines) {
        if (line->key.function == row.function && line->key.module == row.module) {
            row.file = line->key.file;
            row.line = line->key.line;
            break;
        }
    }
    table_append(&profile->function_summaries, &row);
}

static void add_event(struct profile *profile, text_id name, const struct breakdown *functions,
                      const struct table *lines)
{
    struct event_summary_row row = {.name = name,
                                    .unit = profile_intern(profile, functions->is_time ? UNIT_SECONDS : UNIT_EVENTS),
                                    .samples = functions->samples,
                                    .whole_samples = functions->walk_ends[WALK_ENTRY],
                                    .usual_break = WALK_ENTRY,
                                    .total = functions->total,
                                    .kernel = functions->kernel,
                                    .unsampled = functions->unsampled};
    for_each_row (const struct event_row, event, &profile->events)
        if (event->sampled && event->name == name && event_names_equal(profile_text(profile, name), "cycles") &&
            strcmp(profile_text(profile, event->unit), UNIT_CYCLES) != 0)
            row.substituted = true;
    int64_t most = 0;
    for (int end = WALK_ENTRY + 1; end < WALK_END_COUNT; end++) {
        if (functions->walk_ends[end] > most) {
            most = functions->walk_ends[end];
            row.usual_break = end;
        }
    }
    for_each_row (const struct group, function, &functions->groups)
        if (is_sampled(function) && row.functions++ < SUMMARY_FUNCTIONS)
            add_function(profile, name, function, lines);
    table_append(&profile->event_summaries, &row);
}

static bool summarise_event(struct profile *profile, text_id name, struct error *error)
{
    struct breakdown functions, lines = {0};
    bool computed =
        breakdown_compute(&functions, profile, name, (struct grouping){.keys = BY_MODULE | BY_FUNCTION}, error) &&
        breakdown_compute(&lines, profile, name, (struct grouping){.keys = BY_CODE}, error);
    if (computed)
        add_event(profile, name, &functions, &lines.groups);
    table_clear(&functions.groups);
    table_clear(&lines.groups);
    return computed;
}

bool summary_compute(struct profile *profile, struct error *error)
{
    for (int id = 0; id < TABLE_COUNT; id++)
        if (schema[id].traits & DERIVED)
            table_clear(&profile->tables[id]);
    summarise_job(profile);
    for_each_row (const struct event_row, event, &profile->events) {
        text_id name = event->name;
        if (event->sampled && table_find(&profile->event_summaries, &name) == NO_ROW &&
            !summarise_event(profile, name, error))
            return false;
    }
    return summary_compute_counts(profile, error) && profile_is_whole(profile, error);
}
