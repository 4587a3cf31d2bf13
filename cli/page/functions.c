/* The tables of functions and of MPI calls. */
#include "cli/page/data.h"

#define MOST_BY_SELF 1000
#define MOST_BY_INCLUSIVE 500 /* of the others */
#define MOST_CALLS 300

static int compare_inclusive(const void *a, const void *b, void *unused)
{
    (void)unused;
    const struct group *left = a, *right = b;
    return left->inclusive != right->inclusive ? COMPARE(right->inclusive, left->inclusive)
                                               : COMPARE(left->key.function, right->key.function);
}

static void add_function(struct page *page, const struct group *group)
{
    row_id name = data_name(page, group->key.function, LONG_NAME);
    data_row(page, name, data_name(page, group->key.module, FILE_NAME), group->amount, group->inclusive, group->most,
             group->most_rank);
}

static void add_totals(struct page *page, const struct breakdown *breakdown, row_id count, double amount)
{
    data_number(page, "count", count);
    data_number(page, "amount", amount);
    data_number(page, "total", breakdown->total);
    data_number(page, "ranks", breakdown->ranks);
}

bool page_add_functions(struct page *page, struct error *error)
{
    if (!page->event)
        return true;
    struct breakdown breakdown;
    struct table others;
    table_init(&others, sizeof(struct group), 0);
    bool is_whole = breakdown_compute(&breakdown, page->profile, page->event->name,
                                      (struct grouping){.keys = BY_FUNCTION | BY_MODULE | WITH_INCLUSIVE}, error);
    data_open(page, "functions", '{');
    data_open(page, "rows", '[');
    for (row_id id = 0; id < breakdown.groups.count; id++)
        if (id < MOST_BY_SELF)
            add_function(page, table_row(&breakdown.groups, id));
        else
            table_append(&others, table_row(&breakdown.groups, id));
    table_sort(&others, compare_inclusive, NULL);
    for (row_id id = 0; id < MIN(others.count, MOST_BY_INCLUSIVE); id++)
        add_function(page, table_row(&others, id));
    data_close(page, ']');
    add_totals(page, &breakdown, breakdown.groups.count, breakdown.total);
    data_close(page, '}');
    is_whole = is_whole && (!others.failed || fail_memory(error));
    table_clear(&others);
    table_clear(&breakdown.groups);
    return is_whole;
}

static void add_call(struct page *page, const struct group *group)
{
    row_id name = data_name(page, group->key.function, LONG_NAME);
    row_id caller = data_name(page, group->key.caller, LONG_NAME);
    data_row(page, name, caller, data_name(page, group->key.file, FILE_NAME), group->key.line, group->in[IN_MPI],
             group->most, group->most_rank);
}

bool page_add_mpi_calls(struct page *page, struct error *error)
{
    if (!page->event || page->event->mpi <= 0)
        return true;
    struct breakdown breakdown;
    bool is_whole = breakdown_compute(&breakdown, page->profile, page->event->name,
                                      (struct grouping){.keys = BY_FUNCTION | BY_FILE | BY_LINE | AS_CALLS}, error);
    row_id count = 0;
    data_open(page, "calls", '{');
    data_open(page, "rows", '[');
    for_each_row (const struct group, group, &breakdown.groups)
        if (group->in[IN_MPI] > 0 && count++ < MOST_CALLS)
            add_call(page, group);
    data_close(page, ']');
    add_totals(page, &breakdown, count, breakdown.in[IN_MPI]);
    data_close(page, '}');
    table_clear(&breakdown.groups);
    return is_whole;
}
