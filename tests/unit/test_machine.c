#include <stdlib.h>
#include <string.h>

#include "runtime/topology/topology.h"
#include "runtime/usage/timeline.h"
#include "tests/unit/unit.h"

static struct cpu_mask mask(const char *list)
{
    struct cpu_mask parsed;
    assert_true(cpu_mask_parse(&parsed, list));
    return parsed;
}

static void cpu_lists_read_back_as_written(void **state)
{
    char text[4096];
    for (int turn = 0; turn < 500; turn++) {
        struct cpu_mask cpus = {0};
        for (uint64_t count = 1 + random_below(200); count--;)
            cpu_mask_add(&cpus, (int)(turn % 2 ? random_below(150) : CPU_MASK_BITS - 1 - random_below(150)));
        struct cpu_mask back = mask(cpu_mask_format(&cpus, text, sizeof text));
        assert_memory_equal(&back, &cpus, sizeof cpus);
    }
    struct cpu_mask cpus = mask("8, 0-2,3,63-64\n");
    assert_string_equal(cpu_mask_format(&cpus, text, sizeof text), "0-3,8,63-64");
    const char *const wrong[] = {"", "1,", "-1", "3-1", "1-", "8192", "1;2", "a"};
    for (size_t i = 0; i < LENGTH(wrong); i++)
        assert_false(cpu_mask_parse(&cpus, wrong[i]));
}

static struct topology *synthetic(const char *description)
{
    setenv("HWLOC_SYNTHETIC", description, 1);
    struct topology *topology = topology_load();
    unsetenv("HWLOC_SYNTHETIC");
    assert_non_null(topology);
    return topology;
}

/* Each core's second thread is numbered after all the first ones, as on most x86 machines. */
#define TWO_SOCKETS "package:2 [numa(memory=64GiB)] l3:1(size=32MiB) core:2 pu:2(indexes=0,4,1,5,2,6,3,7)"

static void nodes_that_are_alike_share_a_kind(void **state)
{
    const char *const machines[] = {TWO_SOCKETS, "package:1 core:4 pu:2", TWO_SOCKETS};
    struct profile *profile = profile_create();
    for (size_t i = 0; i < LENGTH(machines); i++) {
        struct topology *topology = synthetic(machines[i]);
        assert_int_equal(topology_describe(topology, profile), i % 2);
        topology_destroy(topology);
    }
    const struct node_kind_row *kind = node_kind_at(profile, 0);
    assert_true(kind->packages == 2 && kind->numa_nodes == 2 && kind->cores == 4 && kind->cpus == 8);
    row_id numa =
        table_find(&profile->topology, &(struct part_row){.type = profile_intern(profile, "NUMA node"), .index = 1});
    assert_string_equal(profile_text(profile, part_at(profile, numa)->cpus), "2-3,6-7");
    assert_int_equal(part_at(profile, numa)->size_bytes, INT64_C(64) << 30);
    profile_destroy(profile);
}

static void tasks_get_whole_cores_while_there_are_enough(void **state)
{
    const struct {
        const char *given;
        int task, tasks, width;
        const char *placed;
    } cases[] = {{"0-7", 0, 4, 1, "0,4"}, {"0-7", 3, 4, 1, "3,7"}, {"0-7", 1, 2, 2, "2-3,6-7"},
                 {"0-7", 1, 8, 1, "4"},   {"0-7", 2, 8, 1, "1"},   {"0-7", 9, 10, 1, "4"},
                 {"2-3", 1, 2, 1, "3"},   {"0-7", 0, 1, 99, "0-7"}};
    struct topology *topology = synthetic(TWO_SOCKETS);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct cpu_mask given = mask(cases[i].given), placed;
        char text[64];
        topology_place(topology, &given, cases[i].task, cases[i].tasks, cases[i].width, &placed);
        assert_string_equal(cpu_mask_format(&placed, text, sizeof text), cases[i].placed);
    }
    topology_destroy(topology);
}

static void the_timeline_keeps_its_size_and_its_totals_across_checkpoints(void **state)
{
    static struct timeline timeline;
    struct table bins;
    table_init(&bins, sizeof(struct bin_row), 0);
    struct progress progress = {.time = SECOND};
    timeline_start(&timeline, progress.time);
    for (int32_t poll = 1; poll <= 20000; poll++) {
        progress.time += (int64_t)random_below(400) * MILLISECOND;
        progress.cpu_ns += (int64_t)random_below(1000);
        timeline_note_memory(&timeline, poll == 77 ? 999 : 5);
        timeline_advance(&timeline, progress);
        if (poll % 500 != 0 && poll != 50)
            continue;
        table_clear(&bins);
        timeline_write(&timeline, (struct bin_row){0}, &bins);
        struct progress sum = {.time = SECOND};
        int64_t peak = 0;
        for_each_row (const struct bin_row, bin, &bins) {
            assert_int_equal(bin->start_ns, sum.time);
            sum.time += bin->length_ns;
            sum.cpu_ns += bin->cpu_ns;
            peak = MAX(peak, bin->rss_bytes);
        }
        assert_true(sum.time == progress.time && sum.cpu_ns == progress.cpu_ns && peak == (poll < 77 ? 5 : 999));
        assert_in_range(bins.count, 20, TIMELINE_BINS);
    }
    table_clear(&bins);
}

UNIT_GROUP("machine", cmocka_unit_test(cpu_lists_read_back_as_written),
           cmocka_unit_test(nodes_that_are_alike_share_a_kind),
           cmocka_unit_test(tasks_get_whole_cores_while_there_are_enough),
           cmocka_unit_test(the_timeline_keeps_its_size_and_its_totals_across_checkpoints))
