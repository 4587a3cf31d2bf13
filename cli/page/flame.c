/* The widest calls of the tree. A call keeps its whole total, so what is left out shows as a gap below it. */
#include <stdlib.h>

#include "cli/exporters/call_tree.h"
#include "cli/page/data.h"

#define MOST_CALLS 20000

/* No call is wider than its caller or has an earlier row, so callers come first. */
static int compare_widths(const void *a, const void *b, void *tree)
{
    row_id left = *(const row_id *)a, right = *(const row_id *)b;
    int order = COMPARE(call_at(tree, right)->total, call_at(tree, left)->total);
    return order ? order : COMPARE(left, right);
}

/* Beyond the runtimes: what has no stack. */
static int colour_of(const struct call *call)
{
    return call->caller == NO_ROW && call->module == NO_TEXT ? RUNTIME_COUNT : (int)call->runtime;
}

/* Places count from 1, so that 0 is both the whole job and a call that was not written. */
static void add_calls(struct page *page, struct call_tree *tree, row_id *order, row_id *places)
{
    row_id count = 0, next = 0;
    for (row_id id = 0; id < tree->calls.count; id++)
        order[id] = id;
    qsort_r(order, (size_t)tree->calls.count, sizeof *order, compare_widths, tree);
    data_open(page, "flame", '{');
    data_open(page, "rows", '[');
    for (; next < tree->calls.count && count < MOST_CALLS && data_has_room_for_names(page); next++) {
        const struct call *call = call_at(tree, order[next]);
        row_id name = data_name(page, call->function, LONG_NAME);
        places[order[next]] = ++count;
        data_row(page, call->caller == NO_ROW ? 0 : places[call->caller], name,
                 data_name(page, call->module, FILE_NAME), colour_of(call), call->total, call->self);
    }
    data_close(page, ']');
    data_number(page, "count", tree->calls.count);
    data_number(page, "total", tree->total);
    data_number(page, "widestLeftOut", next < tree->calls.count ? call_at(tree, order[next])->total : 0);
    data_close(page, '}');
}

bool page_add_flame(struct page *page, struct error *error)
{
    if (!page->event)
        return true;
    struct call_tree tree;
    bool is_whole = call_tree_build(&tree, page->profile, page->event->name, (struct grouping){0}, error);
    row_id *order = calloc(2 * (size_t)tree.calls.count + 1, sizeof *order);
    is_whole = is_whole && (order || fail_memory(error));
    if (is_whole)
        add_calls(page, &tree, order, order + tree.calls.count);
    free(order);
    call_tree_clear(&tree);
    return is_whole;
}
