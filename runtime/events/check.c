#include "runtime/events/check.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "runtime/events/definitions.h"
#include "runtime/events/native.h"

struct checker {
    struct definitions definitions;
    struct count_list counted;
    struct text_pool texts;
    struct table names; /* of const char *: the presets and the generic events, then the definitions */
    bool has_presets;
};

static void add_name(void *context, const char *name, const char *description)
{
    (void)description;
    struct checker *checker = context;
    const char *kept = text_pool_get(&checker->texts, text_pool_intern(&checker->texts, name));
    table_append(&checker->names, (const void *)&kept);
}

static void list_names(struct checker *checker, bool with_definitions)
{
    table_truncate(&checker->names, 0);
    for (const struct generic_event *event = generic_events; event->name; event++)
        add_name(checker, event->name, NULL);
    checker->has_presets = presets_visit(add_name, checker);
    for_each_row (const struct definition, definition, &checker->definitions.table)
        if (with_definitions)
            add_name(checker, definitions_text(&checker->definitions, definition->name), NULL);
}

static bool check_name(struct checker *checker, const char *name, bool is_counted, const char *origin,
                       struct error *error)
{
    if (generic_event_find(name) || (native_exists_anywhere(name) && !is_preset_name(name)))
        return true;
    if (is_counted && definitions_find(&checker->definitions, name))
        return fail(error, "%s: a formula takes only events, and %s is a metric or a group", origin, name);
    list_names(checker, is_counted);
    const struct table *names = &checker->names;
    if (is_preset_name(name) &&
        (!checker->has_presets || name_find_in(name, names->rows, (size_t)names->count, names->row_size)))
        return true;
    return fail(error, "%s%sunknown event \"%s\"; did you mean %s? `psprofile events` lists them.", origin,
                *origin ? ": " : "", name, name_nearest_in(name, names->rows, (size_t)names->count, names->row_size));
}

static bool check_all(struct checker *checker, const struct event_list *sampled, const char *counted,
                      const char *user_metrics, struct error *error)
{
    if (*counted && (!definitions_load(&checker->definitions, user_metrics, error) ||
                     !definitions_expand(&checker->definitions, counted, &checker->counted, error)))
        return false;
    for (int i = 0; i < sampled->count; i++)
        if (!check_name(checker, sampled->events[i].name, false, "", error))
            return false;
    for (int i = 0; i < checker->counted.count; i++) {
        const char *origin = definitions_text(&checker->definitions, checker->counted.events[i].origin);
        if (!check_name(checker, checker->counted.events[i].name, true, origin, error))
            return false;
    }
    return true;
}

bool events_check(const struct event_list *sampled, const char *counted, const char *user_metrics, struct error *error)
{
    struct checker *checker = calloc(1, sizeof *checker);
    if (!checker)
        return fail_memory(error);
    text_pool_init(&checker->texts);
    table_init(&checker->names, sizeof(const char *), 0);
    bool is_right = check_all(checker, sampled, counted, user_metrics, error);
    definitions_clear(&checker->definitions);
    text_pool_clear(&checker->texts);
    table_clear(&checker->names);
    free(checker);
    return is_right;
}
