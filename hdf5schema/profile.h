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

/* False if memory ran out while anything was added. */
bool profile_is_whole(const struct profile *profile, struct error *error);

/* Puts the RANKED tables in order. */
void profile_sort(struct profile *profile);

/* Rows [begin, end) of a table. */
struct span {
    row_id begin, end;
};

/* The rows of one rank in a sorted RANKED table: those of one step, or of all if the step is NO_ROW. */
struct span profile_rank_rows(const struct table *table, int32_t rank, row_id step);

/*
 * Adds the rows of one profile to another. A row that both hold counts once, in its later version, so merging is
 * repeatable, and a node's later checkpoint replaces its earlier one. The summary is left as it was.
 */
bool profile_merge(struct profile *into, const struct profile *from, struct error *error);
