/*
 * bare-hdf5 ARCHIVE COPY SHARD...: the floor for a merge, with none of psprofile's code. Prints the seconds that HDF5
 * alone takes to read every table of the shards, and to write the archive's tables and views again with the same
 * filters. Reading the archive, which stands in for all that a merge works out, is not timed.
 */
#include <fcntl.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/basics.h"

static hid_t copy, make_groups;
static int64_t spent;

struct dataset {
    hid_t id, type, space;
    char *rows;
    hsize_t count;
};

static void check(int64_t result)
{
    if (result < 0)
        exit(1);
}

static struct dataset read_all(hid_t group, const char *name)
{
    struct dataset set = {.id = H5Dopen2(group, name, H5P_DEFAULT)};
    set.type = H5Dget_type(set.id);
    set.space = H5Dget_space(set.id);
    set.count = (hsize_t)H5Sget_simple_extent_npoints(set.space);
    set.rows = malloc(set.count * H5Tget_size(set.type) + 1);
    check(H5Dread(set.id, set.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, set.rows));
    return set;
}

static void close_all(struct dataset *set)
{
    free(set->rows);
    H5Sclose(set->space);
    H5Tclose(set->type);
    H5Dclose(set->id);
}

static herr_t read_table(hid_t group, const char *name, const H5L_info_t *link, void *unused)
{
    struct dataset set = read_all(group, name);
    close_all(&set);
    return 0;
}

static int32_t rank_of(const struct dataset *set, size_t row_size, hsize_t row)
{
    return *(const int32_t *)(set->rows + row * row_size);
}

static void write_views(const struct dataset *set, const char *name)
{
    size_t row_size = H5Tget_size(set->type);
    for (hsize_t first = 0, count = 0; first < set->count; first += count) {
        for (count = 1;
             first + count < set->count && rank_of(set, row_size, first + count) == rank_of(set, row_size, first);)
            count++;
        char path[64];
        snprintf(path, sizeof path, "/ranks/%d/%s", rank_of(set, row_size, first), name);
        hid_t properties = H5Pcreate(H5P_DATASET_CREATE), view = H5Screate_simple(1, &count, NULL);
        H5Pset_obj_track_times(properties, false);
        H5Pset_dset_no_attrs_hint(properties, true);
        H5Sselect_hyperslab(set->space, H5S_SELECT_SET, &first, NULL, &count, NULL);
        H5Pset_virtual(properties, view, ".", name, set->space);
        check(H5Dclose(H5Dcreate2(copy, path, set->type, view, make_groups, properties, H5P_DEFAULT)));
        H5Sclose(view);
        H5Pclose(properties);
    }
}

static herr_t write_table(hid_t group, const char *name, const H5L_info_t *link, void *unused)
{
    if (strcmp(name, "ranks") == 0 || strcmp(name, "summary") == 0)
        return 0;
    struct dataset set = read_all(group, name);
    hid_t properties = H5Dget_create_plist(set.id);
    spent -= clock_now();
    hid_t written = H5Dcreate2(copy, name, set.type, set.space, H5P_DEFAULT, properties, H5P_DEFAULT);
    check(H5Dwrite(written, set.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, set.rows));
    H5Dclose(written);
    if (strcmp(name, "samples") == 0 || strcmp(name, "counters") == 0)
        write_views(&set, name);
    spent += clock_now();
    H5Pclose(properties);
    close_all(&set);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return fputs("usage: bare-hdf5 ARCHIVE COPY SHARD...\n", stderr), 2;
    spent -= clock_now();
    for (int i = 3; i < argc; i++) {
        hid_t shard = H5Fopen(argv[i], H5F_ACC_RDONLY, H5P_DEFAULT);
        check(H5Literate(shard, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_table, NULL));
        H5Fclose(shard);
    }
    spent += clock_now();
    hid_t archive = H5Fopen(argv[1], H5F_ACC_RDONLY, H5P_DEFAULT), access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    copy = H5Fcreate(argv[2], H5F_ACC_TRUNC, H5P_DEFAULT, access);
    make_groups = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(make_groups, true);
    check(H5Literate(archive, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, write_table, NULL));
    spent -= clock_now();
    check(H5Fclose(copy));
    check(fdatasync(open(argv[2], O_RDONLY | O_CLOEXEC)));
    spent += clock_now();
    printf("%.3f\n", (double)spent / SECOND);
    return 0;
}
