/* How far a long piece of work has come, for whoever shows it or watches that it goes on. */
#pragma once

#include <stdint.h>

/* One for the process, or NULL. `part` is from 0 to 1. */
extern void (*activity_listener)(const char *stage, double part);

static inline void activity_note(const char *stage, int64_t done, int64_t total)
{
    if (activity_listener)
        activity_listener(stage, total > 0 ? (double)done / (double)total : 0);
}
