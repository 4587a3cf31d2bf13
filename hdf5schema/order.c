#include "hdf5schema/order.h"

#include <stdlib.h>

#include "common/activity.h"
#include "common/basics.h"
#include "hdf5schema/bulk.h"

struct ordering {
    struct profile *profile;
    enum table_id id;
    struct table *table;
    struct references references;
    row_id *new_ids[TABLE_COUNT];
};

struct entry {
    row_id row;
    int32_t depth; /* how many rows of its own table lie above it */
};

static int compare_depths(const void *a, const void *b, void *unused)
{
    (void)unused;
    return COMPARE(((const struct entry *)a)->depth, ((const struct entry *)b)->depth);
}

static int compare_entries(const void *a, const void *b, void *context)
{
    const struct ordering *ordering = context;
    return profile_compare_rows(ordering->profile, ordering->id,
                                table_row(ordering->table, ((const struct entry *)a)->row),
                                table_row(ordering->table, ((const struct entry *)b)->row), true);
}

static void list_by_depth(const struct ordering *ordering, struct table *entries)
{
    const struct references *references = &ordering->references;
    for (row_id id = 0; id < ordering->table->count && !entries->failed; id++) {
        const row_id *row = table_row(ordering->table, id);
        struct entry entry = {id, 0};
        for (const struct row_reference *to = references->list; to < references->list + references->count; to++)
            if (to->column->target == ordering->id && row[to->word] != NO_ROW)
                entry.depth = ((struct entry *)table_row(entries, row[to->word]))->depth + 1;
        table_append(entries, &entry);
    }
    table_sort(entries, compare_depths, NULL);
}

/* False if the row is to be dropped. */
static bool update_references(struct ordering *ordering, row_id id)
{
    const struct references *references = &ordering->references;
    row_id *row = table_row(ordering->table, id);
    for (const struct row_reference *to = references->list; to < references->list + references->count; to++)
        if (row[to->word] != NO_ROW && (row[to->word] = ordering->new_ids[to->column->target][row[to->word]]) == NO_ROW)
            return false;
    return true;
}

/* Rows of one depth: those that they refer to have their new numbers. */
static void order_level(struct ordering *ordering, struct entry *entries, row_id count, struct table *ordered)
{
    struct table level = {.rows = (unsigned char *)entries, .row_size = sizeof *entries};
    for (row_id i = 0; i < count; i++)
        if (ordering->new_ids[ordering->id][entries[i].row] != NO_ROW && update_references(ordering, entries[i].row))
            entries[level.count++] = entries[i];
        else
            ordering->new_ids[ordering->id][entries[i].row] = NO_ROW;
    table_sort(&level, compare_entries, ordering);
    for_each_row (const struct entry, entry, &level)
        ordering->new_ids[ordering->id][entry->row] = table_append(ordered, table_row(ordering->table, entry->row));
}

static bool order_table(struct ordering *ordering, enum table_id id)
{
    struct table *table = &ordering->profile->tables[id], entries, ordered;
    row_id *new_ids = ordering->new_ids[id] = calloc((size_t)table->count + 1, sizeof *new_ids);
    if (!new_ids)
        return false;
    ordering->id = id;
    ordering->table = table;
    ordering->references = schema_references(id);
    for (row_id row = 0; id == TABLE_shards && row < table->count; row++)
        new_ids[row] = table_find(table, table_row(table, row)) == row ? row : NO_ROW;
    table_init(&entries, sizeof(struct entry), 0);
    table_init(&ordered, table->row_size, table->key_size);
    list_by_depth(ordering, &entries);
    for (row_id first = 0, next = 0; !entries.failed && !ordered.failed && first < entries.count; first = next) {
        while (next < entries.count && compare_depths(table_row(&entries, first), table_row(&entries, next), NULL) == 0)
            next++;
        order_level(ordering, table_row(&entries, first), next - first, &ordered);
    }
    bool is_whole = !entries.failed && !ordered.failed && !table->failed;
    table_clear(&entries);
    table_clear(table);
    *table = ordered;
    return is_whole;
}

bool order_rows(struct profile *merge, struct error *error)
{
    struct ordering ordering = {.profile = merge};
    bool is_whole = true;
    for (int id = 0; is_whole && id < TABLE_COUNT; id++) {
        activity_note("sorting", id, TABLE_COUNT);
        is_whole = order_table(&ordering, id);
    }
    if (!is_whole)
        bulk_truncate(merge->bulk, 0);
    bulk_renumber(merge->bulk, ordering.new_ids, merge->tasks.count);
    return is_whole ? profile_is_whole(merge, error) : fail_memory(error);
}
