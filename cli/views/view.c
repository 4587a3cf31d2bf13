#include "cli/views/view.h"

#include <string.h>

#include "cli/views/columns.h"
#include "cli/views/overview.h"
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
    {"rank", BY_RANK},
};

static const struct view_format {
    const char *name;
    bool (*print)(FILE *to, const struct sheet *sheet, struct error *error);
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

static int compare_ranks(const void *a, const void *b, void *context)
{
    (void)context;
    const struct group *left = a, *right = b;
    return left->key.rank != right->key.rank ? COMPARE(left->key.rank, right->key.rank)
                                             : COMPARE(right->amount, left->amount);
}

static bool print_breakdown(FILE *to, const struct view *view, struct column_context *context, struct error *error)
{
    struct table *groups = &context->breakdown->groups;
    int64_t top = view->top >= 0 ? view->top : view_is_for_people(view) ? SCREENFUL : 0;
    row_id hidden = top && top < groups->count ? groups->count - (row_id)top : 0;
    double hidden_amount = 0;
    for (row_id id = groups->count - hidden; id < groups->count; id++)
        hidden_amount += ((const struct group *)table_row(groups, id))->amount;
    table_truncate(groups, groups->count - hidden);
    if (view->keys & BY_RANK)
        table_sort(groups, compare_ranks, NULL);

    struct sheet sheet;
    sheet_init(&sheet);
    columns_fill(&sheet, context);
    bool printed = view->format->print(to, &sheet, error);
    sheet_clear(&sheet);
    if (hidden && view_is_for_people(view))
        fprintf(to, "  and %s in %s; --top 0 shows all\n", words_percent(hidden_amount, context->breakdown->total).text,
                words_count(hidden, "smaller row").text);
    return printed;
}

bool view_print(FILE *to, const struct view *view, struct profile *profile, const struct event_summary_row *event,
                struct error *error)
{
    struct breakdown breakdown;
    struct column_context context = {.profile = profile,
                                     .breakdown = &breakdown,
                                     .event = profile_text(profile, event->name),
                                     .keys = view->keys,
                                     .audience = view->format->audience};
    bool printed = breakdown_compute(&breakdown, profile, event->name, view->keys, error) &&
                   print_breakdown(to, view, &context, error);
    table_clear(&breakdown.groups);
    if (printed && view_is_for_people(view)) {
        fputc('\n', to);
        overview_print_trust(to, profile, event);
    }
    return printed;
}
