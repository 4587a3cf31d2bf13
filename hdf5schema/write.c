#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/activity.h"
#include "common/basics.h"
#include "hdf5schema/archive.h"
#include "hdf5schema/rank_views.h"
#include "hdf5schema/record.h"

/* Below this, the filters' own metadata takes more than they save. */
#define COMPRESS_FROM_BYTES 256
#define DEFLATE_LEVEL 4
/* Up to this many links or attributes stay in their object's header, which saves a heap and a tree. */
#define COMPACT_ENTRIES 32
#define WRITE_BYTES ((size_t)1 << 20)
/* Up to about a few megabytes, a file is built in memory. */
#define SMALL_FILE_ROWS 1000000

struct writer {
    const struct profile *profile;
    hid_t file;
};

static void fit_layout(struct record_layout *layout, const struct profile *profile, enum table_id id)
{
    record_layout_init(layout, id);
    for (row_id row = 0; layout->has_text && row < profile->tables[id].count; row++) {
        const char *field = table_row(&profile->tables[id], row);
        for (size_t i = 0; i < schema[id].column_count; field += schema[id].columns[i++].size)
            if (schema[id].columns[i].type == COLUMN_TEXT)
                record_layout_widen(layout, i, strlen(profile_text(profile, *(const text_id *)field)));
    }
}

/* Closes the type. */
static bool write_attribute(hid_t file, const char *name, hid_t type, const void *value)
{
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool written = H5Awrite(attribute, type, value) >= 0;
    hdf5_close(type);
    hdf5_close(space);
    return hdf5_close(attribute) && written;
}

static bool write_signature(hid_t file)
{
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, sizeof ARCHIVE_FORMAT);
    return write_attribute(file, "format", text, ARCHIVE_FORMAT) &&
           write_attribute(file, "schema_version", H5Tcopy(H5T_NATIVE_INT32), &(int32_t){SCHEMA_VERSION});
}

static bool write_attributes(const struct writer *writer, const struct record_layout *layout, const struct table *table)
{
    char *record = table->count == 1 ? malloc(layout->size) : NULL;
    bool written = record;
    if (written)
        record_pack(layout, writer->profile, table_row(table, 0), record);
    for (size_t i = 0, offset = 0; written && i < layout->table->column_count; offset += layout->widths[i++])
        written = write_attribute(writer->file, layout->table->columns[i].name, record_column_type(layout, i),
                                  record + offset);
    free(record);
    return written;
}

static hid_t table_properties(const struct record_layout *layout, size_t rows)
{
    hid_t properties = record_dataset_properties();
    if (rows * layout->size < COMPRESS_FROM_BYTES) {
        /* Inside the object's header, whose checksum then covers the rows as deflate's does. */
        H5Pset_layout(properties, H5D_COMPACT);
        return properties;
    }
    H5Pset_chunk(properties, 1, &(hsize_t){MIN(rows, record_batch(layout))});
    /* Shuffling would tear apart the repeats between names. */
    if (!layout->has_text)
        H5Pset_shuffle(properties);
    H5Pset_deflate(properties, DEFLATE_LEVEL);
    return properties;
}

/* Gathers rows into whole chunks. */
struct outlet {
    const struct profile *profile;
    struct record_layout layout;
    hid_t dataset, type;
    char *records;
    hsize_t rows, written, held;
};

static bool flush(struct outlet *outlet)
{
    hid_t from = H5Screate_simple(1, &outlet->held, NULL),
          to = record_selection(outlet->dataset, outlet->written, outlet->held);
    bool written = H5Dwrite(outlet->dataset, outlet->type, from, to, H5P_DEFAULT, outlet->records) >= 0;
    hdf5_close(from);
    hdf5_close(to);
    outlet->written += outlet->held;
    outlet->held = 0;
    activity_note(outlet->layout.table->path, (int64_t)outlet->written, (int64_t)outlet->rows);
    return written;
}

static bool put_rows(struct outlet *outlet, const struct table *rows)
{
    const struct record_layout *layout = &outlet->layout;
    for (row_id next = 0; next < rows->count;) {
        size_t count =
            layout->has_text ? 1 : MIN((size_t)(rows->count - next), record_batch(layout) - (size_t)outlet->held);
        char *to = outlet->records + outlet->held * layout->size;
        if (layout->has_text)
            record_pack(layout, outlet->profile, table_row(rows, next), to);
        else
            memcpy(to, table_row(rows, next), count * layout->size);
        next += (row_id)count;
        outlet->held += count;
        if ((outlet->held == record_batch(layout) || outlet->written + outlet->held == outlet->rows) && !flush(outlet))
            return false;
    }
    return true;
}

