/* The columns that a view can have, in one table, and which of them a breakdown gets. */
#pragma once

#include "cli/views/sheet.h"
#include "hdf5schema/breakdown.h"

enum audience {
    PEOPLE,   /* rounded figures with units, and short paths */
    PROGRAMS, /* plain numbers, with the unit in the heading, and whole paths */
};

struct column_context {
    const struct profile *profile;
    struct breakdown *breakdown;
    const char *event;
    unsigned keys;
    enum audience audience;
};

/* Gives an empty sheet its columns, and a row for each group. */
void columns_fill(struct sheet *sheet, const struct column_context *context);
