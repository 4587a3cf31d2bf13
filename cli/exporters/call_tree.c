#include "cli/exporters/call_tree.h"

#include <stdio.h>

struct placed {
    row_id stack; /* with walk_end, the key */
    int32_t walk_end;
    row_id call;
};

struct builder {
    struct call_tree *tree;
    struct profile *profile;
    struct table placed;
    struct table pending; /* a stack of row IDs, in place of recursion whose depth the file would choose */
};

static row_id add_call(struct builder *builder, row_id caller, text_id function)
{
    return table_intern(&builder->tree->calls, &(struct call){.caller = caller, .function = function});
}

static row_id pop(struct table *pending)
{
    return *(row_id *)table_row(pending, --pending->count);
}

static row_id add_location(struct builder *builder, row_id caller, const struct location_row *location)
{
    const struct profile *profile = builder->profile;
    row_id floor = builder->pending.count;
    for (row_id id = location->source; id != NO_ROW && source_at(profile, id)->inlined_into != NO_ROW;
         id = source_at(profile, id)->inlined_into)
        table_append(&builder->pending, &id);
    caller = add_call(builder, caller, function_at(profile, location->function)->name);
    while (builder->pending.count > floor)
        caller =
            add_call(builder, caller, function_at(profile, source_at(profile, pop(&builder->pending))->function)->name);
    return caller;
}

static row_id add_root(struct builder *builder, int32_t walk_end)
{
    char name[64];
    snprintf(name, sizeof name, "[%s]", walk_end_name(walk_end));
    return walk_end == WALK_ENTRY ? NO_ROW : add_call(builder, NO_ROW, profile_intern(builder->profile, name));
}

static row_id add_stack(struct builder *builder, row_id stack, int32_t walk_end)
{
    struct placed placed = {.stack = stack, .walk_end = walk_end};
    row_id known = NO_ROW;
    for (; placed.stack != NO_ROW && (known = table_find(&builder->placed, &placed)) == NO_ROW;
         placed.stack = stack_at(builder->profile, placed.stack)->parent)
        table_append(&builder->pending, &placed.stack);
    placed.call =
        known == NO_ROW ? add_root(builder, walk_end) : ((struct placed *)table_row(&builder->placed, known))->call;
    while (builder->pending.count) {
        placed.stack = pop(&builder->pending);
        placed.call = add_location(builder, placed.call,
                                   location_at(builder->profile, stack_at(builder->profile, placed.stack)->location));
        table_append(&builder->placed, &placed);
    }
    return placed.call;
}

static void add_task(struct builder *builder, const struct task_row *task, text_id event)
{
    struct table rows = profile_task_rows(builder->profile, TABLE_samples, task);
    for_each_row (const struct sample_row, sample, &rows) {
        row_id call = event_at(builder->profile, sample->event)->name == event
                          ? add_stack(builder, sample->stack, sample->walk_end)
                          : NO_ROW;
        if (call != NO_ROW)
            ((struct call *)table_row(&builder->tree->calls, call))->samples += sample->samples;
    }
}

bool call_tree_build(struct call_tree *tree, struct profile *profile, text_id event, struct error *error)
{
    struct builder builder = {.tree = tree, .profile = profile};
    tree->profile = profile;
    table_init(&tree->calls, sizeof(struct call), offsetof(struct call, samples));
    table_init(&builder.placed, sizeof(struct placed), offsetof(struct placed, call));
    table_init(&builder.pending, sizeof(row_id), 0);
    for_each_row (const struct task_row, task, &profile->tasks)
        add_task(&builder, task, event);
    bool failed = tree->calls.failed || builder.placed.failed || builder.pending.failed;
    table_clear(&builder.placed);
    table_clear(&builder.pending);
    return failed ? fail_memory(error) : profile_is_whole(profile, error);
}
