/* What a node could not do as asked, gathered into one line: "not counted: A, B (reason); ...". */
#pragma once

#include <stddef.h>

#include "common/error.h"

#define MAX_NOTES 12

struct notes {
    int count;
    struct note {
        char what[64];
        struct error reason;
        char subjects[2048];
    } list[MAX_NOTES];
};

/* Subjects with the same fate and reason share an entry, and none is listed twice. The subject may be empty. */
void notes_add(struct notes *notes, const char *what, const char *subject, const char *reason);

/* Appends them, after "; " if the text is not empty. */
void notes_describe(const struct notes *notes, char *text, size_t size);
