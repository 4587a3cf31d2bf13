#include "cli/views/sheet.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/views/json.h"
#include "cli/views/style.h"
#include "common/basics.h"
#include "common/text.h"

#define CELL_SIZE 4200
/* A longer cell pushes the rest of its own row along, rather than every row. */
#define MAX_WIDTH 56

struct sheet_column {
    bool is_number, is_used;
    int width;
};

void sheet_init(struct sheet *sheet)
{
    table_init(&sheet->columns, sizeof(struct sheet_column), 0);
    table_init(&sheet->cells, sizeof(row_id), 0);
    table_init(&sheet->bytes, 1, 0);
}

void sheet_clear(struct sheet *sheet)
{
    table_clear(&sheet->columns);
    table_clear(&sheet->cells);
    table_clear(&sheet->bytes);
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
    size_t size = (size_t)MIN(MAX(vsnprintf(text, sizeof text, format, arguments), 0) + 1, CELL_SIZE);
    va_end(arguments);
    table_append(&sheet->cells, &sheet->bytes.count);
    char *to = table_extend(&sheet->bytes, size);
    if (to)
        memcpy(to, text, size);
}

static const char *cell(const struct sheet *sheet, row_id index)
{
    return table_row(&sheet->bytes, *(row_id *)table_row(&sheet->cells, index));
}

row_id sheet_row_count(const struct sheet *sheet)
{
    return sheet->columns.count ? sheet->cells.count / sheet->columns.count - 1 : 0;
}

bool sheet_is_number(const struct sheet *sheet, row_id column)
{
    return ((const struct sheet_column *)table_row(&sheet->columns, column))->is_number;
}

const char *sheet_cell(const struct sheet *sheet, row_id row, row_id column)
{
    return cell(sheet, (row + 1) * sheet->columns.count + column);
}

bool sheet_is_whole(const struct sheet *sheet, struct error *error)
{
    return !(sheet->columns.failed || sheet->cells.failed || sheet->bytes.failed) || fail_memory(error);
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
    if (!sheet_is_whole(sheet, error))
        return false;
    for (row_id i = 0; i < sheet->cells.count; i++)
        if (characters(cell(sheet, i)) <= MAX_WIDTH)
            column_of(sheet, i)->width = MAX(column_of(sheet, i)->width, characters(cell(sheet, i)));
    for (row_id i = sheet->columns.count; i < sheet->cells.count; i++)
        column_of(sheet, i)->is_used = column_of(sheet, i)->is_used || *cell(sheet, i);
    struct style style = style_of(to);
    /* Spaces are owed until something follows them, so that no line ends in any. */
    for (row_id i = 0, owed = 0; i < sheet->cells.count; i++) {
        const struct sheet_column *column = column_of(sheet, i);
        int padding = MAX(column->width - characters(cell(sheet, i)), 0);
        char printable[CELL_SIZE];
        /* A column with nothing in it is left out. */
        if (!column->is_used && sheet_row_count(sheet)) {
            fputs(ends_row(sheet, i) ? "\n" : "", to);
            owed = ends_row(sheet, i) ? 0 : owed;
            continue;
        }
        owed += 2 + (column->is_number ? padding : 0);
        if (*cell(sheet, i)) {
            fprintf(to, "%*s%s%s%s", owed, "", i < sheet->columns.count ? style.strong : "",
                    text_printable(printable, sizeof printable, cell(sheet, i)),
                    i < sheet->columns.count ? style.plain : "");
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
    if (!sheet_is_whole(sheet, error))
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

bool sheet_print_json(FILE *to, struct sheet *sheet, struct error *error)
{
    if (!sheet_is_whole(sheet, error))
        return false;
    struct table keys;
    table_init(&keys, sizeof(char *), 0);
    for (row_id column = 0; column < sheet->columns.count; column++)
        table_append(&keys, &(char *){json_quote(cell(sheet, column))});
    fputc('[', to);
    for (row_id i = sheet->columns.count; !keys.failed && i < sheet->cells.count; i++) {
        row_id column = i % sheet->columns.count;
        const char *text = cell(sheet, i), *key = *(char **)table_row(&keys, column);
        fputs(column ? ", " : i > sheet->columns.count ? ",\n{" : "\n{", to);
        fputs(key ? key : "\"\"", to);
        fputs(": ", to);
        /* JSON has no inf or nan. */
        if (!*text || (sheet_is_number(sheet, column) && strchr(text, 'n')))
            fputs("null", to);
        else if (sheet_is_number(sheet, column))
            fputs(text, to);
        else
            json_write_text(to, text);
        fputs(ends_row(sheet, i) ? "}" : "", to);
    }
    fputs("\n]\n", to);
    bool failed = keys.failed;
    for_each_row (char *, key, &keys)
        free(*key);
    table_clear(&keys);
    return !failed || fail_memory(error);
}
