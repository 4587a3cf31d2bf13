#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/basics.h"
#include "common/text.h"
#include "hdf5schema/archive.h"
#include "hdf5schema/record.h"
#include "hdf5schema/summary.h"

/* Below this, the filters' own metadata takes more than they save. */
#define COMPRESS_FROM_BYTES 256
#define DEFLATE_LEVEL 4
/* Up to this many links or attributes stay in their object's header, which saves a heap and a tree. */
#define COMPACT_ENTRIES 32

struct writer {
    const struct profile *profile;
    hid_t file;
    hid_t make_groups; /* link creation properties */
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

static hid_t dataset_properties(void)
{
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(properties, false);
    H5Pset_dset_no_attrs_hint(properties, true);
    return properties;
}

/* Closes the properties. */
static hid_t create_dataset(const struct writer *writer, const char *path, hid_t type, hsize_t rows, hid_t properties)
{
    hid_t space = H5Screate_simple(1, &rows, NULL);
    hid_t dataset = H5Dcreate2(writer->file, path, type, space, writer->make_groups, properties, H5P_DEFAULT);
    hdf5_close(space);
    hdf5_close(properties);
    return dataset;
}

static hid_t table_properties(const struct record_layout *layout, size_t rows)
{
    hid_t properties = dataset_properties();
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

static bool write_rows(const struct writer *writer, const struct record_layout *layout, const struct table *table,
                       hid_t dataset, hid_t type)
{
    size_t rows = (size_t)table->count, batch = MIN(record_batch(layout), rows);
    char *records = malloc(batch * layout->size + 1);
    bool written = records;
    for (size_t first = 0; written && first < rows; first += batch) {
        hsize_t count = MIN(batch, rows - first);
        for (size_t i = 0; layout->has_text && i < count; i++)
            record_pack(layout, writer->profile, table_row(table, (row_id)(first + i)), records + i * layout->size);
        hid_t from = H5Screate_simple(1, &count, NULL), to = record_selection(dataset, first, count);
        written = H5Dwrite(dataset, type, from, to, H5P_DEFAULT,
                           layout->has_text ? records : table_row(table, (row_id)first)) >= 0;
        hdf5_close(from);
        hdf5_close(to);
    }
    free(records);
    return written;
}

static bool write_rank_view(const struct writer *writer, enum table_id id, hid_t dataset, hid_t type, int32_t rank)
{
    struct span span = profile_rank_rows(&writer->profile->tables[id], rank, NO_ROW);
    hsize_t count = (hsize_t)(span.end - span.begin);
    hid_t properties = dataset_properties();
    bool mapped = true;
    if (count) {
        hid_t view = H5Screate_simple(1, &count, NULL), source = record_selection(dataset, (hsize_t)span.begin, count);
        /* "." is this file, under whatever name it has when it is read. */
        mapped = H5Pset_virtual(properties, view, ".", schema[id].path, source) >= 0;
        hdf5_close(view);
        hdf5_close(source);
    }
    char path[64];
    snprintf(path, sizeof path, "/ranks/%d%s", rank, schema[id].path);
    hid_t created = create_dataset(writer, path, type, count, properties);
    return hdf5_close(created) && created >= 0 && mapped;
}

static bool write_rank_views(const struct writer *writer, enum table_id id, hid_t dataset, hid_t type)
{
    const struct profile *profile = writer->profile;
    for (row_id task = 0; task < profile->tasks.count; task++) {
        int32_t rank = task_at(profile, task)->rank;
        bool is_new = task == 0 || rank != task_at(profile, task - 1)->rank;
        if (is_new && !write_rank_view(writer, id, dataset, type, rank))
            return false;
    }
    return true;
}

static bool write_table(const struct writer *writer, enum table_id id, bool with_views)
{
    const struct table *table = &writer->profile->tables[id];
    struct record_layout layout;
    fit_layout(&layout, writer->profile, id);
    if (schema[id].traits & ATTRIBUTES)
        return write_attributes(writer, &layout, table);

    size_t rows = (size_t)table->count;
    hid_t type = record_type(&layout);
    hid_t dataset = create_dataset(writer, schema[id].path, type, rows, table_properties(&layout, rows));
    bool written = dataset >= 0 && write_rows(writer, &layout, table, dataset, type);
    if (written && with_views && schema[id].traits & RANK_VIEWS)
        written = write_rank_views(writer, id, dataset, type);
    hdf5_close(type);
    return hdf5_close(dataset) && written;
}

/* The file is built in memory and reaches the file system in one write, when it is closed. */
static hid_t create_file(const char *path)
{
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_obj_track_times(creation, false);
    H5Pset_link_phase_change(creation, COMPACT_ENTRIES, COMPACT_ENTRIES);
    H5Pset_attr_phase_change(creation, COMPACT_ENTRIES, COMPACT_ENTRIES);
    H5Pset_fapl_core(access, (size_t)64 * 1024, true);
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
    hdf5_close(creation);
    hdf5_close(access);
    return file;
}

static bool write_file(const struct profile *profile, const char *path, bool is_shard)
{
    hdf5_prepare();
    struct writer writer = {.profile = profile, .file = create_file(path), .make_groups = H5Pcreate(H5P_LINK_CREATE)};
    H5Pset_create_intermediate_group(writer.make_groups, true);
    bool written = writer.file >= 0 && write_signature(writer.file);
    for (int id = 0; written && id < TABLE_COUNT; id++)
        written = (is_shard && schema[id].traits & DERIVED) || write_table(&writer, id, !is_shard);
    hdf5_close(writer.make_groups);
    return hdf5_close(writer.file) && written;
}

/* link is the one way to refuse a taken name that NFS and Lustre both have. */
static bool rename_to_free_name(const char *from, const char *to)
{
    if (link(from, to) == 0)
        return unlink(from), true;
    return errno != EEXIST && renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0;
}

bool archive_write(struct profile *profile, const char *path, enum archive_kind kind, struct error *error)
{
    profile_sort(profile);
    if (!profile_is_whole(profile, error) || (kind != ARCHIVE_SHARD && !summary_compute(profile, error)))
        return false;

    char unfinished[PATH_MAX + 32];
    snprintf(unfinished, sizeof unfinished, "%s.XXXXXX" ARCHIVE_UNFINISHED, path);
    int descriptor = mkostemps(unfinished, strlen(ARCHIVE_UNFINISHED), O_CLOEXEC);
    if (descriptor < 0)
        return fail(error, "cannot write %s: %m", path);

    errno = 0;
    /* Shards are deleted once the archive holds them, so the archive must outlast a crash of the machine. */
    bool written = write_file(profile, unfinished, kind == ARCHIVE_SHARD) &&
                   (kind == ARCHIVE_SHARD || fdatasync(descriptor) == 0) &&
                   (kind == ARCHIVE_NEW ? rename_to_free_name(unfinished, path) : rename(unfinished, path) == 0);
    int cause = errno;
    close(descriptor);
    if (written)
        return true;
    unlink(unfinished);
    errno = cause;
    return fail(error, "cannot write %s: %s", path, cause ? strerror(cause) : "HDF5 failed");
}
