#include "cli/views/columns.h"

#include <inttypes.h>
#include <string.h>

#include "cli/views/words.h"
#include "common/basics.h"

struct cell {
    struct sheet *sheet;
    const struct column_context *context;
    const struct group *group;
};

static bool for_people(const struct cell *cell)
{
    return cell->context->audience == PEOPLE;
}

static void add_text(const struct cell *cell, text_id text)
{
    sheet_add(cell->sheet, "%s", profile_text(cell->context->profile, text));
}

static void add_path(const struct cell *cell, text_id text)
{
    const char *path = profile_text(cell->context->profile, text);
    sheet_add(cell->sheet, "%s", for_people(cell) ? basename(path) : path);
}

static void add_amount(const struct cell *cell, double amount)
{
    bool is_time = cell->context->breakdown->is_time;
    if (for_people(cell))
        sheet_add(cell->sheet, "%s", words_amount(amount, is_time).text);
    else
        sheet_add(cell->sheet, "%.*f", is_time ? 6 : 0, amount);
}

static void rank_cell(const struct cell *cell)
{
    sheet_add(cell->sheet, "%d", cell->group->key.rank);
}

static void percent_cell(const struct cell *cell)
{
    double total = cell->context->breakdown->total;
    if (for_people(cell))
        sheet_add(cell->sheet, "%s", words_percent(cell->group->amount, total).text);
    else
        sheet_add(cell->sheet, "%.3f", total > 0 ? 100 * cell->group->amount / total : 0);
}

static void amount_cell(const struct cell *cell)
{
    add_amount(cell, cell->group->amount);
}

static void samples_cell(const struct cell *cell)
{
    if (for_people(cell))
        sheet_add(cell->sheet, "%s", words_number((double)cell->group->samples).text);
    else
        sheet_add(cell->sheet, "%" PRId64, cell->group->samples);
}

static void mean_cell(const struct cell *cell)
{
    add_amount(cell, cell->group->amount / cell->context->breakdown->ranks);
}

static void most_cell(const struct cell *cell)
{
    add_amount(cell, cell->group->most);
}

static void most_rank_cell(const struct cell *cell)
{
    sheet_add(cell->sheet, "%d", cell->group->most_rank);
}

static void function_cell(const struct cell *cell)
{
    add_text(cell, cell->group->key.function);
}

static void inlined_cell(const struct cell *cell)
{
    add_text(cell, cell->group->key.inlined);
}

static void file_cell(const struct cell *cell)
{
    if (cell->group->key.file == NO_TEXT && for_people(cell) && cell->group->samples)
        sheet_add(cell->sheet, "(no debug information)");
    else if (cell->context->keys & BY_LINE)
        add_path(cell, cell->group->key.file);
    else
        add_text(cell, cell->group->key.file);
}

static void line_cell(const struct cell *cell)
{
    if (cell->group->key.file == NO_TEXT)
        add_text(cell, NO_TEXT);
    else
        sheet_add(cell->sheet, "%d", cell->group->key.line);
}

static void module_cell(const struct cell *cell)
{
    if (cell->context->keys & (BY_FUNCTION | BY_FILE))
        add_path(cell, cell->group->key.module);
    else
        add_text(cell, cell->group->key.module);
}

/* In place of a key: the column compares ranks, so it is left out where each row is one rank's. */
#define ACROSS_RANKS (1U << 31)

static const struct view_column {
    const char *headings[2]; /* by audience; %s is the amount's name */
    unsigned key;            /* that the view must have, or 0 */
    bool is_number;
    void (*fill)(const struct cell *cell);
} view_columns[] = {
    {{"Rank", "rank"}, BY_RANK, true, rank_cell},
    {{"Share", "percent"}, 0, true, percent_cell},
    {{"%s", "%s"}, 0, true, amount_cell},
    {{"Samples", "samples"}, 0, true, samples_cell},
    {{"Mean per rank", "rank_mean_%s"}, ACROSS_RANKS, true, mean_cell},
    {{"Most", "rank_most_%s"}, ACROSS_RANKS, true, most_cell},
    {{"On rank", "most_on_rank"}, ACROSS_RANKS, true, most_rank_cell},
    {{"Function", "function"}, BY_FUNCTION, false, function_cell},
    {{"File", "file"}, BY_FILE, false, file_cell},
    {{"Line", "line"}, BY_LINE, true, line_cell},
    {{"Module", "module"}, BY_MODULE, false, module_cell},
    {{"Inlined function", "inlined"}, BY_LINE, false, inlined_cell},
};
_Static_assert(LENGTH(view_columns) <= SHEET_MAX_COLUMNS, "raise SHEET_MAX_COLUMNS");

static bool is_shown(const struct view_column *column, const struct column_context *context)
{
    /* A program gets the same columns whatever the job. */
    if (column->key == ACROSS_RANKS)
        return !(context->keys & BY_RANK) && (context->audience == PROGRAMS || context->breakdown->ranks > 1);
    return (context->keys & column->key) == column->key;
}

static void add_heading(struct sheet *sheet, const struct view_column *column, const struct column_context *context)
{
    const char *pattern = column->headings[context->audience], *mark = strstr(pattern, "%s");
    const char *amount = !context->breakdown->is_time  ? context->event
                         : context->audience == PEOPLE ? "CPU time"
                                                       : "cpu_seconds";
    char heading[128];
    snprintf(heading, sizeof heading, "%.*s%s", mark ? (int)(mark - pattern) : (int)strlen(pattern), pattern,
             mark ? amount : "");
    sheet_add_column(sheet, heading, column->is_number);
}

void columns_fill(struct sheet *sheet, const struct column_context *context)
{
    for (size_t i = 0; i < LENGTH(view_columns); i++)
        if (is_shown(&view_columns[i], context))
            add_heading(sheet, &view_columns[i], context);
    for_each_row (const struct group, group, &context->breakdown->groups)
        for (size_t i = 0; i < LENGTH(view_columns); i++)
            if (is_shown(&view_columns[i], context))
                view_columns[i].fill(&(struct cell){sheet, context, group});
}
