#include "cli/views/overview.h"

#include <inttypes.h>
#include <string.h>

#include "cli/views/count_table.h"
#include "common/basics.h"
#include "common/text.h"

#define USUAL_TOP 10
#define BAR_WIDTH 40
#define COMMAND_WIDTH 72
#define OTHER_EVENT_TOP 3
#define ROOMY_STACK_BYTES 30000

static bool is_time(const struct profile *profile, const struct event_summary_row *event)
{
    return strcmp(profile_text(profile, event->unit), UNIT_SECONDS) == 0;
}

static struct words duration(int64_t nanoseconds)
{
    return words_seconds((double)nanoseconds / SECOND);
}

/* `psprofile run` has no cluster, and its number is a process ID. */
static bool is_slurm_job(const struct profile *profile)
{
    return job_at(profile, 0)->cluster != NO_TEXT;
}

static struct words ending(const struct job_summary_row *job)
{
    struct words words = {""};
    if (!job->tasks_failed) {
        snprintf(words.text, sizeof words.text,
                 job->tasks_ended && job->tasks_ended >= job->tasks_expected ? "completed in" : "seen for");
        return words;
    }
    text_append(words.text, sizeof words.text, "rank %d", job->failed_rank);
    if (job->tasks_failed > 1)
        text_append(words.text, sizeof words.text, " (of %d that failed)", job->tasks_failed);
    if (job->failed_signal)
        text_append(words.text, sizeof words.text, " died of signal %d (%s);", job->failed_signal,
                    strsignal(job->failed_signal));
    else
        text_append(words.text, sizeof words.text, " exited with status %d;", job->failed_exit_code);
    text_append(words.text, sizeof words.text, " ran");
    return words;
}

static void print_header(FILE *to, const struct profile *profile)
{
    const struct job_summary_row *job = job_summary_at(profile, 0);
    const char *whole = profile_text(profile, job->command);
    char command[COMMAND_WIDTH];
    text_printable(command, sizeof command, whole);
    fprintf(to, "%s %" PRId64 "  %s%s\n", is_slurm_job(profile) ? "Job" : "Run", job_at(profile, 0)->job, command,
            strlen(whole) >= sizeof command ? "..." : "");
    fprintf(to, "%s on %s", words_count(job->ranks, "rank").text, words_count(job->nodes, "node").text);
    if (job->cores)
        fprintf(to, ", bound to %s of %s", words_number(job->bound_cores).text, words_count(job->cores, "core").text);
    if (job->steps > 1)
        fprintf(to, ", in %s", words_count(job->steps, "step").text);
    fprintf(to, ": %s %s, with %s of CPU time.\n", ending(job).text, duration(job->elapsed_ns).text,
            duration(job->cpu_ns).text);
    if (job->largest_rank_bytes)
        fprintf(to, "Memory: %s on %s, %s in rank %d's largest process. ",
                words_bytes((double)job->fullest_node_bytes).text,
                text_printable(command, sizeof command, profile_text(profile, job->fullest_node)),
                words_bytes((double)job->largest_rank_bytes).text, job->largest_rank);
    fprintf(to, "Read %s, wrote %s.\n\n", words_bytes((double)job->read_bytes).text,
            words_bytes((double)job->written_bytes).text);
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
        sheet_add(sheet, "(%d)", function->most_rank);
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

static void print_sample_trust(FILE *to, const struct job_summary_row *job, const struct event_summary_row *event)
{
    double samples = (double)event->samples;
    fprintf(to, ", %s, %s lost", words_count(event->samples, "sample").text,
            words_percent((double)job->lost_records, samples + (double)job->lost_records).text);
    if (event->samples)
        fprintf(to, ", %s whole stacks", words_percent((double)event->whole_samples, samples).text);
    if ((double)event->whole_samples < 0.99 * samples)
        fprintf(to, " (most others: %s)", walk_end_name(event->usual_break));
    fprintf(to, ", %s unsampled", words_percent(event->unsampled, event->total).text);
}

void overview_print_trust(FILE *to, const struct profile *profile, const struct event_summary_row *event)
{
    const struct job_summary_row *job = job_summary_at(profile, 0);
    char text[PROFILE_TEXT_SIZE], name[64];
    fprintf(to, "Trust: %d of %s", job->shards_final + job->shards_partial,
            words_count(job->shards_expected, job->steps > 1 ? "node-step" : "node").text);
    if (job->shards_partial)
        fprintf(to, " (%d only up to a checkpoint)", job->shards_partial);
    if (job->tasks < job->tasks_expected)
        fprintf(to, ", %d of %s", job->tasks, words_count(job->tasks_expected, "task").text);
    if (event)
        print_sample_trust(to, job, event);
    fprintf(to, ". Collector: %s of CPU.\n", duration(job->collector_cpu_ns).text);
    if (event && event->substituted)
        fprintf(to, "CPU time was sampled in place of %s, on nodes with no hardware counter for them.\n",
                text_printable(name, sizeof name, profile_text(profile, event->name)));
    if (event && (double)event->whole_samples < 0.99 * (double)event->samples && event->usual_break == WALK_STACK_CUT &&
        job->stack_copy_bytes < ROOMY_STACK_BYTES)
        fprintf(to, "Only %s of each stack was copied. A higher `ulimit -l` allows more.\n",
                words_bytes(job->stack_copy_bytes).text);
    if (job->problem != NO_TEXT)
        fprintf(to, "Problem on %s.\n", text_printable(text, sizeof text, profile_text(profile, job->problem)));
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
    print_header(to, profile);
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
    overview_print_trust(to, profile, event);
    return true;
}

void overview_headline(char *line, size_t size, const struct profile *profile)
{
    const struct job_summary_row *job = job_summary_at(profile, 0);
    snprintf(line, size, "%s used %s of CPU time in %s", words_count(job->ranks, "rank").text,
             duration(job->cpu_ns).text, duration(job->elapsed_ns).text);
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
    if (found < job->shards_expected)
        text_append(line, size, "; no data from %s", words_count(job->shards_expected - found, "node").text);
}
