#include "common/host_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define MAX_DIGITS 9

struct expansion {
    void (*visit)(void *context, const char *name);
    void *context;
    int left;
    char name[HOST_NAME_SIZE];
};

/* Null if there is no number. */
static const char *take_number(const char *at, long *number)
{
    size_t digits = strspn(at, DIGITS);
    *number = strtol(at, NULL, 10);
    return digits && digits <= MAX_DIGITS ? at + digits : NULL;
}

/* Adds the rest of one entry to the name so far, and returns that entry's end or NULL. Each level adds to the name. */
// NOLINTNEXTLINE(misc-no-recursion)
static const char *expand(struct expansion *expansion, size_t length, const char *at)
{
    size_t plain = strcspn(at, "[,");
    if (length + plain + MAX_DIGITS >= HOST_NAME_SIZE)
        return NULL;
    length += (size_t)sprintf(expansion->name + length, "%.*s", (int)plain, at);
    at += plain;
    if (*at != '[') {
        if (!length || expansion->left-- == 0)
            return NULL;
        expansion->visit(expansion->context, expansion->name);
        return at;
    }
    const char *close = strchr(at, ']'), *end = NULL;
    while (close && at < close) {
        long first, last;
        int width = (int)strspn(++at, DIGITS);
        at = take_number(at, &first);
        last = first;
        if (!at || (*at == '-' && !(at = take_number(at + 1, &last))) || last < first || (*at != ',' && at != close))
            return NULL;
        for (long number = first; number <= last; number++)
            if (!(end = expand(expansion, length + (size_t)sprintf(expansion->name + length, "%0*ld", width, number),
                               close + 1)))
                return NULL;
    }
    return end;
}

bool host_list_visit(const char *list, void (*visit)(void *context, const char *name), void *context)
{
    struct expansion expansion = {visit, context, HOST_LIST_MAX, ""};
    while (list && *list)
        list = expand(&expansion, 0, list + (*list == ','));
    return list;
}
