#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/basics.h"
#include "hdf5schema/archive.h"
#include "hdf5schema/record.h"

/* deflate shrinks by 1032 at best. A table that claims more rows than that allows is not what we wrote. */
#define BEST_COMPRESSION 1100

struct reader {
    struct profile *profile;
    hid_t file;
    hsize_t file_size;
};

/* Closes the type. */
static bool read_attribute(hid_t file, const char *name, hid_t type, void *value)
{
    hid_t attribute = H5Aopen(file, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    bool was_read = H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
    hdf5_close(space);
    hdf5_close(attribute);
    hdf5_close(type);
    return was_read;
}

/* Closes the type. */
static void adopt_width(struct record_layout *layout, size_t column, hid_t stored_type)
{
    if (layout->table->columns[column].type == COLUMN_TEXT)
        record_layout_widen(layout, column, H5Tget_size(stored_type));
    hdf5_close(stored_type);
}

static bool read_attributes(const struct reader *reader, struct record_layout *layout, struct table *table)
{
    const struct table_schema *described = layout->table;
    for (size_t i = 0; i < described->column_count; i++) {
        hid_t attribute = H5Aopen(reader->file, described->columns[i].name, H5P_DEFAULT);
        adopt_width(layout, i, H5Aget_type(attribute));
        hdf5_close(attribute);
    }
    char *record = malloc(layout->size);
    void *row = table_extend(table, 1);
    bool was_read = record && row;
    for (size_t i = 0, offset = 0; was_read && i < described->column_count; offset += layout->widths[i++])
        was_read =
            read_attribute(reader->file, described->columns[i].name, record_column_type(layout, i), record + offset);
    if (was_read)
        record_unpack(layout, reader->profile, record, row);
    free(record);
    return was_read;
}

/* False if a column is missing. HDF5 matches the columns by name, and passes over those that we do not know. */
static bool adopt_columns(struct record_layout *layout, hid_t dataset)
{
    hid_t stored = H5Dget_type(dataset);
    int member = 0;
    for (size_t i = 0; member >= 0 && i < layout->table->column_count; i++)
        if ((member = H5Tget_member_index(stored, layout->table->columns[i].name)) >= 0)
            adopt_width(layout, i, H5Tget_member_type(stored, (unsigned)member));
    hdf5_close(stored);
    return member >= 0;
}

static bool read_rows(const struct reader *reader, const struct record_layout *layout, struct table *table,
                      hid_t dataset, size_t rows)
{
    size_t batch = MIN(record_batch(layout), rows);
    char *records = malloc(batch * layout->size + 1);
    hid_t type = record_type(layout);
    bool was_read = records && table_extend(table, rows);
    for (size_t first = 0; was_read && first < rows; first += batch) {
        hsize_t count = MIN(batch, rows - first);
        hid_t to = H5Screate_simple(1, &count, NULL), from = record_selection(dataset, first, count);
        was_read = H5Dread(dataset, type, to, from, H5P_DEFAULT,
                           layout->has_text ? records : table_row(table, (row_id)first)) >= 0;
        for (size_t i = 0; was_read && layout->has_text && i < count; i++)
            record_unpack(layout, reader->profile, records + i * layout->size, table_row(table, (row_id)(first + i)));
        hdf5_close(to);
        hdf5_close(from);
    }
    hdf5_close(type);
    free(records);
    return was_read;
}

static bool read_table(const struct reader *reader, enum table_id id)
{
    struct table *table = &reader->profile->tables[id];
    struct record_layout layout;
    record_layout_init(&layout, id);
    if (schema[id].traits & ATTRIBUTES)
        return read_attributes(reader, &layout, table);

    hid_t dataset = H5Dopen2(reader->file, schema[id].path, H5P_DEFAULT), space = H5Dget_space(dataset);
    hsize_t rows = 0;
    bool was_read = H5Sget_simple_extent_ndims(space) == 1 && H5Sget_simple_extent_dims(space, &rows, NULL) == 1 &&
                    adopt_columns(&layout, dataset) && rows <= reader->file_size * BEST_COMPRESSION / layout.size &&
                    read_rows(reader, &layout, table, dataset, rows);
    hdf5_close(space);
    hdf5_close(dataset);
    return was_read;
}

static bool check_references(const struct profile *profile, enum table_id id, struct error *error)
{
    const struct table *table = &profile->tables[id];
    for (size_t i = 0, offset = 0; i < schema[id].column_count; offset += schema[id].columns[i++].size) {
        const struct column *column = &schema[id].columns[i];
        row_id least = column->type == COLUMN_ROW_OR_NONE ? NO_ROW : 0;
        for (row_id row = 0; column->target != TABLE_none && row < table->count; row++) {
            row_id value = *(const row_id *)((const char *)table_row(table, row) + offset);
            /* Only earlier rows of the same table, which rules out cycles. */
            row_id limit = column->target == id ? row : profile->tables[column->target].count;
            if (value < least || value >= limit)
                return fail(error, "row %d of %s has a wrong %s, %d", row, schema[id].path, column->name, value);
        }
    }
    return true;
}

/* Views go through the tasks, and would pass over rows that have none. */
static bool check_tasks(const struct profile *profile, enum table_id id, struct error *error)
{
    const struct table *table = &profile->tables[id];
    for (row_id next = 0; next < table->count;) {
        const struct ranked_row *row = table_row(table, next);
        struct span task = profile_rank_rows(&profile->tasks, row->rank, row->step);
        if (task.end - task.begin != 1)
            return fail(error, "rank %d in %s does not match one row of /tasks", row->rank, schema[id].path);
        next = profile_rank_rows(table, row->rank, row->step).end;
    }
    return true;
}

static bool read_tables(const struct reader *reader, enum archive_part part, struct error *error)
{
    bool has_summary = H5Lexists(reader->file, "summary", H5P_DEFAULT) > 0;
    for (int id = 0; id < TABLE_COUNT; id++) {
        if (has_summary ? part == ARCHIVE_BRIEF && !(schema[id].traits & BRIEF) : schema[id].traits & DERIVED)
            continue;
        if (!read_table(reader, id))
            return fail(error, "%s cannot be read", schema[id].path);
        if (!check_references(reader->profile, id, error))
            return false;
    }
    if (has_summary && reader->profile->job_summary.count != 1)
        return fail(error, "%s does not have one row", schema[TABLE_job_summary].path);
    profile_sort(reader->profile);
    for (int id = 0; id < TABLE_COUNT; id++)
        if (schema[id].traits & RANKED && !check_tasks(reader->profile, id, error))
            return false;
    return true;
}

static bool check_signature(hid_t file, const char *path, struct error *error)
{
    char format[32] = "";
    int32_t version = 0;
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, sizeof format);
    if (!read_attribute(file, "format", text, format) || strcmp(format, ARCHIVE_FORMAT) != 0 ||
        !read_attribute(file, "schema_version", H5Tcopy(H5T_NATIVE_INT32), &version) || version < 1)
        return fail(error, "%s is an HDF5 file, but not a psprofile archive", path);
    if (version > SCHEMA_VERSION)
        return fail(error, "%s has schema version %d, and this psprofile reads up to %d: upgrade psprofile", path,
                    version, SCHEMA_VERSION);
    return true;
}

static bool open_file(struct reader *reader, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return fail(error, "cannot read %s: %m", path);
    if (!S_ISREG(status.st_mode) || H5Fis_hdf5(path) <= 0)
        return fail(error, "%s is not a psprofile archive: it is not an HDF5 file", path);
    reader->file_size = (hsize_t)status.st_size;
    reader->file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (reader->file < 0)
        return fail(error, "%s is cut short or damaged; if it is a copy, copy it again", path);
    return check_signature(reader->file, path, error);
}

struct profile *archive_read(const char *path, enum archive_part part, struct error *error)
{
    hdf5_prepare();
    struct reader reader = {.profile = profile_create(), .file = H5I_INVALID_HID};
    bool was_read = reader.profile ? open_file(&reader, path, error) : fail_memory(error);
    if (was_read) {
        was_read = read_tables(&reader, part, error) || fail(error, "%s is damaged: %s", path, error->text);
        was_read = profile_is_whole(reader.profile, error) && was_read;
    }
    hdf5_close(reader.file);
    if (was_read)
        return reader.profile;
    profile_destroy(reader.profile);
    return NULL;
}
