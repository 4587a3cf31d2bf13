#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/activity.h"
#include "common/basics.h"
#include "hdf5schema/archive.h"
#include "hdf5schema/record.h"

/* deflate shrinks by 1032 at best. A table that claims more rows than that allows is not what we wrote. */
#define BEST_COMPRESSION 1100

_Static_assert(sizeof(hid_t) == sizeof((struct archive){0}.file), "archive.h is free of HDF5's types");

/* A table that is open for reading. */
struct stored {
    struct record_layout layout;
    hid_t dataset, type;
    hsize_t rows;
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

static bool read_attributes(const struct archive *archive, struct record_layout *layout, struct table *table)
{
    const struct table_schema *described = layout->table;
    for (size_t i = 0; i < described->column_count; i++) {
        hid_t attribute = H5Aopen(archive->file, described->columns[i].name, H5P_DEFAULT);
        adopt_width(layout, i, H5Aget_type(attribute));
        hdf5_close(attribute);
    }
    char *record = malloc(layout->size);
    void *row = table_extend(table, 1);
    bool was_read = record && row;
    for (size_t i = 0, offset = 0; was_read && i < described->column_count; offset += layout->widths[i++])
        was_read =
            read_attribute(archive->file, described->columns[i].name, record_column_type(layout, i), record + offset);
    if (was_read)
        record_unpack(layout, archive->profile, record, row);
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

static bool open_table(struct stored *stored, const struct archive *archive, enum table_id id)
{
    *stored =
        (struct stored){.dataset = H5Dopen2(archive->file, schema[id].path, H5P_DEFAULT), .type = H5I_INVALID_HID};
    record_layout_init(&stored->layout, id);
    hid_t space = H5Dget_space(stored->dataset);
    bool is_open = H5Sget_simple_extent_ndims(space) == 1 &&
                   H5Sget_simple_extent_dims(space, &stored->rows, NULL) == 1 &&
                   adopt_columns(&stored->layout, stored->dataset) &&
                   stored->rows <= (hsize_t)archive->file_bytes * BEST_COMPRESSION / stored->layout.size &&
                   (stored->type = record_type(&stored->layout)) >= 0;
    hdf5_close(space);
    return is_open;
}

static void close_table(const struct stored *stored)
{
    hdf5_close(stored->type);
    hdf5_close(stored->dataset);
}

/* Appends the batch that starts at this row. */
static bool read_batch(const struct archive *archive, const struct stored *stored, hsize_t first, struct table *table)
{
    const struct record_layout *layout = &stored->layout;
    hsize_t count = MIN(record_batch(layout), stored->rows - first);
    char *rows = table_extend(table, count), *records = layout->has_text ? malloc(count * layout->size) : NULL;
    table->failed = table->failed || (layout->has_text && !records);
    hid_t to = H5Screate_simple(1, &count, NULL), from = record_selection(stored->dataset, first, count);
    bool was_read =
        !table->failed && H5Dread(stored->dataset, stored->type, to, from, H5P_DEFAULT, records ? records : rows) >= 0;
    for (size_t i = 0; was_read && records && i < count; i++)
        record_unpack(layout, archive->profile, records + i * layout->size, rows + i * table->row_size);
    hdf5_close(to);
    hdf5_close(from);
    free(records);
    return was_read;
}

static bool read_table(const struct archive *archive, enum table_id id)
{
    struct table *table = &archive->profile->tables[id];
    struct stored stored;
    if (schema[id].traits & ATTRIBUTES) {
        record_layout_init(&stored.layout, id);
        return read_attributes(archive, &stored.layout, table);
    }
    bool was_read = open_table(&stored, archive, id);
    while (was_read && (hsize_t)table->count < stored.rows)
        was_read = read_batch(archive, &stored, (hsize_t)table->count, table);
    close_table(&stored);
    return was_read;
}

/* Of the rows in memory, the first of which has this number in the file. */
static bool check_references(const struct profile *profile, enum table_id id, hsize_t first, struct error *error)
{
    const struct table *table = &profile->tables[id];
    struct references references = schema_references(id);
    for (const struct row_reference *to = references.list; to < references.list + references.count; to++) {
        row_id least = to->column->type == COLUMN_ROW_OR_NONE ? NO_ROW : 0;
        for (row_id row = 0; row < table->count; row++) {
            row_id value = ((const row_id *)table_row(table, row))[to->word];
            /* Only earlier rows of the same table, which rules out cycles. */
            row_id limit = to->column->target == id ? row : profile->tables[to->column->target].count;
            if (value < least || value >= limit)
                return fail(error, "row %llu of %s has a wrong %s, %d", (unsigned long long)first + (unsigned)row,
                            schema[id].path, to->column->name, value);
        }
    }
    return true;
}

/* A merge drops a shard with all its threads, and then no sample of another may need them. */
static bool check_threads(const struct profile *profile, struct error *error)
{
    for_each_row (const struct sample_row, sample, &profile->samples)
        if (process_at(profile, thread_at(profile, sample->thread)->process)->shard != sample->shard)
            return fail(error, "rank %d in /samples has a thread of another shard", sample->rank);
    return true;
}

static bool hand_over(struct profile *profile, enum table_id id, archive_row_taker *take, void *context,
                      struct error *error)
{
    const struct table *batch = &profile->tables[id];
    for (row_id first = 0, next = 0; first < batch->count; first = next) {
        const struct task_key *key = table_row(batch, first);
        while (next < batch->count && memcmp(table_row(batch, next), key, sizeof *key) == 0)
            next++;
        int32_t rank = key->rank;
        row_id task = table_find(&profile->tasks, key);
        struct table rows = {.rows = table_row(batch, first), .row_size = batch->row_size, .count = next - first};
        if (task == NO_ROW)
            return fail(error, "rank %d in %s has no row in /tasks", rank, schema[id].path);
        if (!take(context, id, task, &rows))
            return fail(error, "rank %d in %s is out of order", rank, schema[id].path);
    }
    return true;
}

static bool scan_table(const struct archive *archive, enum table_id id, archive_row_taker *take, void *context,
                       struct error *error)
{
    struct profile *profile = archive->profile;
    struct stored stored;
    bool was_read = open_table(&stored, archive, id) || fail(error, "%s cannot be read", schema[id].path);
    for (hsize_t first = 0; was_read && first < stored.rows; first += record_batch(&stored.layout)) {
        if (profile->job_summary.count)
            activity_note("reading the archive", (int64_t)first, (int64_t)stored.rows);
        was_read = (read_batch(archive, &stored, first, &profile->tables[id]) ||
                    fail(error, "%s cannot be read", schema[id].path)) &&
                   check_references(profile, id, first, error) && check_threads(profile, error) &&
                   hand_over(profile, id, take, context, error);
        table_truncate(&profile->tables[id], 0);
    }
    close_table(&stored);
    return was_read;
}

/* Memory that ran out is no damage. */
static bool conclude(const struct archive *archive, bool was_read, struct error *error)
{
    return profile_is_whole(archive->profile, error) &&
           (was_read || fail(error, "%s is damaged: %s", archive->path, error->text));
}

bool archive_scan(struct archive *archive, archive_row_taker *take, void *context, struct error *error)
{
    bool was_read = true;
    for (int id = 0; was_read && id < TABLE_COUNT; id++)
        was_read = !(schema[id].traits & BULK) || scan_table(archive, id, take, context, error);
    return conclude(archive, was_read, error);
}

static bool read_tables(const struct archive *archive, enum archive_part part, struct error *error)
{
    bool has_summary = H5Lexists(archive->file, "summary", H5P_DEFAULT) > 0;
    for (int id = 0; id < TABLE_COUNT; id++) {
        unsigned traits = schema[id].traits;
        if (traits & BULK || (part == ARCHIVE_BRIEF && !(traits & BRIEF)) || (traits & DERIVED && !has_summary))
            continue;
        if (!read_table(archive, id))
            return fail(error, "%s cannot be read", schema[id].path);
        if (!check_references(archive->profile, id, 0, error))
            return false;
    }
    return !has_summary || archive->profile->job_summary.count == 1 ||
           fail(error, "%s does not have one row", schema[TABLE_job_summary].path);
}

static bool check_signature(struct archive *archive, struct error *error)
{
    hid_t file = archive->file;
    const char *path = archive->path;
    char format[32] = "";
    int32_t version = 0;
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, sizeof format);
    archive->is_foreign = !read_attribute(file, "format", text, format) || strcmp(format, ARCHIVE_FORMAT) != 0 ||
                          !read_attribute(file, "schema_version", H5Tcopy(H5T_NATIVE_INT32), &version) || version < 1;
    if (archive->is_foreign)
        return fail(error, "%s is an HDF5 file, but not a psprofile archive", path);
    if (version > SCHEMA_VERSION)
        return fail(error, "%s has schema version %d, and this psprofile reads up to %d: upgrade psprofile", path,
                    version, SCHEMA_VERSION);
    return true;
}

static bool open_file(struct archive *archive, struct error *error)
{
    const char *path = archive->path;
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return fail(error, "cannot read %s: %m", path);
    /* By name, this may already be a later checkpoint or merge. */
    hsize_t size = 0;
    if (S_ISREG(status.st_mode) && (archive->file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT)) >= 0 &&
        H5Fget_filesize(archive->file, &size) >= 0) {
        archive->file_bytes = (int64_t)size;
        return check_signature(archive, error);
    }
    archive->is_foreign = !S_ISREG(status.st_mode) || H5Fis_hdf5(path) <= 0;
    return !archive->is_foreign ? fail(error, "%s is cut short or damaged; if it is a copy, copy it again", path)
                                : fail(error, "%s is not a psprofile archive: it is not an HDF5 file", path);
}

bool archive_open(struct archive *archive, const char *path, enum archive_part part, struct error *error)
{
    hdf5_prepare();
    *archive = (struct archive){.profile = profile_create(), .path = path, .file = H5I_INVALID_HID};
    if (!archive->profile)
        return fail_memory(error);
    return open_file(archive, error) && conclude(archive, read_tables(archive, part, error), error);
}

void archive_close(struct archive *archive)
{
    hdf5_close(archive->file);
    profile_destroy(archive->profile);
    *archive = (struct archive){.file = H5I_INVALID_HID};
}

struct profile *archive_read_brief(const char *path, struct error *error)
{
    struct archive archive;
    struct profile *brief = archive_open(&archive, path, ARCHIVE_BRIEF, error) ? archive.profile : NULL;
    if (brief)
        archive.profile = NULL;
    archive_close(&archive);
    return brief;
}
