#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/basics.h"
#include "common/ranges.h"
#include "hdf5schema/evidence.h"

#define STRIP_LENGTH 32
#define COMPARED_FUNCTIONS 3
#define FUNCTION_KEYS (BY_MODULE | BY_FUNCTION | AS_CALLS)

static const struct member *member_at(const struct cohort *cohort, row_id id)
{
    return table_row(&cohort->members, id);
}

static void add_numbered(struct profile *profile, const char *name, double value, int32_t number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    evidence_add(profile, name, value, text);
}

/* A digit for each stretch of ranks: how far its busiest is from the least work to the most. */
static void draw_strip(const struct cohort *cohort, double least, double most)
{
    char strip[STRIP_LENGTH + 1] = "";
    int64_t count = cohort->members.count, length = MIN(count, STRIP_LENGTH);
    for (row_id id = 0; id < count; id++) {
        double part = most > least ? (member_at(cohort, id)->seconds[OWN_CODE] - least) / (most - least) : 0;
        strip[id * length / count] = (char)MAX((unsigned char)strip[id * length / count], '0' + (int)lround(9 * part));
    }
    evidence_add(cohort->profile, "work_strip", member_at(cohort, (row_id)count - 1)->rank, strip);
}

/* Returns the work above which a rank counts as heavy. */
static double measure_work(const struct cohort *cohort)
{
    const struct member *least = member_at(cohort, 0), *most = least;
    double mean = 0;
    for_each_row (const struct member, member, &cohort->members) {
        least = member->seconds[OWN_CODE] < least->seconds[OWN_CODE] ? member : least;
        most = member->seconds[OWN_CODE] > most->seconds[OWN_CODE] ? member : most;
        mean += member->seconds[OWN_CODE] / cohort->members.count;
    }
    add_numbered(cohort->profile, "least_work", least->seconds[OWN_CODE], least->rank);
    add_numbered(cohort->profile, "most_work", most->seconds[OWN_CODE], most->rank);
    add_numbered(cohort->profile, "mean_work", mean, member_at(cohort, 0)->rank);
    /* What sampling alone would put the highest of this many equal ranks above their mean by, and more. */
    evidence_add(cohort->profile, "work_noise",
                 (1 + sqrt(2 * log(cohort->members.count))) * sqrt(mean * cohort->sample_seconds), NULL);
    draw_strip(cohort, least->seconds[OWN_CODE], most->seconds[OWN_CODE]);
    return (mean + most->seconds[OWN_CODE]) / 2;
}

static void measure_waiting(const struct cohort *cohort)
{
    const struct member *least = member_at(cohort, 0), *most = least;
    for_each_row (const struct member, member, &cohort->members) {
        least = member->seconds[IN_MPI] < least->seconds[IN_MPI] ? member : least;
        most = member->seconds[IN_MPI] > most->seconds[IN_MPI] ? member : most;
    }
    add_numbered(cohort->profile, "least_mpi", least->seconds[IN_MPI], least->rank);
    add_numbered(cohort->profile, "most_mpi", most->seconds[IN_MPI], most->rank);
}

static void name_extra_work(const struct cohort *cohort, struct breakdown *all, const struct breakdown *heavy,
                            int32_t heavy_ranks)
{
    text_id function = NO_TEXT;
    double most = 0;
    for_each_row (const struct group, group, &heavy->groups) {
        const struct group *whole = table_lookup(&all->groups, &group->key);
        double extra = group->in[OWN_CODE] / heavy_ranks -
                       (whole ? whole->in[OWN_CODE] - group->in[OWN_CODE] : 0) / (cohort->members.count - heavy_ranks);
        function = extra > most ? group->key.function : function;
        most = MAX(most, extra);
    }
    evidence_add(cohort->profile, "extra_work", most, profile_text(cohort->profile, function));
}

static bool measure_heavy_ranks(struct cohort *cohort, struct breakdown *functions, struct error *error)
{
    struct profile *profile = cohort->profile;
    struct ranges ranks = {0};
    struct breakdown heavy = {0};
    double threshold = measure_work(cohort);
    measure_waiting(cohort);
    bool *tasks = calloc((size_t)profile->tasks.count + 1, sizeof *tasks);
    for (row_id id = 0; tasks && id < profile->tasks.count; id++) {
        const struct member *member = table_lookup(&cohort->members, &(int32_t){task_at(profile, id)->rank});
        if ((tasks[id] = cohort->tasks[id] && member->seconds[OWN_CODE] > threshold))
            ranges_add(&ranks, member->rank);
    }
    bool computed = tasks ? breakdown_compute(&heavy, profile, cohort->event,
                                              (struct grouping){.keys = FUNCTION_KEYS, .tasks = tasks}, error)
                          : fail_memory(error);
    evidence_add(profile, "heavy_ranks", ranks.count, ranges_text(&ranks));
    if (ranks.count && ranks.count < cohort->members.count)
        name_extra_work(cohort, functions, &heavy, ranks.count);
    table_clear(&heavy.groups);
    free(tasks);
    return computed;
}

