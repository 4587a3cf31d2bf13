/* Escape sequences for a terminal, or empty texts for anything else and under NO_COLOR. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct style {
    const char *strong, *warning, *faint, *plain;
};

static inline struct style style_of(FILE *to)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool has_colour = !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0) && isatty(fileno(to));
    return has_colour ? (struct style){"\033[1m", "\033[1;35m", "\033[36m", "\033[0m"} : (struct style){"", "", "", ""};
}
