/* Text that comes from users and their programs. Every result is terminated, and cut to fit its buffer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies text as valid UTF-8: a byte that is not becomes U+FFFD, and no character is cut in half. Returns out. */
char *text_valid(char *out, size_t size, const char *text);

/* As text_valid, and control characters become '?', so that a terminal or a log shows one harmless line. */
char *text_printable(char *out, size_t size, const char *text);

/* Appends like snprintf. Returns whether all of it fitted. */
bool text_append(char *out, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* Appends a word, in quotes if a shell would need them. */
void text_append_word(char *out, size_t size, const char *word);

/* Cuts the spaces off both ends, in place. */
char *text_trim(char *text);

bool text_ends_with(const char *text, const char *suffix);

/* Whether the text is a decimal number from least to most, and nothing else. */
bool text_to_number(const char *text, int64_t least, int64_t most, int64_t *number);

/* The table's entries each start with a `const char *` name. Letter case is ignored. NULL if none matches. */
#define name_find(name, table) name_find_in(name, table, sizeof(table) / sizeof(table)[0], sizeof(table)[0])
const void *name_find_in(const char *name, const void *table, size_t count, size_t entry_size);

/* The name in such a table that takes the fewest edits to reach. */
#define name_nearest(name, table) name_nearest_in(name, table, sizeof(table) / sizeof(table)[0], sizeof(table)[0])
const char *name_nearest_in(const char *name, const void *table, size_t count, size_t entry_size);
