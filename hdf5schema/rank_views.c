#include "hdf5schema/rank_views.h"

#include <stdio.h>

#include "common/activity.h"

struct source {
    hid_t dataset, type;
    hsize_t first, count; /* the current rank's rows */
};

static bool write_view(hid_t file, int32_t rank, enum table_id id, const struct source *source)
{
    hid_t properties = record_dataset_properties();
    bool mapped = true;
    if (source->count) {
        hid_t view = H5Screate_simple(1, &source->count, NULL),
              rows = record_selection(source->dataset, source->first, source->count);
        /* "." is this file, under whatever name it has when it is read. */
        mapped = H5Pset_virtual(properties, view, ".", schema[id].path, rows) >= 0;
        hdf5_close(view);
        hdf5_close(rows);
    }
    char path[64];
    snprintf(path, sizeof path, "/ranks/%d%s", rank, schema[id].path);
    hid_t created = record_create_dataset(file, path, source->type, source->count, properties);
    return hdf5_close(created) && created >= 0 && mapped;
}

static bool write_all(const struct profile *profile, hid_t file, struct source *sources)
{
    for (row_id number = 0; number < profile->tasks.count; number++) {
        const struct task_row *task = task_at(profile, number);
        bool is_last = number + 1 == profile->tasks.count || task[1].rank != task->rank;
        activity_note("/ranks", number, profile->tasks.count);
        for (int id = 0; id < TABLE_COUNT; id++) {
            struct source *source = &sources[id];
            if (!(schema[id].traits & RANK_VIEWS))
                continue;
            source->count += (hsize_t)profile_count_task_rows(profile, id, task);
            if (!is_last)
                continue;
            if (task->rank != LAUNCHER_RANK && !write_view(file, task->rank, id, source))
                return false;
            source->first += source->count;
            source->count = 0;
        }
    }
    return true;
}

bool rank_views_write(const struct profile *profile, hid_t file)
{
    struct source sources[TABLE_COUNT];
    for (int id = 0; id < TABLE_COUNT; id++) {
        hid_t dataset = schema[id].traits & RANK_VIEWS ? H5Dopen2(file, schema[id].path, H5P_DEFAULT) : H5I_INVALID_HID;
        sources[id] = (struct source){.dataset = dataset, .type = dataset < 0 ? dataset : H5Dget_type(dataset)};
    }
    bool written = write_all(profile, file, sources);
    for (int id = 0; id < TABLE_COUNT; id++) {
        hdf5_close(sources[id].type);
        hdf5_close(sources[id].dataset);
    }
    return written;
}
