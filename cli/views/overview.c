#include "cli/views/overview.h"

#include <string.h>

#include "cli/views/count_table.h"
#include "cli/views/header.h"
#include "cli/views/trust.h"
#include "common/basics.h"
#include "common/text.h"

#define USUAL_TOP 10
#define BAR_WIDTH 40
#define OTHER_EVENT_TOP 3

static bool is_time(const struct profile *profile, const struct event_summary_row *event)
{
    return strcmp(profile_text(profile, event->unit), UNIT_SECONDS) == 0;
}

static bool print_split(FILE *to, const struct profile *profile, const struct event_summary_row *event,
                        struct error *error)
{
    const struct {
        const char *name;
        double amount;
    } parts[] = {{"in the functions below", event->total - event->kernel - event->unsampled},
                 {"in the kernel", event->kernel},
                 {"unsampled", event->unsampled}};
    struct sheet sheet;
    sheet_init(&sheet);
    sheet_add_column(&sheet, is_time(profile, event) ? "CPU time" : profile_text(profile, event->name), false);
    sheet_add_column(&sheet, "Share", true);
    sheet_add_column(&sheet, "Total", true);
    sheet_add_column(&sheet, "", false);
    for (size_t i = 0; i < LENGTH(parts); i++) {
        if (i > 0 && parts[i].amount <= 0)
            continue;
        double share = MIN(MAX(parts[i].amount / event->total, 0), 1);
        sheet_add(&sheet, "%s", parts[i].name);
        sheet_add(&sheet, "%s", words_percent(parts[i].amount, event->total).text);
        sheet_add(&sheet, "%s", words_amount(parts[i].amount, is_time(profile, event)).text);
        sheet_add(&sheet, "%.*s", (int)(share * BAR_WIDTH + 0.5), "########################################");
    }
    bool printed = sheet_print_text(to, &sheet, error);
    sheet_clear(&sheet);
    fputc('\n', to);
    return printed;
}

static void add_function(struct sheet *sheet, const struct profile *profile, const struct event_summary_row *event,
                         const struct function_summary_row *function)
{
    int32_t ranks = job_summary_at(profile, 0)->ranks;
    sheet_add(sheet, "%s", words_percent(function->total, event->total).text);
    sheet_add(sheet, "%s", words_amount(function->total / MAX(ranks, 1), is_time(profile, event)).text);
    if (ranks > 1) {
        sheet_add(sheet, "%s", words_amount(function->most, is_time(profile, event)).text);
        sheet_add(sheet, "(%s)", words_rank(function->most_rank, PEOPLE).text);
    }
    sheet_add(sheet, "%s", profile_text(profile, function->function));
    if (function->file == NO_TEXT)
        sheet_add(sheet, "%s", basename(profile_text(profile, function->module)));
    else
        sheet_add(sheet, "%s:%d", basename(profile_text(profile, function->file)), function->line);
}

static bool print_functions(FILE *to, const struct profile *profile, const struct event_summary_row *event, int64_t top,
                            struct error *error)
{
    bool has_ranks = job_summary_at(profile, 0)->ranks > 1;
    struct sheet sheet;
    sheet_init(&sheet);
    sheet_add_column(&sheet, is_time(profile, event) ? "Share" : profile_text(profile, event->name), true);
    sheet_add_column(&sheet, has_ranks ? "Mean per rank" : "Total", true);
    if (has_ranks) {
        sheet_add_column(&sheet, "Most", true);
        sheet_add_column(&sheet, "(rank)", false);
    }
    sheet_add_column(&sheet, "Function", false);
    sheet_add_column(&sheet, "Busiest line, or module", false);

    int64_t shown = 0;
    double rest = event->total - event->kernel - event->unsampled;
    for_each_row (const struct function_summary_row, function, &profile->function_summaries) {
        if (function->event != event->name || shown == top)
            continue;
        add_function(&sheet, profile, event, function);
        rest -= function->total;
        shown++;
    }
    bool printed = sheet_print_text(to, &sheet, error);
    sheet_clear(&sheet);
    if (event->functions > shown)
        fprintf(to, "  and %s in %s\n", words_percent(rest, event->total).text,
                words_count(event->functions - shown, "other function").text);
    fputc('\n', to);
    return printed;
}

static bool print_other_events(FILE *to, const struct profile *profile, const struct event_summary_row *shown,
                               struct error *error)
{
    for_each_row (const struct event_summary_row, event, &profile->event_summaries)
        if (event != shown && event->samples && !print_functions(to, profile, event, OTHER_EVENT_TOP, error))
            return false;
    return true;
}

static bool print_counts(FILE *to, const struct profile *profile, struct error *error)
{
    if (!profile->count_summaries.count)
        return true;
    struct sheet sheet;
    sheet_init(&sheet);
    count_table_fill(&sheet, profile, PEOPLE, true);
    bool printed = sheet_print_text(to, &sheet, error);
    sheet_clear(&sheet);
    fputc('\n', to);
    return printed;
}

bool overview_print(FILE *to, const struct profile *profile, const struct event_summary_row *event, int64_t top,
                    struct error *error)
{
    header_print(to, profile);
    if (!event || !event->samples)
        fprintf(to, "There are no samples%s.\n\n",
                job_summary_at(profile, 0)->problem == NO_TEXT
                    ? ": no thread ran in user space for a whole sampling period"
                    : "");
    else if (!print_split(to, profile, event, error) ||
             !print_functions(to, profile, event, top < 0 ? USUAL_TOP : top, error))
        return false;
    if (!print_other_events(to, profile, event, error) || !print_counts(to, profile, error))
        return false;
    trust_print(to, profile, event);
    return true;
}

void overview_headline(char *line, size_t size, const struct profile *profile)
{
    const struct job_summary_row *job = job_summary_at(profile, 0);
    snprintf(line, size, "%s used %s of CPU time in %s", words_count(job->ranks, "rank").text,
             words_duration(job->cpu_ns).text, words_duration(job->elapsed_ns).text);
    if (!job->tasks)
        snprintf(line, size, "no task was profiled");
    if (profile->function_summaries.count) {
        const struct function_summary_row *top = function_summary_at(profile, 0);
        for_each_row (const struct event_summary_row, event, &profile->event_summaries)
            if (event->name == top->event)
                text_append(line, size, "; %s of %s in %.200s", words_percent(top->total, event->total).text,
                            is_time(profile, event) ? "it" : profile_text(profile, event->name),
                            profile_text(profile, top->function));
    }
    int32_t found = job->shards_final + job->shards_partial;
    if (job->missing_nodes != NO_TEXT)
        text_append(line, size, "; no data from %s", profile_text(profile, job->missing_nodes));
    else if (found < job->shards_expected)
        text_append(line, size, "; no data from %s", words_count(job->shards_expected - found, "node").text);
    else if (job->tasks && job->tasks < job->tasks_expected)
        text_append(line, size, "; no data from %s", words_count(job->tasks_expected - job->tasks, "task").text);
}
