#include "hdf5schema/profile.h"

#include <stdlib.h>
#include <string.h>

#include "common/basics.h"
#include "common/text.h"
#include "hdf5schema/bulk.h"
#include "hdf5schema/stream.h"

struct profile *profile_create(void)
{
    struct profile *profile = malloc(sizeof *profile);
    if (!profile)
        return NULL;
    profile->bulk = NULL;
    profile->stream = NULL;
    text_pool_init(&profile->texts);
    for (int id = 0; id < TABLE_COUNT; id++) {
        size_t key_size = 0;
        for (size_t i = 0; i < schema[id].column_count && schema[id].columns[i].role == COLUMN_KEY; i++)
            key_size += schema[id].columns[i].size;
        table_init(&profile->tables[id], schema[id].row_size, key_size);
    }
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    stream_destroy(profile->stream);
    bulk_destroy(profile->bulk);
    text_pool_clear(&profile->texts);
    for (int id = 0; id < TABLE_COUNT; id++)
        table_clear(&profile->tables[id]);
    free(profile);
}

text_id profile_intern(struct profile *profile, const char *text)
{
    char valid[PROFILE_TEXT_SIZE];
    return text_pool_intern(&profile->texts, text_valid(valid, sizeof valid, text));
}

bool profile_is_whole(const struct profile *profile, struct error *error)
{
    bool failed = profile->texts.entries.failed;
    for (int id = 0; id < TABLE_COUNT; id++)
        failed = failed || profile->tables[id].failed;
    return failed          ? fail_memory(error)
           : profile->bulk ? bulk_is_whole(profile->bulk, error)
                           : !profile->stream || stream_is_whole(profile->stream, error);
}

/* The keys of these tables are all 32-bit numbers. */
static int compare_keys(const void *a, const void *b, void *table)
{
    const int32_t *left = a, *right = b;
    for (size_t i = 0; i < ((const struct table *)table)->key_size / sizeof *left; i++)
        if (left[i] != right[i])
            return COMPARE(left[i], right[i]);
    return 0;
}

void profile_sort(struct profile *profile)
{
    for (int id = 0; id < TABLE_COUNT; id++)
        if (id == TABLE_tasks || schema[id].traits & BULK)
            table_sort(&profile->tables[id], compare_keys, &profile->tables[id]);
}

int task_key_compare(const void *a, const void *b, void *unused)
{
    (void)unused;
    const struct task_key *left = a, *right = b;
    return left->rank != right->rank   ? COMPARE(left->rank, right->rank)
           : left->step != right->step ? COMPARE(left->step, right->step)
                                       : COMPARE(left->shard, right->shard);
}

/* The first row that compares to the task with at least this result. */
static row_id first_row(const struct table *table, struct task_key task, int order)
{
    row_id low = 0, high = table->count;
    while (low < high) {
        row_id middle = low + (high - low) / 2;
        if (task_key_compare(table_row(table, middle), &task, NULL) < order)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct span profile_task_span(const struct table *table, struct task_key task)
{
    return (struct span){first_row(table, task, 0), first_row(table, task, 1)};
}

bool profile_event_is_time(const struct profile *profile, const struct event_row *event)
{
    return strcmp(profile_text(profile, event->unit), UNIT_EVENTS) != 0;
}

struct table profile_task_rows(const struct profile *profile, enum table_id id, const struct task_row *task)
{
    if (profile->stream)
        return stream_get(profile->stream, id, (row_id)(task - task_at(profile, 0)));
    if (profile->bulk)
        return bulk_get(profile->bulk, id, (row_id)(task - task_at(profile, 0)));
    const struct table *table = &profile->tables[id];
    struct span span = profile_task_span(table, task_key_of(task));
    return (struct table){.rows = table->rows ? table_row(table, span.begin) : NULL,
                          .row_size = table->row_size,
                          .count = span.end - span.begin};
}

row_id profile_count_task_rows(const struct profile *profile, enum table_id id, const struct task_row *task)
{
    return profile->bulk ? bulk_count(profile->bulk, id, (row_id)(task - task_at(profile, 0)))
                         : profile_task_rows(profile, id, task).count;
}

int profile_compare_rows(const struct profile *profile, enum table_id id, const void *a, const void *b, bool is_ordered)
{
    for (size_t i = 0, offset = 0; i < schema[id].column_count; offset += schema[id].columns[i++].size) {
        const struct column *column = &schema[id].columns[i];
        int64_t left = column_get(column, (const char *)a + offset),
                right = column_get(column, (const char *)b + offset);
        if (left == right || (!is_ordered && column->target != TABLE_none && left != NO_ROW && right != NO_ROW))
            continue;
        return column->type == COLUMN_TEXT
                   ? strcmp(profile_text(profile, (text_id)left), profile_text(profile, (text_id)right))
                   : COMPARE(left, right);
    }
    return 0;
}