static bool is_in_bulk(const struct profile *profile, enum table_id id)
{
    return profile->bulk && schema[id].traits & BULK;
}

static hsize_t count_rows(const struct profile *profile, enum table_id id)
{
    hsize_t rows = (hsize_t)profile->tables[id].count;
    for (row_id task = 0; is_in_bulk(profile, id) && task < profile->tasks.count; task++)
        rows += (hsize_t)profile_count_task_rows(profile, id, task_at(profile, task));
    return rows;
}

static bool write_rows(struct outlet *outlet, enum table_id id)
{
    const struct profile *profile = outlet->profile;
    outlet->records = malloc(MIN(record_batch(&outlet->layout), outlet->rows) * outlet->layout.size + 1);
    bool written = outlet->records && put_rows(outlet, &profile->tables[id]);
    for (row_id task = 0; written && is_in_bulk(profile, id) && task < profile->tasks.count; task++) {
        struct table rows = profile_task_rows(profile, id, task_at(profile, task));
        written = put_rows(outlet, &rows);
    }
    free(outlet->records);
    return written && outlet->written == outlet->rows;
}

static bool write_table(const struct writer *writer, enum table_id id)
{
    struct outlet outlet = {.profile = writer->profile, .rows = count_rows(writer->profile, id)};
    fit_layout(&outlet.layout, writer->profile, id);
    if (schema[id].traits & ATTRIBUTES)
        return write_attributes(writer, &outlet.layout, &writer->profile->tables[id]);

    outlet.type = record_type(&outlet.layout);
    outlet.dataset = record_create_dataset(writer->file, schema[id].path, outlet.type, outlet.rows,
                                           table_properties(&outlet.layout, outlet.rows));
    bool written = outlet.dataset >= 0 && write_rows(&outlet, id);
    hdf5_close(outlet.type);
    return hdf5_close(outlet.dataset) && written;
}

/* A small file reaches the file system in one write, when it is closed; a large one, in pieces of about WRITE_BYTES. */
static hid_t create_file(const struct profile *profile, int descriptor)
{
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_obj_track_times(creation, false);
    H5Pset_link_phase_change(creation, COMPACT_ENTRIES, COMPACT_ENTRIES);
    H5Pset_attr_phase_change(creation, COMPACT_ENTRIES, COMPACT_ENTRIES);
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    if (count_rows(profile, TABLE_samples) + count_rows(profile, TABLE_timeline) <= SMALL_FILE_ROWS) {
        H5Pset_fapl_core(access, (size_t)64 * 1024, true);
    } else {
        H5Pset_file_space_strategy(creation, H5F_FSPACE_STRATEGY_PAGE, false, 1);
        H5Pset_file_space_page_size(creation, WRITE_BYTES);
        H5Pset_page_buffer_size(access, 32 * WRITE_BYTES, 0, 0);
    }
    /* By its own name, HDF5 would make the file again if it had been removed. */
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    hdf5_close(creation);
    hdf5_close(access);
    return file;
}

static bool write_file(const struct profile *profile, int descriptor)
{
    hdf5_prepare();
    bool is_shard = !profile->job_summary.count;
    struct writer writer = {.profile = profile, .file = create_file(profile, descriptor)};
    bool written = writer.file >= 0 && write_signature(writer.file);
    for (int id = 0; written && id < TABLE_COUNT; id++)
        written = (is_shard && schema[id].traits & DERIVED) || write_table(&writer, id);
    written = written && (is_shard || rank_views_write(profile, writer.file));
    /* Shards are deleted once the archive holds them, so the archive must outlast a crash of the machine. */
    return hdf5_close(writer.file) && written && (is_shard || fdatasync(descriptor) == 0);
}

bool archive_write(const struct profile *profile, const char *path, struct error *error)
{
    if (!profile_is_whole(profile, error))
        return false;
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return fail(error, "%m");
    errno = 0;
    bool written = write_file(profile, descriptor);
    int cause = errno;
    close(descriptor);
    errno = cause;
    return profile_is_whole(profile, error) && (written || fail(error, "%s", cause ? strerror(cause) : "HDF5 failed"));
}
