#include "cli/views/sheet.h"

#include <stdarg.h>
#include <string.h>

#include "common/basics.h"
#include "common/text.h"

#define CELL_SIZE 4200
/* A longer cell pushes the rest of its own row along, rather than every row. */
#define MAX_WIDTH 56

struct sheet_column {
    bool is_number;
    int width;
};

void sheet_init(struct sheet *sheet)
{
    table_init(&sheet->columns, sizeof(struct sheet_column), 0);
    table_init(&sheet->cells, sizeof(text_id), 0);
    text_pool_init(&sheet->texts);
}

void sheet_clear(struct sheet *sheet)
{
    table_clear(&sheet->columns);
    table_clear(&sheet->cells);
    text_pool_clear(&sheet->texts);
}

void sheet_add_column(struct sheet *sheet, const char *heading, bool is_number)
{
    table_append(&sheet->columns, &(struct sheet_column){.is_number = is_number});
    sheet_add(sheet, "%s", heading);
}

void sheet_add(struct sheet *sheet, const char *format, ...)
{
    char text[CELL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    table_append(&sheet->cells, &(text_id){text_pool_intern(&sheet->texts, text)});
}

static const char *cell(const struct sheet *sheet, row_id index)
{
    return text_pool_get(&sheet->texts, *(text_id *)table_row(&sheet->cells, index));
}

static bool is_whole(const struct sheet *sheet, struct error *error)
{
    return !(sheet->columns.failed || sheet->cells.failed || sheet->texts.entries.failed) || fail_memory(error);
}

static int characters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static struct sheet_column *column_of(const struct sheet *sheet, row_id index)
{
    return table_row(&sheet->columns, index % sheet->columns.count);
}

static bool ends_row(const struct sheet *sheet, row_id index)
{
    return (index + 1) % sheet->columns.count == 0;
}

bool sheet_print_text(FILE *to, struct sheet *sheet, struct error *error)
{
    if (!is_whole(sheet, error))
        return false;
    for (row_id i = 0; i < sheet->cells.count; i++)
        if (characters(cell(sheet, i)) <= MAX_WIDTH)
            column_of(sheet, i)->width = MAX(column_of(sheet, i)->width, characters(cell(sheet, i)));
    /* Spaces are owed until something follows them, so that no line ends in any. */
    for (row_id i = 0, owed = 0; i < sheet->cells.count; i++) {
        const struct sheet_column *column = column_of(sheet, i);
        int padding = MAX(column->width - characters(cell(sheet, i)), 0);
        char printable[CELL_SIZE];
        owed += 2 + (column->is_number ? padding : 0);
        if (*cell(sheet, i)) {
            fprintf(to, "%*s%s", owed, "", text_printable(printable, sizeof printable, cell(sheet, i)));
            owed = 0;
        }
        owed = ends_row(sheet, i) ? 0 : owed + (column->is_number ? 0 : padding);
        if (ends_row(sheet, i))
            fputc('\n', to);
    }
    return true;
}

/* RFC 4180. Control characters go, since CSV is often printed; an apostrophe keeps a spreadsheet from seeing a formula.
 */
static void print_field(FILE *to, const char *text)
{
    char printable[CELL_SIZE];
    text_printable(printable, sizeof printable, text);
    const char *start = printable + strspn(printable, " ");
    bool is_formula = *start && strchr("=+-@", *start), is_quoted = is_formula || strpbrk(printable, ",\";");
    if (!is_quoted) {
        fputs(printable, to);
        return;
    }
    fputs(is_formula ? "\"'" : "\"", to);
    for (const char *at = printable; *at; at++) {
        if (*at == '"')
            fputc('"', to);
        fputc(*at, to);
    }
    fputc('"', to);
}

bool sheet_print_csv(FILE *to, struct sheet *sheet, struct error *error)
{
    if (!is_whole(sheet, error))
        return false;
    for (row_id i = 0; i < sheet->cells.count; i++) {
        if (column_of(sheet, i)->is_number && i >= sheet->columns.count)
            fputs(cell(sheet, i), to);
        else
            print_field(to, cell(sheet, i));
        fputc(ends_row(sheet, i) ? '\n' : ',', to);
    }
    return true;
}
