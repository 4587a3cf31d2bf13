/* Names as exports hold them. Other tools print them as they are, so none has a control character. */
#pragma once

#include <stdio.h>

#include "cli/exporters/call_tree.h"

/* Returned by value, so that `printable(tree, id).text` can be an argument. */
struct name {
    char text[PROFILE_TEXT_SIZE];
};

struct name printable(const struct call_tree *tree, text_id text);

/* The job's command, or else its ID. */
struct name job_title(const struct call_tree *tree);

/* The event, with nothing but letters, digits and underscores. */
struct name event_identifier(const struct call_tree *tree);

struct substitution {
    const char *from, *to;
};

/* Printable text, with what a format reserves replaced in any letter case. No replacement is cut in half. */
struct name substituted(const char *text, const struct substitution *table, size_t count);

/* Printable text, escaped for an element or an attribute. */
void xml_write_text(FILE *to, const char *text);
void xml_write_element(FILE *to, const char *tag, const char *text);
