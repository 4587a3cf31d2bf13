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
    bool has_lines;
    struct table runtimes, placed;
    struct table pending; /* a stack of row IDs, in place of recursion whose depth the file would choose */
};

static row_id pop(struct table *pending)
{
    return *(row_id *)table_row(pending, --pending->count);
}

static row_id add_frames(struct builder *builder, row_id caller, row_id stack)
{
    const struct profile *profile = builder->profile;
    const struct location_row *location = location_at(profile, stack_at(profile, stack)->location);
    struct call call = {.caller = caller,
                        .function = function_at(profile, location->function)->name,
                        .module = module_at(profile, location->module)->path,
                        .runtime = ((const struct stack_runtime *)table_row(&builder->runtimes, stack))->runtime};
    row_id floor = builder->pending.count;
    for (row_id id = location->source; id != NO_ROW; id = source_at(profile, id)->inlined_into)
        table_append(&builder->pending, &id);
    if (builder->pending.count == floor)
        return table_intern(&builder->tree->calls, &call);
    while (builder->pending.count > floor) {
        const struct source_row *source = source_at(profile, pop(&builder->pending));
        if (source->inlined_into != NO_ROW)
            call.function = function_at(profile, source->function)->name;
        call.file = builder->has_lines ? file_at(profile, source->file)->path : NO_TEXT;
        call.line = builder->has_lines ? source->line : 0;
        call.caller = table_intern(&builder->tree->calls, &call);
    }
    return call.caller;
}

static row_id add_root(struct builder *builder, text_id name)
{
    return table_intern(&builder->tree->calls, &(struct call){.caller = NO_ROW, .function = name});
}

static row_id add_stack(struct builder *builder, row_id stack, int32_t walk_end)
{
    struct placed placed = {.stack = stack, .walk_end = walk_end, .call = NO_ROW};
    const struct placed *known = NULL;
    for (; placed.stack != NO_ROW && !(known = table_lookup(&builder->placed, &placed));
         placed.stack = stack_at(builder->profile, placed.stack)->parent)
        table_append(&builder->pending, &placed.stack);
    if (known) {
        placed.call = known->call;
    } else if (walk_end != WALK_ENTRY) {
        char name[64];
        snprintf(name, sizeof name, "[%s]", walk_end_name(walk_end));
        placed.call = add_root(builder, profile_intern(builder->profile, name));
    }
    while (builder->pending.count) {
        placed.stack = pop(&builder->pending);
        placed.call = add_frames(builder, placed.call, placed.stack);
        table_append(&builder->placed, &placed);
    }
    return placed.call;
}

static void add_groups(struct builder *builder, const struct table *groups, unsigned keys)
{
    struct call_tree *tree = builder->tree;
    for_each_row (const struct group, group, groups) {
        struct call_share share = {group->key, NO_ROW, group->samples, group->amount};
        share.call = group->key.stack == NO_ROW ? add_root(builder, group->key.function)
                                                : add_stack(builder, group->key.stack, group->key.walk_end);
        if (share.call == NO_ROW)
            continue;
        call_at(tree, share.call)->samples += share.samples;
        call_at(tree, share.call)->self += share.self;
        grouping_apply(&(struct grouping){.keys = keys}, tree->profile, &share.place);
        table_append(&tree->shares, &share);
    }
    for (row_id id = tree->calls.count - 1; id >= 0; id--) {
        struct call *call = call_at(tree, id);
        call->total += call->self;
        if (call->caller != NO_ROW)
            call_at(tree, call->caller)->total += call->total;
    }
}

bool call_tree_build(struct call_tree *tree, struct profile *profile, text_id event, struct grouping grouping,
                     struct error *error)
{
    struct builder builder = {.tree = tree, .profile = profile, .has_lines = grouping.keys & BY_LINE};
    struct breakdown breakdown;
    unsigned places = grouping.keys & ~(unsigned)BY_CODE;
    grouping.keys = places | BY_STACK | BY_FUNCTION;
    bool built = breakdown_compute(&breakdown, profile, event, grouping, error);
    *tree =
        (struct call_tree){.profile = profile, .event = event, .is_time = breakdown.is_time, .total = breakdown.total};
    table_init(&tree->calls, sizeof(struct call), offsetof(struct call, runtime));
    table_init(&tree->shares, sizeof(struct call_share), 0);
    table_init(&builder.placed, sizeof(struct placed), offsetof(struct placed, call));
    table_init(&builder.pending, sizeof(row_id), 0);
    if (runtimes_classify(&builder.runtimes, profile) && built)
        add_groups(&builder, &breakdown.groups, places);
    bool failed = tree->calls.failed || tree->shares.failed || builder.placed.failed || builder.pending.failed ||
                  !builder.runtimes.rows;
    table_clear(&breakdown.groups);
    table_clear(&builder.runtimes);
    table_clear(&builder.placed);
    table_clear(&builder.pending);
    return built && (failed ? fail_memory(error) : profile_is_whole(profile, error));
}

void call_tree_clear(struct call_tree *tree)
{
    table_clear(&tree->calls);
    table_clear(&tree->shares);
}
