#include <stdlib.h>
#include <string.h>

#include "hdf5schema/profile.h"

struct merge {
    struct profile *into;
    const struct profile *from;
    row_id *new_ids[TABLE_COUNT]; /* where each row of `from` went */
};

/* Makes a row's texts and references those of the profile that it joins. */
static void translate_row(const struct merge *merge, const struct table_schema *table, unsigned char *row)
{
    for (size_t i = 0; i < table->column_count; row += table->columns[i++].size) {
        const struct column *column = &table->columns[i];
        int32_t *field = (int32_t *)row;
        if (column->type == COLUMN_TEXT)
            *field = text_pool_intern(&merge->into->texts, profile_text(merge->from, *field));
        else if (column->target != TABLE_none && *field != NO_ROW)
            *field = merge->new_ids[column->target][*field];
    }
}

static int64_t row_version(const struct table_schema *table, const unsigned char *row)
{
    for (size_t i = 0; i < table->column_count; row += table->columns[i++].size)
        if (table->columns[i].role == COLUMN_VERSION)
            return column_get(&table->columns[i], row);
    return 0;
}

static bool merge_table(struct merge *merge, enum table_id id)
{
    const struct table *from = &merge->from->tables[id];
    struct table *into = &merge->into->tables[id];
    merge->new_ids[id] = calloc((size_t)from->count + 1, sizeof(row_id));
    if (!merge->new_ids[id])
        return false;

    _Alignas(8) unsigned char row[MAX_COLUMNS * sizeof(int64_t)];
    for (row_id old = 0; old < from->count; old++) {
        memcpy(row, table_row(from, old), from->row_size);
        translate_row(merge, &schema[id], row);
        row_id known = into->count, new_id = table_intern(into, row);
        if (new_id == NO_ROW)
            return false;
        if (new_id < known && row_version(&schema[id], row) > row_version(&schema[id], table_row(into, new_id)))
            memcpy(table_row(into, new_id), row, into->row_size);
        merge->new_ids[id][old] = new_id;
    }
    return true;
}

bool profile_merge(struct profile *into, const struct profile *from, struct error *error)
{
    struct merge merge = {.into = into, .from = from};
    bool merged = true;
    for (int id = 0; merged && id < TABLE_COUNT; id++)
        merged = schema[id].traits & DERIVED || merge_table(&merge, id);
    for (int id = 0; id < TABLE_COUNT; id++)
        free(merge.new_ids[id]);
    return merged ? profile_is_whole(into, error) : fail_memory(error);
}
