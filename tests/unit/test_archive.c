#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hdf5schema/archive.h"
#include "hdf5schema/breakdown.h"
#include "tests/unit/unit.h"

#define STEPS 2
#define NODES 3
#define CHECKPOINTS 3

static struct error error;

/* Destroys the second. */
static struct profile *merged(struct profile *into, struct profile *from)
{
    assert_true(profile_merge(into, from, &error));
    profile_destroy(from);
    return into;
}

static struct profile *whole_job(void)
{
    struct profile *job = profile_create();
    for (int i = 0; i < STEPS * NODES; i++)
        merged(job, example_shard(i / NODES, i % NODES, CHECKPOINTS));
    return job;
}

static void assert_same_contents(const struct profile *a, const struct profile *b)
{
    char *first = describe_profile(a), *second = describe_profile(b);
    assert_true(strcmp(first, second) == 0);
    free(first);
    free(second);
}

static void an_archive_reads_back_as_it_was_written(void **state)
{
    struct profile *job = whole_job();
    /* Enough for several batches, and one text that makes its column wide. */
    for (int i = 0; i < 3000; i++) {
        char name[PROFILE_TEXT_SIZE];
        snprintf(name, sizeof name, "%0*d", i == 5 ? PROFILE_TEXT_SIZE - 1 : 1, i);
        table_append(&job->files, &(struct file_row){profile_intern(job, name)});
    }
    assert_true(archive_write(job, scratch_path("job.h5"), ARCHIVE_NEW, &error));
    struct profile *back = archive_read(scratch_path("job.h5"), ARCHIVE_ALL, &error);
    assert_non_null(back);
    assert_same_contents(job, back);
    assert_int_equal(job_summary_at(back, 0)->ranks, 2 * NODES);
    assert_int_equal(event_summary_at(back, 0)->samples, STEPS * NODES * 2 * 100 * CHECKPOINTS);
    assert_string_equal(profile_text(back, job_at(back, 0)->state), "complete");

    struct stat status;
    assert_int_equal(stat(scratch_path("job.h5"), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_false(archive_write(job, scratch_path("job.h5"), ARCHIVE_NEW, &error));
    assert_int_equal(errno, EEXIST);
    profile_destroy(job);
    profile_destroy(back);
}

static void order_grouping_repeats_and_old_checkpoints_do_not_change_a_merge(void **state)
{
    struct profile *expected = whole_job();
    for (int round = 0; round < 10; round++) {
        struct profile *parts[STEPS * NODES + 10];
        size_t count = LENGTH(parts);
        for (int i = 0; i < (int)count; i++)
            parts[i] = i < STEPS * NODES ? example_shard(i / NODES, i % NODES, CHECKPOINTS)
                                         : example_shard((int)random_below(STEPS), (int)random_below(NODES),
                                                         1 + (int)random_below(CHECKPOINTS));
        while (count > 1) {
            size_t taken = random_below(count);
            struct profile *part = parts[taken];
            parts[taken] = parts[--count];
            merged(parts[random_below(count)], part);
        }
        assert_same_contents(parts[0], expected);
        profile_destroy(parts[0]);
    }
    profile_destroy(expected);
}

static void a_damaged_archive_is_refused_or_read_right(void **state)
{
    struct profile *job = merged(example_shard(0, 0, 1), example_shard(0, 1, 1));
    assert_true(archive_write(job, scratch_path("sound.h5"), ARCHIVE_JOB, &error));
    static unsigned char bytes[1 << 17];
    FILE *file = scratch_open("sound.h5", "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    int refused = 0;
    for (int turn = 0; turn < 400; turn++) {
        bool is_cut = turn % 4 == 0;
        size_t place = random_below(size);
        unsigned char flip = is_cut ? 0 : (unsigned char)(1 + random_below(255));
        bytes[place] ^= flip;
        file = scratch_open("damaged.h5", "wb");
        fwrite(bytes, 1, is_cut ? place : size, file);
        fclose(file);
        bytes[place] ^= flip;
        struct profile *back = archive_read(scratch_path("damaged.h5"), ARCHIVE_ALL, &error);
        if (back)
            assert_same_contents(back, job);
        else
            assert_contains(error.text, "damaged.h5");
        assert_false(is_cut && back);
        refused += !back;
        profile_destroy(back);
    }
    assert_true(refused > 200);
    profile_destroy(job);
}

static void assert_refused(struct profile *shard, const char *message)
{
    assert_true(archive_write(shard, scratch_path("wrong.h5"), ARCHIVE_SHARD, &error));
    assert_null(archive_read(scratch_path("wrong.h5"), ARCHIVE_ALL, &error));
    assert_contains(error.text, message);
    profile_destroy(shard);
}

static void wrong_references_are_refused(void **state)
{
    struct profile *shard = example_shard(0, 0, 1);
    stack_at(shard, 3)->parent = 3;
    assert_refused(shard, "row 3 of /stacks has a wrong parent");
    shard = example_shard(0, 0, 1);
    location_at(shard, 0)->function = NO_ROW;
    assert_refused(shard, "/locations has a wrong function");
    shard = example_shard(0, 0, 1);
    sample_at(shard, 0)->stack = shard->stacks.count;
    assert_refused(shard, "/samples has a wrong stack");
    shard = example_shard(0, 0, 1);
    sample_at(shard, 0)->rank = 99;
    assert_refused(shard, "rank 99 in /samples");
}

/* Two ranks, each with 1 s of samples. */
static struct breakdown break_down(struct profile *shard, unsigned keys)
{
    struct breakdown breakdown;
    profile_sort(shard);
    assert_true(
        breakdown_compute(&breakdown, shard, event_at(shard, 0)->name, (struct grouping){.keys = keys}, &error));
    return breakdown;
}

static void kernel_and_unsampled_time_make_up_the_true_total(void **state)
{
    struct profile *shard = example_shard(0, 0, 1);
    *task_at(shard, 0) = (struct task_row){.rank = 1, .cpu_ns = 4 * SECOND, .system_ns = 2 * SECOND};
    struct breakdown breakdown = break_down(shard, BY_FUNCTION);
    const struct group *largest = table_row(&breakdown.groups, 0);
    assert_float_equal(breakdown.total, 5, 1e-4);
    assert_float_equal(breakdown.unsampled, 1, 1e-4);
    assert_string_equal(profile_text(shard, largest->key.function), KERNEL_NAME);
    assert_float_equal(largest->most, 2, 1e-4);
    assert_int_equal(largest->most_rank, 1);
    table_clear(&breakdown.groups);
    profile_destroy(shard);
}

static void cycles_become_the_user_time_that_they_stand_for(void **state)
{
    struct profile *shard = example_shard(0, 0, 1);
    event_at(shard, 0)->unit = profile_intern(shard, UNIT_CYCLES);
    /* Each rank: 10 s, of which 2 in the kernel; the counter ran for 5 s, and the samples hold half of its count. */
    for (row_id id = 0; id < 2; id++) {
        task_at(shard, id)->cpu_ns = 10 * SECOND;
        task_at(shard, id)->system_ns = 2 * SECOND;
        counter_at(shard, id)->cpu_ns = counter_at(shard, id)->running_ns = 5 * SECOND;
        counter_at(shard, id)->count = 2000000000;
    }
    struct breakdown breakdown = break_down(shard, BY_RANK);
    assert_float_equal(breakdown.total, 20, 1e-4);
    assert_float_equal(breakdown.kernel, 4, 1e-4);
    assert_float_equal(breakdown.unsampled, 12, 1e-4);
    table_clear(&breakdown.groups);
    profile_destroy(shard);
}

UNIT_GROUP("archive", cmocka_unit_test(an_archive_reads_back_as_it_was_written),
           cmocka_unit_test(order_grouping_repeats_and_old_checkpoints_do_not_change_a_merge),
           cmocka_unit_test(a_damaged_archive_is_refused_or_read_right), cmocka_unit_test(wrong_references_are_refused),
           cmocka_unit_test(kernel_and_unsampled_time_make_up_the_true_total),
           cmocka_unit_test(cycles_become_the_user_time_that_they_stand_for))
