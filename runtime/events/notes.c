#include "runtime/events/notes.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"

static bool is_listed(const char *subjects, const char *subject)
{
    size_t length = strlen(subject);
    for (const char *at = subjects; (at = strstr(at, subject)) && *at; at++)
        if ((at == subjects || at[-1] == ' ') && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

void notes_add(struct notes *notes, const char *what, const char *subject, const char *reason)
{
    struct note *note = notes->list;
    while (note < notes->list + notes->count &&
           (strcmp(note->what, what) != 0 || strcmp(note->reason.text, reason) != 0))
        note++;
    if (note == notes->list + MAX_NOTES)
        return;
    if (note == notes->list + notes->count) {
        notes->count++;
        *note = (struct note){0};
        snprintf(note->what, sizeof note->what, "%s", what);
        error_set(&note->reason, "%s", reason);
    }
    if (*subject && !is_listed(note->subjects, subject))
        text_append(note->subjects, sizeof note->subjects, "%s%s", *note->subjects ? ", " : "", subject);
}

void notes_describe(const struct notes *notes, char *text, size_t size)
{
    for (const struct note *note = notes->list; note < notes->list + notes->count; note++)
        text_append(text, size, "%s%s%s%s (%s)", *text ? "; " : "", note->what, *note->subjects ? ": " : "",
                    note->subjects, note->reason.text);
}
