#include "cli/views/rank_classes.h"

#include <math.h>

#include "cli/views/sheet.h"
#include "cli/views/words.h"
#include "common/basics.h"
#include "common/ranges.h"

#define FINEST 0.02

struct rank_class {
    struct ranges ranks;
    bool is_launcher;
    double least, most; /* own code */
    double amount, in[RUNTIME_COUNT], kernel;
    int64_t peak_bytes;
};

static int compare_ranks(const void *a, const void *b, void *unused)
{
    (void)unused;
    return COMPARE(((const struct group *)a)->key.rank, ((const struct group *)b)->key.rank);
}

static struct rank_class *class_of(struct table *classes, const struct group *rank, double tolerance)
{
    bool is_launcher = rank->key.rank == LAUNCHER_RANK;
    struct rank_class *best = NULL;
    double least = tolerance;
    for_each_row (struct rank_class, class, classes) {
        double distance = MAX(fabs(rank->in[OWN_CODE] - class->in[OWN_CODE] / class->ranks.count),
                              fabs(rank->amount - class->amount / class->ranks.count));
        best = distance <= least && class->is_launcher == is_launcher ? class : best;
        least = best == class ? distance : least;
    }
    row_id id =
        best ? NO_ROW : table_append(classes, &(struct rank_class){.is_launcher = is_launcher, .least = INFINITY});
    return id == NO_ROW ? best : table_row(classes, id);
}

/* False if that takes too many. */
static bool sort_into_classes(struct figures *figures, struct table *classes, double tolerance, int most)
{
    table_truncate(classes, 0);
    for_each_row (const struct group, rank, &figures->events[0].groups) {
        struct rank_class *class = class_of(classes, rank, tolerance);
        const struct used *used = figures_used(figures, rank->key);
        if (!class || classes->count > most)
            return !class;
        ranges_add(&class->ranks, rank->key.rank);
        class->least = MIN(class->least, rank->in[OWN_CODE]);
        class->most = MAX(class->most, rank->in[OWN_CODE]);
        class->amount += rank->amount;
        class->kernel += rank->kernel;
        for (int runtime = 0; runtime < RUNTIME_COUNT; runtime++)
            class->in[runtime] += rank->in[runtime];
        class->peak_bytes = MAX(class->peak_bytes, used ? used->peak_bytes : 0);
    }
    return true;
}

static void add_class(struct sheet *sheet, struct rank_class *class, bool is_time)
{
    int32_t count = class->ranks.count;
    sheet_add(sheet, "%s", words_number(count).text);
    sheet_add(sheet, "%s", words_amount(class->amount / count, is_time).text);
    sheet_add(sheet, "%s", words_amount(class->in[OWN_CODE] / count, is_time).text);
    sheet_add(sheet, "%s to %s", words_amount(class->least, is_time).text, words_amount(class->most, is_time).text);
    sheet_add(sheet, "%s", words_percent(class->in[IN_MPI], class->amount).text);
    sheet_add(sheet, "%s", words_percent(class->in[IN_OPENMP], class->amount).text);
    sheet_add(sheet, "%s", words_percent(class->kernel, class->amount).text);
    sheet_add(sheet, "%s", class->peak_bytes ? words_bytes((double)class->peak_bytes).text : "");
    sheet_add(sheet, "%s", class->is_launcher ? words_rank(LAUNCHER_RANK, PEOPLE).text : ranges_text(&class->ranks));
}

bool rank_classes_print(FILE *to, struct figures *figures, int most_rows, struct error *error)
{
    static const char *const headings[] = {"How many", "Each",   "Own code", "(from, to)",
                                           "In MPI",   "OpenMP", "Kernel",   "Peak memory"};
    struct breakdown *ranks = figures->events;
    struct table classes;
    table_init(&classes, sizeof(struct rank_class), 0);
    table_sort(&ranks->groups, compare_ranks, NULL);
    /* What sampling alone could put between two ranks is no difference. */
    double mean = ranks->total / ranks->groups.count, samples = (double)ranks->samples / ranks->groups.count;
    double tolerance = mean * MAX(FINEST, 1.5 / sqrt(MAX(samples, 1))) + 1e-9;
    while (!sort_into_classes(figures, &classes, tolerance, most_rows))
        tolerance *= 1.5;
    struct sheet sheet;
    sheet_init(&sheet);
    for (size_t i = 0; i < LENGTH(headings); i++)
        sheet_add_column(&sheet, headings[i], true);
    sheet_add_column(&sheet, "Ranks", false);
    for_each_row (struct rank_class, class, &classes)
        add_class(&sheet, class, ranks->is_time);
    bool printed = classes.failed ? fail_memory(error) : sheet_print_text(to, &sheet, error);
    fputs("  Ranks that are alike share a row. --rank picks some, and --top 0 or --sort shows each.\n", to);
    sheet_clear(&sheet);
    table_clear(&classes);
    return printed;
}
