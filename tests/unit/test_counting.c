#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "hdf5schema/counts.h"
#include "runtime/collector/budget.h"
#include "runtime/events/set.h"
#include "tests/unit/unit.h"

static struct error error;

/* The first name is 2, and the second 8. */
static void formulas_follow_the_usual_rules(void **state)
{
    const struct {
        const char *text;
        double value;
    } cases[] = {{"1 - a / b", 0.75},   {"(a - b) / a", -3},          {"a - b - b", -14},
                 {"a / b / a", 0.125},  {"-a * -2 + .5e1", 9},        {"page-faults -1", 1},
                 {"PAPI_A-PAPI_B", -6}, {"cycles + PAPI_TOT_CYC", 4}, {"x:u=1 * A.B", 16}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct formula formula;
        assert_true(formula_parse(&formula, cases[i].text, &error));
        assert_float_equal(formula_evaluate(&formula, (const double[]){2, 8}), cases[i].value, 1e-6);
    }
    struct formula formula;
    assert_true(formula_parse(&formula, "a / b", &error));
    assert_true(isnan(formula_evaluate(&formula, (const double[]){1, 0})));
}

static void any_text_is_a_formula_or_an_error(void **state)
{
    static char deep[20000];
    struct formula formula;
    memset(deep, '(', sizeof deep - 1);
    assert_false(formula_parse(&formula, deep, &error));
    int parsed = 0;
    for (int turn = 0; turn < 50000; turn++) {
        static const char letters[] = "ab1.e()+-*/ \xff";
        char text[8] = "";
        for (size_t i = random_below(sizeof text); i--;)
            text[i] = letters[random_below(sizeof letters - 1)];
        if (!formula_parse(&formula, text, &error))
            continue;
        parsed++;
        assert_true(isinf(formula_evaluate(&formula, (const double[FORMULA_MAX_NAMES]){1, 2, 3, 4})) == 0);
    }
    assert_in_range(parsed, 1000, 25000);
}

static void a_postfix_formula_becomes_factors_if_it_is_linear(void **state)
{
    struct preset preset = {.count = 3};
    assert_true(preset_apply_postfix(&preset, "N0|N1|2|*|+|4|N2|N0|-|*|2|/|-|"));
    assert_float_equal(preset.terms[0].factor, 3, 0);
    assert_float_equal(preset.terms[1].factor, 2, 0);
    assert_float_equal(preset.terms[2].factor, -2, 0);
    const char *const others[] = {"N0|N1|/|", "N0|N1|*|", "N0|#|*|", "N0|1|+|", "N3|", "N0|+|", "N0|N1|", ""};
    for (size_t i = 0; i < LENGTH(others); i++)
        assert_false(preset_apply_postfix(&preset, others[i]));
}

static void put_file(const char *folder, const char *name, const char *text)
{
    char path[64];
    mkdir(scratch_path(folder), 0700);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = scratch_open(path, "w");
    fputs(text, file);
    fclose(file);
}

/* As /sys has it on Alder Lake. */
static void a_hybrid_processor_counts_on_both_kinds_of_core(void **state)
{
    static struct pmus pmus;
    static struct event_set set;
    static struct recipe recipe;
    static struct perf_opening openings[MAX_OPENINGS];
    int counters[MAX_OPENINGS];
    put_file("cpu_atom", "cpus", "16-23\n");
    put_file("cpu_atom", "type", "10\n");
    put_file("cpu_core", "cpus", "0-15\n");
    put_file("cpu_core", "type", "4\n");
    put_file("uncore_imc_0", "cpumask", "0\n");
    pmus_read(&pmus, scratch_path(""));
    event_set_init(&set, &pmus);
    struct perf_event_attr attr = event_task_attr();
    const char *const names[] = {"instructions", "r1c2", "page-faults"};
    for (size_t i = 0; i < LENGTH(names); i++)
        assert_true(recipe_find(&recipe, names[i], &pmus, &error) &&
                    event_set_add(&set, names[i], &recipe, &attr, &error));

    for (uint64_t cpu = 15, type = 4; cpu <= 16; cpu++, type = 10) {
        assert_int_equal(event_set_openings(&set, (int)cpu, 0, openings, counters), 4);
        assert_int_equal(openings[1].attr.config, type << 32 | PERF_COUNT_HW_INSTRUCTIONS);
        assert_int_equal(openings[2].attr.type, type);
        assert_int_equal(openings[3].attr.config, PERF_COUNT_SW_PAGE_FAULTS);
    }
    /* On all CPUs: the hardware events for each kind, and the software ones once. */
    assert_int_equal(event_set_openings(&set, -1, 0, openings, counters), 6);
}

