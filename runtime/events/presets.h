/* PAPI's presets, as sums of this machine's native events. PAPI only supplies its tables: it counts nothing. */
#pragma once

#include "hdf5schema/formula.h"

/* PAPI's own limits. A native name with all its unit masks can be longer than any that a user may give. */
#define MAX_TERMS 12
#define NATIVE_NAME_SIZE 256

struct preset {
    int count;
    struct {
        char native[NATIVE_NAME_SIZE];
        double factor;
    } terms[MAX_TERMS];
};

bool is_preset_name(const char *name);

/* The name is in upper case. False with the reason if this processor has no such preset. */
bool preset_find(struct preset *preset, const char *name, struct error *error);

/* Sets the factors from PAPI's postfix notation, such as "N0|N1|2|*|+|". False unless that is linear in the events. */
bool preset_apply_postfix(struct preset *preset, const char *postfix);

/* Every preset that PAPI has a name for, on any machine. False if PAPI cannot start. */
typedef void event_visitor(void *context, const char *name, const char *description);
bool presets_visit(event_visitor *visit, void *context);
