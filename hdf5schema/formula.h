/* The formulas of derived metrics: numbers, names, + - * / and parentheses. */
#pragma once

#include "common/error.h"

/* The most bytes of an event's name, terminator included, and the most different names in a formula. */
#define EVENT_NAME_SIZE 128
#define FORMULA_MAX_NAMES 16

/* Names that are no events. */
#define VARIABLE_CPU_SECONDS "cpu_seconds"
#define VARIABLE_WALL_SECONDS "wall_seconds"
#define VARIABLE_LINE_BYTES "cache_line_bytes"
bool formula_is_variable(const char *name);

/* "cycles" for PAPI_TOT_CYC and "instructions" for PAPI_TOT_INS; otherwise the name itself. */
const char *event_usual_name(const char *name);

/* Letter case aside, and with those two pairs as one. */
bool event_names_equal(const char *a, const char *b);

struct formula {
    const char *text;
    int count;
    char names[FORMULA_MAX_NAMES][EVENT_NAME_SIZE];
};

/* Checks the text, which must outlive the formula, and lists its names. */
bool formula_parse(struct formula *formula, const char *text, struct error *error);

/* With a value for each name. NAN if any is NAN, or after a division by zero. */
double formula_evaluate(const struct formula *formula, const double *values);
