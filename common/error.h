/* Why something failed, as a sentence for the user: the cause, and the way out where there is one. */
#pragma once

#include <stdbool.h>

struct error {
    char text[2048];
};

/* Formats like printf, %m included, and leaves errno alone. An argument may be error->text itself. */
void error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For `return fail(error, ...)` in a function that returns whether it worked. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)
#define fail_memory(error) fail(error, "out of memory")
