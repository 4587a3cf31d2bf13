#include "hdf5schema/profile.h"

#include <stdlib.h>

#include "common/basics.h"
#include "common/text.h"

struct profile *profile_create(void)
{
    struct profile *profile = malloc(sizeof *profile);
    if (!profile)
        return NULL;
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
    return !failed || fail_memory(error);
}

/* The keys of RANKED tables are all 32-bit numbers. */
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
        if (schema[id].traits & RANKED)
            table_sort(&profile->tables[id], compare_keys, &profile->tables[id]);
}

static row_id first_row_from(const struct table *table, int32_t rank, row_id step)
{
    row_id low = 0, high = table->count;
    while (low < high) {
        row_id middle = low + (high - low) / 2;
        const struct ranked_row *row = table_row(table, middle);
        if (row->rank < rank || (row->rank == rank && row->step < step))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct span profile_rank_rows(const struct table *table, int32_t rank, row_id step)
{
    return (struct span){first_row_from(table, rank, step),
                         first_row_from(table, rank, step == NO_ROW ? INT32_MAX : step + 1)};
}
