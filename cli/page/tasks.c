/* The tables of ranks and of steps, which both add up tasks. */
#include <math.h>

#include "cli/page/data.h"

#define EXTREME_RANKS 500 /* at each end, by useful work */
#define SPREAD_RANKS 1000
#define MOST_STEPS 500

struct sum {
    int32_t key; /* the rank, or the step's row */
    row_id node; /* of the busiest task */
    double busiest, cpu, mpi, openmp, peak_bytes, read_bytes, written_bytes;
};

static double useful(const struct sum *sum)
{
    return MAX(sum->cpu - sum->mpi - sum->openmp, 0);
}

static int compare_work(const void *a, const void *b, void *unused)
{
    (void)unused;
    const struct sum *left = a, *right = b;
    return useful(left) != useful(right) ? COMPARE(useful(right), useful(left)) : COMPARE(left->key, right->key);
}

static void add_task(struct table *sums, int32_t key, const struct task_row *task)
{
    row_id id = table_intern(sums, &(struct sum){.key = key, .node = task->node});
    if (id == NO_ROW)
        return;
    struct sum *sum = table_row(sums, id);
    double seconds = (double)task->cpu_ns / SECOND;
    sum->node = seconds > sum->busiest ? task->node : sum->node;
    sum->busiest = MAX(sum->busiest, seconds);
    sum->cpu += seconds;
    sum->peak_bytes = MAX(sum->peak_bytes, (double)task->peak_rss_bytes);
    sum->read_bytes += (double)task->read_bytes;
    sum->written_bytes += (double)task->written_bytes;
}

/* By rank or by step, with the most useful work first. The caller clears the sums, whatever the result. */
static bool add_up(struct table *sums, const struct page *page, enum group_by by, struct error *error)
{
    struct breakdown breakdown = {0};
    table_init(sums, sizeof(struct sum), sizeof(int32_t));
    for_each_row (const struct task_row, task, &page->profile->tasks)
        if (by == BY_STEP || task->rank != LAUNCHER_RANK)
            add_task(sums, by == BY_STEP ? task->step : task->rank, task);
    bool is_whole =
        !page->time || page->time->mpi + page->time->openmp <= 0 ||
        breakdown_compute(&breakdown, page->profile, page->time->name, (struct grouping){.keys = by}, error);
    for_each_row (const struct group, group, &breakdown.groups) {
        struct sum *sum = table_lookup(sums, by == BY_STEP ? &group->key.step : &group->key.rank);
        if (sum) {
            sum->mpi = group->in[IN_MPI];
            sum->openmp = group->in[IN_OPENMP];
        }
    }
    table_clear(&breakdown.groups);
    table_sort(sums, compare_work, NULL);
    return is_whole && (!sums->failed || fail_memory(error));
}

bool page_add_ranks(struct page *page, struct error *error)
{
    struct table sums;
    bool is_whole = add_up(&sums, page, BY_RANK, error);
    row_id middle = sums.count - 2 * EXTREME_RANKS;
    double work = 0;
    data_open(page, "ranks", '{');
    data_open(page, "rows", '[');
    for (row_id id = 0; id < sums.count; id++) {
        const struct sum *sum = table_row(&sums, id);
        row_id place = id - EXTREME_RANKS;
        work += useful(sum);
        if (place < 0 || place >= middle || is_in_spread(place, middle, SPREAD_RANKS))
            data_row(page, sum->key, data_name(page, node_at(page->profile, sum->node)->name, SHORT_NAME), sum->cpu,
                     useful(sum), sum->mpi, sum->openmp, sum->peak_bytes, sum->read_bytes, sum->written_bytes);
    }
    data_close(page, ']');
    data_number(page, "count", sums.count);
    data_number(page, "extremes", EXTREME_RANKS);
    data_number(page, "meanWork", work / MAX(sums.count, 1));
    data_close(page, '}');
    table_clear(&sums);
    return is_whole;
}

bool page_add_steps(struct page *page, struct error *error)
{
    struct table sums;
    bool is_whole = add_up(&sums, page, BY_STEP, error);
    int64_t first = INT64_MAX;
    for_each_row (const struct step_row, step, &page->profile->steps)
        first = step->start_ns > 0 ? MIN(first, step->start_ns) : first;
    data_open(page, "steps", '{');
    data_open(page, "rows", '[');
    for (row_id id = 0; id < MIN(sums.count, MOST_STEPS); id++) {
        const struct sum *sum = table_row(&sums, id);
        const struct step_row *step = step_at(page->profile, sum->key);
        double start = step->start_ns > 0 ? (double)step->start_ns : NAN;
        row_id name = data_name(page, step->name, SHORT_NAME);
        data_row(page, (double)step->job, name, data_name(page, step->command, LONG_NAME), step->tasks,
                 (start - (double)first) / SECOND, ((double)step->end_ns - start) / SECOND, sum->cpu, sum->mpi);
    }
    data_close(page, ']');
    data_number(page, "count", sums.count);
    data_close(page, '}');
    table_clear(&sums);
    return is_whole;
}
