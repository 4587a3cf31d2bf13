#include "hdf5schema/stream.h"

#include <stdlib.h>
#include <string.h>

#include "common/basics.h"
#include "hdf5schema/chunks.h"

#define MOST_BATCHES_AHEAD 32

struct cursor {
    bool is_open;
    struct stored stored;
    struct table window, joined;
    hsize_t first; /* the window's place in the table */
    row_id next;   /* in the window */
    row_id next_task;
    size_t ahead;
};

struct stream {
    const struct profile *profile;
    char *path;
    hid_t file;
    hsize_t file_bytes;
    struct cursor cursors[TABLE_COUNT];
    struct error problem;
};

struct stream *stream_create(const struct profile *profile, const char *path, hid_t file, hsize_t file_bytes)
{
    struct stream *stream = calloc(1, sizeof *stream);
    if (!stream || !(stream->path = strdup(path))) {
        free(stream);
        return NULL;
    }
    stream->profile = profile;
    stream->file = file;
    stream->file_bytes = file_bytes;
    H5Iinc_ref(file);
    return stream;
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;
    for (struct cursor *cursor = stream->cursors; cursor < stream->cursors + TABLE_COUNT; cursor++) {
        if (cursor->is_open)
            stored_close(&cursor->stored);
        table_clear(&cursor->window);
        table_clear(&cursor->joined);
    }
    hdf5_close(stream->file);
    free(stream->path);
    free(stream);
}

bool stream_is_whole(const struct stream *stream, struct error *error)
{
    for (const struct cursor *cursor = stream->cursors; cursor < stream->cursors + TABLE_COUNT; cursor++)
        if (cursor->window.failed || cursor->joined.failed)
            return fail_memory(error);
    return !*stream->problem.text || fail(error, "%s is damaged: %s", stream->path, stream->problem.text);
}

static bool is_at_end(const struct cursor *cursor)
{
    return cursor->first + (hsize_t)cursor->window.count >= cursor->stored.rows;
}

static bool load(struct stream *stream, struct cursor *cursor, hsize_t first, size_t batches)
{
    cursor->first = first;
    cursor->next = 0;
    cursor->ahead = batches;
    table_truncate(&cursor->window, 0);
    return chunks_read(&cursor->stored, stream->profile, first, batches, &cursor->window, &stream->problem);
}

static bool load_next(struct stream *stream, struct cursor *cursor)
{
    return load(stream, cursor, cursor->first + (hsize_t)cursor->window.count,
                MIN(2 * cursor->ahead + 1, (size_t)MOST_BATCHES_AHEAD));
}

static bool window_reaches(const struct cursor *cursor, const struct task_key *key)
{
    return is_at_end(cursor) ||
           (cursor->window.count &&
            task_key_compare(table_row(&cursor->window, cursor->window.count - 1), key, NULL) >= 0);
}

/* Makes the window the one in which the task's rows start. A filter often passes over only a few. */
static bool seek(struct stream *stream, struct cursor *cursor, const struct task_key *key, bool is_forward)
{
    if (is_forward && !window_reaches(cursor, key) && !load_next(stream, cursor))
        return false;
    if (is_forward && window_reaches(cursor, key))
        return true;
    hsize_t batch = record_batch(&cursor->stored.layout), low = 0,
            high = cursor->stored.rows ? (cursor->stored.rows - 1) / batch : 0;
    while (low < high) {
        hsize_t middle = low + (high - low) / 2;
        if (!load(stream, cursor, middle * batch, 1))
            return false;
        if (window_reaches(cursor, key))
            high = middle;
        else
            low = middle + 1;
    }
    return load(stream, cursor, low * batch, 1);
}

static bool has_no_task(struct stream *stream, const struct cursor *cursor)
{
    const struct task_key *row = table_row(&cursor->window, cursor->next);
    return fail(&stream->problem, "rank %d in %s is out of order, or has no row in /tasks", row->rank,
                cursor->stored.layout.table->path);
}

/* The task's rows in the window. */
static bool take(struct stream *stream, struct cursor *cursor, const struct task_key *key, bool may_skip,
                 struct table *rows)
{
    struct span span = profile_task_span(&cursor->window, *key);
    if (!may_skip && span.begin > cursor->next)
        return has_no_task(stream, cursor);
    *rows = (struct table){.rows = span.end > span.begin ? table_row(&cursor->window, span.begin) : NULL,
                           .row_size = cursor->window.row_size,
                           .count = span.end - span.begin};
    cursor->next = span.end;
    return true;
}

static bool join(struct cursor *cursor, const struct table *rows)
{
    void *to = table_extend(&cursor->joined, (size_t)rows->count);
    if (to && rows->rows)
        memcpy(to, rows->rows, (size_t)rows->count * rows->row_size);
    return to;
}

static bool get(struct stream *stream, struct cursor *cursor, row_id task, struct table *rows)
{
    const struct task_key *key = table_row(&stream->profile->tasks, task);
    bool is_next = task == cursor->next_task;
    if ((!is_next && !seek(stream, cursor, key, task > cursor->next_task)) ||
        !take(stream, cursor, key, !is_next, rows))
        return false;
    cursor->next_task = task + 1;
    table_truncate(&cursor->joined, 0);
    while (cursor->next == cursor->window.count && !is_at_end(cursor))
        if (!join(cursor, rows) || !load_next(stream, cursor) || !take(stream, cursor, key, false, rows))
            return false;
    if (cursor->joined.count && !join(cursor, rows))
        return false;
    *rows = cursor->joined.count ? cursor->joined : *rows;
    return task + 1 < stream->profile->tasks.count || cursor->next == cursor->window.count ||
           has_no_task(stream, cursor);
}

struct table stream_get(struct stream *stream, enum table_id id, row_id task)
{
    struct cursor *cursor = &stream->cursors[id];
    struct table rows;
    if (!cursor->is_open) {
        cursor->is_open = true;
        table_init(&cursor->window, schema[id].row_size, 0);
        table_init(&cursor->joined, schema[id].row_size, 0);
        if (!stored_open(&cursor->stored, stream->file, stream->file_bytes, id))
            error_set(&stream->problem, "%s cannot be read", schema[id].path);
    }
    return !*stream->problem.text && get(stream, cursor, task, &rows) ? rows
                                                                      : (struct table){.row_size = schema[id].row_size};
}