static void a_task_never_gets_more_than_its_share_of_events(void **state)
{
    for (int turn = 0; turn < 20000; turn++) {
        struct event_demand demand = {.tasks = 1 + (int)random_below(256),
                                      .bound_cpus = 1 + (int)random_below(256),
                                      .core_kinds = 1,
                                      .fixed = 1,
                                      .sampled = 1 + (int)random_below(4),
                                      .counted = (int)random_below(12)};
        demand.online_cpus = demand.bound_cpus + (int)random_below(40);
        int descriptors = (int)random_below(200000);
        struct event_budget budget = budget_events(demand, descriptors);
        const int cpus[] = {[REACH_NODE] = demand.online_cpus, [REACH_BINDING] = demand.bound_cpus, [REACH_ONE] = 1};
        assert_int_equal(1 + demand.sampled * cpus[budget.sampling] + demand.counted * cpus[budget.counting] +
                             budget.left,
                         MIN(descriptors / demand.tasks, 1024));
        assert_true(budget.left >= 0 || (budget.sampling == REACH_ONE && budget.counting == REACH_ONE));
    }
    struct event_demand unbound = {
        .tasks = 64, .bound_cpus = 64, .online_cpus = 64, .core_kinds = 1, .fixed = 1, .sampled = 2, .counted = 3};
    assert_int_equal(budget_events(unbound, 100000).counting, REACH_NODE);
    assert_int_equal(budget_events(unbound, 10000).counting, REACH_ONE);
    assert_int_equal(budget_events(unbound, 10000).sampling, REACH_BINDING);
    assert_int_equal(budget_events(unbound, 4000).sampling, REACH_ONE);
}

static void add_counter(struct profile *profile, int32_t rank, const char *name, int32_t cpu, int64_t running,
                        int64_t count)
{
    row_id event = table_intern(&profile->events, &(struct event_row){.name = profile_intern(profile, name)});
    table_append(
        &profile->counters,
        &(struct counter_row){
            .rank = rank, .event = event, .cpu = cpu, .cpu_ns = SECOND, .running_ns = running, .count = count});
}

static double job_value(struct profile *profile, const char *name, const char *formula)
{
    struct table counts;
    profile_sort(profile);
    assert_true(counts_compute(&counts, profile,
                               (struct quantity){profile_intern(profile, name), profile_intern(profile, formula)},
                               (struct grouping){0}, &error));
    double value = counts.count ? ((struct count *)table_row(&counts, 0))->value : -1;
    table_clear(&counts);
    return value;
}

static void a_ratio_uses_only_the_ranks_that_have_all_its_events(void **state)
{
    struct profile *profile = example_shard(0, 0, 1);
    add_counter(profile, 0, "a", 0, SECOND, 10);
    add_counter(profile, 0, "b", 0, SECOND, 5);
    add_counter(profile, 1, "a", 0, SECOND, 1000);
    /* On its second CPU the event never had a turn, so it is taken to have run as on the first. */
    add_counter(profile, 1, "a", 1, 0, 0);
    add_counter(profile, 1, "never", 0, 0, 0);
    assert_float_equal(job_value(profile, "a", ""), 2010, 0);
    assert_float_equal(job_value(profile, "ratio", "a / b"), 2, 0);
    assert_float_equal(job_value(profile, "never", ""), -1, 0);
    assert_float_equal(job_value(profile, "ratio", "a / absent"), -1, 0);
    profile_destroy(profile);
}

UNIT_GROUP("counting", cmocka_unit_test(formulas_follow_the_usual_rules),
           cmocka_unit_test(any_text_is_a_formula_or_an_error),
           cmocka_unit_test(a_postfix_formula_becomes_factors_if_it_is_linear),
           cmocka_unit_test(a_hybrid_processor_counts_on_both_kinds_of_core),
           cmocka_unit_test(a_task_never_gets_more_than_its_share_of_events),
           cmocka_unit_test(a_ratio_uses_only_the_ranks_that_have_all_its_events))