struct node_work {
    row_id node; /* the key */
    int32_t ranks;
    double seconds[COMPARED_FUNCTIONS]; /* of a rank */
};

static int compare_in_function(const void *a, const void *b, void *function)
{
    return COMPARE(((const struct node_work *)a)->seconds[*(int *)function],
                   ((const struct node_work *)b)->seconds[*(int *)function]);
}

/* The node whose least ratio to the median, over the functions, is largest. Sampling noise is taken off first. */
static void find_slow_node(const struct cohort *cohort, struct table *nodes)
{
    double medians[COMPARED_FUNCTIONS], worst = 0;
    row_id slow = NO_ROW;
    for (int i = 0; i < COMPARED_FUNCTIONS; i++) {
        table_sort(nodes, compare_in_function, &i);
        medians[i] = ((struct node_work *)table_row(nodes, nodes->count / 2))->seconds[i];
    }
    for_each_row (const struct node_work, node, nodes) {
        double least = INFINITY;
        for (int i = 0; i < COMPARED_FUNCTIONS; i++) {
            bool is_real = medians[i] > 0 &&
                           node->seconds[i] - medians[i] > 2 * sqrt(medians[i] * cohort->sample_seconds / node->ranks);
            least = MIN(least, is_real ? node->seconds[i] / medians[i] : 0);
        }
        slow = least > worst ? node->node : slow;
        worst = MAX(worst, least);
    }
    if (slow != NO_ROW)
        evidence_add(cohort->profile, "slow_node_ratio", worst,
                     profile_text(cohort->profile, node_at(cohort->profile, slow)->name));
}

static int place_among(const struct group_key *top, text_id function, text_id module)
{
    int place = COMPARED_FUNCTIONS - 1;
    while (place >= 0 && (top[place].function != function || top[place].module != module))
        place--;
    return place;
}

static bool compare_nodes(const struct cohort *cohort, const struct group_key *top, struct table *nodes,
                          struct error *error)
{
    struct profile *profile = cohort->profile;
    struct breakdown by_node = {0};
    bool *stacks = calloc((size_t)profile->stacks.count + 1, sizeof *stacks);
    for (row_id id = 0; stacks && id < profile->stacks.count; id++) {
        const struct location_row *leaf = location_at(profile, stack_at(profile, id)->location);
        stacks[id] =
            place_among(top, function_at(profile, leaf->function)->name, module_at(profile, leaf->module)->path) >= 0;
    }
    struct grouping grouping = {.keys = BY_NODE | FUNCTION_KEYS, .tasks = cohort->tasks, .stacks = stacks};
    bool computed = stacks ? breakdown_compute(&by_node, profile, cohort->event, grouping, error) : fail_memory(error);
    for_each_row (const struct group, group, &by_node.groups) {
        struct node_work *node = table_lookup(nodes, &group->key.node);
        int place = place_among(top, group->key.function, group->key.module);
        if (node && place >= 0)
            node->seconds[place] = group->amount / node->ranks;
    }
    if (computed)
        find_slow_node(cohort, nodes);
    table_clear(&by_node.groups);
    free(stacks);
    return computed;
}

/* Of two nodes, neither is the odd one. */
static bool measure_nodes(const struct cohort *cohort, const struct breakdown *functions, struct error *error)
{
    struct group_key top[COMPARED_FUNCTIONS];
    struct table nodes;
    int count = 0;
    for_each_row (const struct group, group, &functions->groups)
        if (group->in[OWN_CODE] > 0 && count < COMPARED_FUNCTIONS)
            top[count++] = group->key;
    table_init(&nodes, sizeof(struct node_work), sizeof(row_id));
    for_each_row (const struct member, member, &cohort->members) {
        row_id id = table_intern(&nodes, &(struct node_work){.node = member->node});
        if (id != NO_ROW)
            ((struct node_work *)table_row(&nodes, id))->ranks++;
    }
    bool computed = count < COMPARED_FUNCTIONS || nodes.count < 3 || compare_nodes(cohort, top, &nodes, error);
    table_clear(&nodes);
    return computed;
}

bool evidence_of_balance(struct cohort *cohort, struct error *error)
{
    struct profile *profile = cohort->profile;
    struct breakdown functions;
    bool computed = breakdown_compute(&functions, profile, cohort->event,
                                      (struct grouping){.keys = FUNCTION_KEYS, .tasks = cohort->tasks}, error);
    for_each_row (const struct group, group, &functions.groups) {
        if (group->in[IN_MPI] > 0) {
            evidence_add(profile, "largest_mpi_call", group->amount / functions.total,
                         profile_text(profile, group->key.function));
            break;
        }
    }
    computed = computed && (cohort->members.count < 2 || (measure_heavy_ranks(cohort, &functions, error) &&
                                                          measure_nodes(cohort, &functions, error)));
    table_clear(&functions.groups);
    return computed;
}
