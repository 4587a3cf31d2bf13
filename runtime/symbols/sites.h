/*
 * The sampled addresses of one module, in order. A lookup makes one pass over a table of the file, and each entry
 * claims the sites that it covers. That builds no index of the file, so memory follows the addresses seen.
 */
#pragma once

#include <elfutils/libdwfl.h>

#include "hdf5schema/profile.h"

struct site {
    uint64_t address;
    row_id location;

    /* The function around it: */
    bool has_start;
    uint64_t start;
    const char *symbol; /* NULL if it has none; points into the file */
    bool is_local;
    bool is_signal_return;

    /* The innermost scope of the debug information that has claimed it so far: */
    const void *scope;
    row_id function;
    row_id inlined_into;
};

struct sites {
    struct profile *profile;
    row_id module;
    struct site *begin, *end;
};

/* The first site at this address or after it; sites->end if there is none. */
static inline struct site *sites_from(const struct sites *sites, uint64_t address)
{
    struct site *low = sites->begin, *high = sites->end;
    while (low < high) {
        struct site *middle = low + (high - low) / 2;
        if (middle->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline row_id sites_function(const struct sites *sites, const char *name)
{
    struct function_row row = {.name = profile_intern(sites->profile, name), .module = sites->module};
    return table_intern(&sites->profile->functions, &row);
}

/* Gives each site's location its function: by symbol, or else by the offset where it starts. In functions.c. */
void sites_name_functions(const struct sites *sites, Dwfl_Module *file);

/* Gives each site's location its line and inlined callers. Returns whether any got them. In lines.c. */
bool sites_find_lines(const struct sites *sites, Dwfl_Module *file, int64_t deadline);
