/* The tables of a shard or an archive, in memory. The collector fills one, and every command reads one. */
#pragma once

#include "common/error.h"
#include "hdf5schema/schema.h"

/* The most bytes of any text, its terminator included. */
#define PROFILE_TEXT_SIZE 4096

#define DECLARE_TABLE(name, row, path, columns, traits) struct table name;

struct profile {
    struct text_pool texts;
    union {
        struct {
            PROFILE_TABLES(DECLARE_TABLE)
        };
        struct table tables[TABLE_COUNT];
    };
    struct bulk *bulk;     /* once merged: holds the rows of the BULK tables, which then stay empty */
    struct stream *stream; /* or those rows are still in the file */
};

/* NULL when out of memory. */
struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* module_at(profile, id), stack_at(profile, id) and so on. A pointer is valid until its table grows. */
#define DECLARE_ACCESSOR(name, row, path, columns, traits)                             \
    static inline struct row##_row *row##_at(const struct profile *profile, row_id id) \
    {                                                                                  \
        return (struct row##_row *)profile->name.rows + id;                            \
    }
PROFILE_TABLES(DECLARE_ACCESSOR)

/* Stores text, made valid UTF-8. */
text_id profile_intern(struct profile *profile, const char *text);

static inline const char *profile_text(const struct profile *profile, text_id id)
{
    return text_pool_get(&profile->texts, id);
}

/* False if memory ran out while anything was added, or BULK rows could not be read or kept. */
bool profile_is_whole(const struct profile *profile, struct error *error);

/* Puts the tasks and the BULK tables in order. A merged profile is in order. */
void profile_sort(struct profile *profile);

/* Rows [begin, end) of a table. */
struct span {
    row_id begin, end;
};

/* The rows of one task, in a sorted table whose rows start with a task's key. */
struct span profile_task_span(const struct table *table, struct task_key task);

/* A task's rows of a BULK table, to be read only, and valid until the next call for that table. The profile is sorted.
 */
struct table profile_task_rows(const struct profile *profile, enum table_id id, const struct task_row *task);
row_id profile_count_task_rows(const struct profile *profile, enum table_id id, const struct task_row *task);

/* Orders two rows by their columns in turn, texts by their bytes. With `is_ordered` false, the order of the rows that
 * they refer to means nothing yet, so a reference counts only as there or not. */
int profile_compare_rows(const struct profile *profile, enum table_id id, const void *a, const void *b,
                         bool is_ordered);

/* For table_sort, of rows that start with a task's key. */
int task_key_compare(const void *a, const void *b, void *unused);

/* Whether it is in nanoseconds or cycles, which reports both show as seconds. */
bool profile_event_is_time(const struct profile *profile, const struct event_row *event);
