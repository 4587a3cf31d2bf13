#include "cli/views/view.h"

#include <string.h>

#include "cli/views/columns.h"
#include "cli/views/count_table.h"
#include "cli/views/trust.h"
#include "cli/views/words.h"
#include "common/basics.h"
#include "common/text.h"

#define SCREENFUL 30

static const struct view_key {
    const char *name;
    unsigned keys;
} view_keys[] = {
    {"function", BY_MODULE | BY_FUNCTION},
    {"line", BY_MODULE | BY_FUNCTION | BY_FILE | BY_LINE},
    {"file", BY_MODULE | BY_FILE},
    {"module", BY_MODULE},
    {"job", BY_JOB},
    {"step", BY_STEP},
    {"node", BY_NODE},
    {"rank", BY_RANK},
    {"process", BY_RANK | BY_PROCESS},
    {"thread", BY_RANK | BY_PROCESS | BY_THREAD},
    {"core", BY_NODE | BY_CORE},
    {"event", 0},
};

static const struct view_format {
    const char *name;
    bool (*print)(FILE *to, struct sheet *sheet, struct error *error);
    enum audience audience;
} view_formats[] = {
    {"text", sheet_print_text, PEOPLE},
    {"csv", sheet_print_csv, PROGRAMS},
};

bool view_set_keys(struct view *view, const char *keys, struct error *error)
{
    char copy[256];
    snprintf(copy, sizeof copy, "%s", keys);
    view->keys = 0;
    for (char *rest = copy; rest;) {
        const char *name = text_trim(strsep(&rest, ","));
        const struct view_key *key = name_find(name, view_keys);
        if (!key)
            return fail(error, "unknown key \"%s\" for --by; did you mean %s?", name, name_nearest(name, view_keys));
        if (!key->keys && strchr(keys, ','))
            return fail(error, "--by event goes alone; --by rank and --by core have a column for each counted event");
        view->keys |= key->keys;
    }
    return true;
}

bool view_set_format(struct view *view, const char *name, struct error *error)
{
    view->format = name_find(name, view_formats);
    return view->format ||
           fail(error, "unknown format \"%s\"; did you mean %s?", name, name_nearest(name, view_formats));
}

bool view_is_for_people(const struct view *view)
{
    return view->format->audience == PEOPLE;
}

/* A row is as large as its largest share of any event. */
static double size_of(struct figures *figures, const struct group *row)
{
    double size = figures->events[0].total > 0 ? row->amount / figures->events[0].total : 0;
    for (int i = 1; i < figures->event_count; i++) {
        const struct group *other = table_lookup(&figures->events[i].groups, &row->key);
        size = other ? MAX(size, other->amount / figures->events[i].total) : size;
    }
    return size;
}

static int compare_sizes(const void *a, const void *b, void *figures)
{
    return COMPARE(size_of(figures, b), size_of(figures, a));
}

/* What is not known, -1, comes last. */
static int compare_places(const void *a, const void *b, void *context)
{
    struct figures *figures = context;
    const struct group_key *left = a, *right = b;
    if (left->step != right->step)
        return COMPARE(left->step, right->step);
    if (left->rank == right->rank && left->node != right->node)
        return strverscmp(profile_text(figures->profile, node_at(figures->profile, left->node)->name),
                          profile_text(figures->profile, node_at(figures->profile, right->node)->name));
    const int32_t pairs[][2] = {{left->rank, right->rank},
                                {left->process, right->process},
                                {left->thread, right->thread},
                                {left->cpu, right->cpu}};
    for (size_t i = 0; i < LENGTH(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return COMPARE((uint32_t)pairs[i][0], (uint32_t)pairs[i][1]);
    return compare_sizes(a, b, figures);
}

static bool print_figures(FILE *to, const struct view *view, struct figures *figures, struct error *error)
{
    struct table *rows = &figures->events[0].groups;
    int64_t top = view->top >= 0 ? view->top : view_is_for_people(view) ? SCREENFUL : 0;
    row_id hidden = top && top < rows->count ? rows->count - (row_id)top : 0;
    double hidden_amount = 0;
    table_sort(rows, compare_sizes, figures);
    for (row_id id = rows->count - hidden; id < rows->count; id++)
        hidden_amount += ((const struct group *)table_row(rows, id))->amount;
    table_truncate(rows, rows->count - hidden);
    table_sort(rows, compare_places, figures);

    bool printed = true;
    for (int number = 0; printed && number < columns_sheet_count(figures, view->format->audience); number++) {
        struct sheet sheet;
        sheet_init(&sheet);
        columns_fill(&sheet, figures, view->format->audience, number);
        fputs(number ? "\n" : "", to);
        printed = view->format->print(to, &sheet, error);
        sheet_clear(&sheet);
    }
    if (hidden && view_is_for_people(view))
        fprintf(to, "  and %s in %s; --top 0 shows all\n", words_percent(hidden_amount, figures->events[0].total).text,
                words_count(hidden, "smaller row").text);
    return printed;
}

static bool say_which_cores(const struct profile *profile, struct error *error)
{
    struct cpu_mask used = {0};
    char list[512];
    for_each_row (const struct task_row, task, &profile->tasks) {
        struct table rows = profile_task_rows(profile, TABLE_counters, task);
        for_each_row (const struct counter_row, counter, &rows)
            if (counter->cpu_ns)
                cpu_mask_add(&used, counter->cpu);
    }
    return fail(error, "the job did not run on those CPUs; it ran on %s", cpu_mask_format(&used, list, sizeof list));
}

static bool print_grouped(FILE *to, const struct view *view, struct profile *profile, text_id event,
                          struct error *error)
{
    static struct figures figures;
    struct grouping grouping = {.keys = view->keys, .cores = view->has_cores ? &view->cores : NULL};
    bool printed = figures_compute(&figures, profile, event, view->with_other_events, grouping, error) &&
                   (figures.events[0].groups.count || !view->has_cores || say_which_cores(profile, error)) &&
                   print_figures(to, view, &figures, error);
    figures_clear(&figures);
    return printed;
}

static bool print_counts(FILE *to, const struct view *view, const struct profile *profile, struct error *error)
{
    if (view->has_cores)
        return fail(error, "--by event is for whole ranks; --by core has each core's counts");
    if (!profile->count_summaries.count)
        return fail(error, "the job counted no event; --psprofile-count asks for some");
    struct sheet sheet;
    sheet_init(&sheet);
    count_table_fill(&sheet, profile, view->format->audience, false);
    bool printed = view->format->print(to, &sheet, error);
    sheet_clear(&sheet);
    return printed;
}

bool view_print(FILE *to, const struct view *view, struct profile *profile, const struct event_summary_row *event,
                struct error *error)
{
    bool printed =
        view->keys ? print_grouped(to, view, profile, event->name, error) : print_counts(to, view, profile, error);
    if (printed && view_is_for_people(view)) {
        fputc('\n', to);
        trust_print(to, profile, event);
    }
    return printed;
}
