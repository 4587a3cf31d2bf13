#include "hdf5schema/merge.h"

#include <stdlib.h>
#include <string.h>

#include "hdf5schema/bulk.h"
#include "hdf5schema/order.h"
#include "hdf5schema/summary.h"

struct input {
    struct profile *into;
    const struct profile *from;
    row_id *new_ids[TABLE_COUNT]; /* where each row of `from` went; NO_ROW with a shard that is not the latest */
};

struct profile *merge_start(const char *folder)
{
    struct profile *merge = profile_create();
    if (merge && (merge->bulk = bulk_create(folder, BULK_MEMORY_BYTES)))
        return merge;
    profile_destroy(merge);
    return NULL;
}

/* Makes a row's texts and references those of the profile that it joins. False if it refers to a row left out. */
static bool translate_row(const struct input *input, const struct table_schema *table, unsigned char *row)
{
    for (size_t i = 0; i < table->column_count; row += table->columns[i++].size) {
        const struct column *column = &table->columns[i];
        int32_t *field = (int32_t *)row;
        if (column->type == COLUMN_TEXT)
            *field = text_pool_intern(&input->into->texts, profile_text(input->from, *field));
        else if (column->target != TABLE_none && *field != NO_ROW &&
                 (*field = input->new_ids[column->target][*field]) == NO_ROW)
            return false;
    }
    return true;
}

/* A later checkpoint gets a row of its own, which hides the earlier one from table_find: see order.h. */
static row_id place_row(struct profile *into, enum table_id id, const void *row)
{
    struct table *table = &into->tables[id];
    bool is_new = schema[id].traits & (OF_SHARD | DERIVED) && id != TABLE_shards;
    row_id known = is_new ? NO_ROW : table_find(table, row);
    if (known == NO_ROW)
        return table_append(table, row);
    bool is_later =
        table->row_size > table->key_size && profile_compare_rows(into, id, row, table_row(table, known), false) > 0;
    if (id == TABLE_shards)
        return is_later ? table_append(table, row) : NO_ROW;
    if (is_later)
        memcpy(table_row(table, known), row, table->row_size);
    return known;
}

static void add_table(struct input *input, enum table_id id)
{
    const struct table *from = &input->from->tables[id];
    if (!(input->new_ids[id] = reallocarray(NULL, (size_t)from->count + 1, sizeof(row_id)))) {
        input->into->tables[id].failed = true;
        return;
    }
    _Alignas(8) unsigned char row[MAX_COLUMNS * sizeof(int64_t)];
    for (row_id old = 0; old < from->count; old++) {
        memcpy(row, table_row(from, old), from->row_size);
        input->new_ids[id][old] = translate_row(input, &schema[id], row) ? place_row(input->into, id, row) : NO_ROW;
    }
}

static bool add_tables(struct input *input, unsigned traits_left_out, struct error *error)
{
    for (int id = 0; id < TABLE_COUNT; id++) {
        if (!(schema[id].traits & traits_left_out))
            add_table(input, id);
        if (input->into->tables[id].failed)
            break;
    }
    return profile_is_whole(input->into, error);
}

static void forget_ids(struct input *input)
{
    for (int id = 0; id < TABLE_COUNT; id++)
        free(input->new_ids[id]);
}

static bool add_task_rows(void *context, enum table_id id, row_id task, struct table *rows)
{
    const struct input *input = context;
    if (input->new_ids[TABLE_tasks][task] == NO_ROW)
        return true;
    struct references references = schema_references(id);
    for (row_id number = 0; number < rows->count; number++) {
        row_id *row = table_row(rows, number);
        for (const struct row_reference *to = references.list; to < references.list + references.count; to++)
            row[to->word] = input->new_ids[to->column->target][row[to->word]];
    }
    return bulk_add(input->into->bulk, id, input->new_ids[TABLE_tasks][task], rows->rows, (size_t)rows->count);
}

static bool add_archive(struct profile *merge, struct archive *archive, unsigned traits_left_out, struct error *error)
{
    row_id counts[TABLE_COUNT];
    for (int id = 0; id < TABLE_COUNT; id++)
        counts[id] = merge->tables[id].count;
    struct input input = {.into = merge, .from = archive->profile};
    bool added = add_tables(&input, traits_left_out, error) && archive_scan(archive, add_task_rows, &input, error) &&
                 profile_is_whole(merge, error);
    forget_ids(&input);
    for (int id = 0; !added && id < TABLE_COUNT; id++)
        if (schema[id].traits & OF_SHARD)
            table_truncate(&merge->tables[id], counts[id]);
    bulk_truncate(merge->bulk, merge->tasks.count);
    return added;
}

bool merge_archive(struct profile *merge, struct archive *input, struct error *error)
{
    return add_archive(merge, input, BULK | DERIVED, error);
}

bool merge_file(struct profile *merge, const char *path, struct error *error)
{
    struct archive input;
    bool merged = archive_open(&input, path, ARCHIVE_ALL, error) && merge_archive(merge, &input, error);
    archive_close(&input);
    return merged;
}

bool merge_notes(struct profile *merge, const struct profile *notes, struct error *error)
{
    struct input input = {.into = merge, .from = notes};
    bool added = add_tables(&input, OF_SHARD | BULK | DERIVED, error);
    forget_ids(&input);
    return added;
}

bool merge_finish(struct profile *merge, struct error *error)
{
    return order_rows(merge, error) && (merge->job_summary.count || summary_compute(merge, error));
}

struct profile *merge_load(const char *path, const char *folder, struct error *error)
{
    struct archive input;
    struct profile *merge = merge_start(folder);
    bool loaded = archive_open(&input, path, ARCHIVE_ALL, error) && (merge || fail_memory(error)) &&
                  add_archive(merge, &input, BULK, error);
    archive_close(&input);
    if (loaded && merge_finish(merge, error))
        return merge;
    profile_destroy(merge);
    return NULL;
}
