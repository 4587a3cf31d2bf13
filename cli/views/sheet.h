/* A table of text cells, and the formats that it can be printed in. Whatever a cell holds, it stays text. */
#pragma once

#include <stdio.h>

#include "common/error.h"
#include "common/text_pool.h"

struct sheet {
    struct table columns;
    struct table cells; /* row by row, the headings first */
    struct text_pool texts;
};

void sheet_init(struct sheet *sheet);
void sheet_clear(struct sheet *sheet);

/* All columns come before any cell. */
void sheet_add_column(struct sheet *sheet, const char *heading, bool is_number);

/* The next cell, left to right. */
void sheet_add(struct sheet *sheet, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Each is false if memory ran out while the sheet was filled. */
bool sheet_print_text(FILE *to, struct sheet *sheet, struct error *error);
bool sheet_print_csv(FILE *to, struct sheet *sheet, struct error *error);
