#include "runtime/collector/bundles.h"

#include <math.h>
#include <string.h>

#include "common/basics.h"

/* Counters that are read one after another while the task runs differ by a little. */
#define FULL_TIME 0.9999

struct opening {
    int descriptor, counter;
};

struct bundle {
    struct bundle_plan plan;
    struct span openings;
};

void bundles_init(struct bundles *bundles, struct sampler *sampler, struct notes *notes)
{
    *bundles = (struct bundles){.sampler = sampler, .notes = notes};
    table_init(&bundles->list, sizeof(struct bundle), 0);
    table_init(&bundles->openings, sizeof(struct opening), 0);
}

void bundles_clear(struct bundles *bundles)
{
    for_each_row (const struct opening, opening, &bundles->openings)
        close(opening->descriptor);
    table_clear(&bundles->list);
    table_clear(&bundles->openings);
}

int bundles_openings(const struct bundles *bundles, struct bundle_plan plan, struct perf_opening *openings)
{
    int counters[MAX_OPENINGS];
    return event_set_openings(plan.set, plan.cpu, bundles->rings.stack_bytes, openings, counters);
}

static bool keep(struct bundles *bundles, struct bundle_plan plan, int counter_index, int result, struct error *error)
{
    const struct counter *counter = &plan.set->counters[counter_index];
    if (result < 0)
        return fail(error, "%s", strerror(-result));
    struct stream stream = {.rank = plan.rank,
                            .cpu = plan.cpu,
                            .event = plan.first_event + counter->event,
                            .factor = counter->factor,
                            .layout = {.period = counter->attr.freq ? 0 : (int64_t)counter->attr.sample_period,
                                       .has_count = counter->attr.sample_type & PERF_SAMPLE_READ}};
    if ((counter->event < 0 || sampler_add_stream(bundles->sampler, result, stream, bundles->rings, error)) &&
        (table_append(&bundles->openings, &(struct opening){result, counter_index}) != NO_ROW || fail_memory(error)))
        return true;
    close(result);
    return false;
}

int bundles_take(struct bundles *bundles, struct bundle_plan plan, const int *results)
{
    static struct perf_opening openings[MAX_OPENINGS];
    int counters[MAX_OPENINGS], count = event_set_openings(plan.set, plan.cpu, 0, openings, counters);
    struct bundle bundle = {plan, {bundles->openings.count, 0}};
    for (int i = 0; i < count; i++) {
        struct error error;
        /* ESRCH: the thread that was to be followed has just ended. */
        if (!keep(bundles, plan, counters[i], results[i], &error) && results[i] != -ESRCH)
            notes_add(bundles->notes, "some events could not be opened", "", error.text);
    }
    bundle.openings.end = bundles->openings.count;
    table_append(&bundles->list, &bundle);
    return count;
}

static const struct opening *opening_at(const struct bundles *bundles, row_id id)
{
    return table_row(&bundles->openings, id);
}

int64_t bundles_clock(const struct bundles *bundles, row_id bundle)
{
    struct span span = ((const struct bundle *)table_row(&bundles->list, bundle))->openings;
    const struct opening *first = span.begin < span.end ? opening_at(bundles, span.begin) : NULL;
    return first && first->counter == 0 ? (int64_t)perf_read(first->descriptor).running_ns : -1;
}

struct reading {
    bool is_open;
    double count, running;
};

/* False if any of its terms is not open here. */
static bool evaluate(const struct event *event, const struct reading *readings, struct counter_row *row)
{
    double clock = readings[0].running, count = 0, running = clock;
    for (int i = 0; i < event->term_count; i++) {
        const struct reading *term = &readings[event->terms[i].counter];
        if (!term->is_open)
            return false;
        if (term->running < FULL_TIME * clock)
            running = MIN(running, term->running);
        count += event->terms[i].factor * term->count *
                 (term->running < FULL_TIME * clock && term->running > 0 ? clock / term->running : 1);
    }
    row->cpu_ns = (int64_t)clock;
    row->running_ns = (int64_t)running;
    row->count = running > 0 ? llround(count) : 0;
    return readings[0].is_open;
}

/* Unless told to keep it, a bundle that never ran gets no rows. */
static void read_bundle(const struct bundles *bundles, const struct bundle *bundle, bool keep_idle)
{
    const struct bundle_plan *plan = &bundle->plan;
    struct table *rows = &bundles->sampler->profile->counters;
    struct reading readings[MAX_COUNTERS] = {0};
    for (row_id id = bundle->openings.begin; id < bundle->openings.end; id++) {
        struct perf_count value = perf_read(opening_at(bundles, id)->descriptor);
        /* On all CPUs of a hybrid machine, a counter has an opening for each kind of core. */
        struct reading *reading = &readings[opening_at(bundles, id)->counter];
        *reading =
            (struct reading){true, reading->count + (double)value.count, reading->running + (double)value.running_ns};
        if (readings[0].running == 0 && !keep_idle)
            return;
    }
    for (int i = 0; i < plan->set->event_count; i++) {
        struct counter_row key = {.rank = plan->rank,
                                  .step = SHARD_STEP,
                                  .event = plan->first_event + i,
                                  .cpu = plan->cpu},
                           part;
        row_id id = evaluate(&plan->set->events[i], readings, &part) ? table_intern(rows, &key) : NO_ROW;
        if (id == NO_ROW)
            continue;
        struct counter_row *row = table_row(rows, id);
        row->cpu_ns += part.cpu_ns;
        row->running_ns += part.running_ns;
        row->count += part.count;
    }
}

void bundles_read(const struct bundles *bundles)
{
    table_clear(&bundles->sampler->profile->counters);
    const struct bundle_plan *before = NULL;
    for_each_row (const struct bundle, bundle, &bundles->list) {
        /* Each task keeps a row for each event, which shows that the event was on. */
        const struct bundle_plan *plan = &bundle->plan;
        if (plan->set->event_count)
            read_bundle(bundles, bundle, !before || before->rank != plan->rank || before->set != plan->set);
        before = plan;
    }
}
