/* Native events, by libpfm4's names. Its header replaces the kernel's, so nothing here speaks of perf_event_attr. */
#pragma once

#include <stdint.h>

#include "runtime/events/presets.h"

struct encoding {
    bool is_known;
    uint32_t type; /* as in perf_event_attr */
    uint64_t config, config1, config2;
};

/* For this machine. On a hybrid one, pmu_type picks the kind of core; otherwise it is 0. Also takes perf's rHEX. */
bool native_encode(struct encoding *encoding, const char *name, uint32_t pmu_type, struct error *error);

/*
 * Whether any processor in libpfm4's tables has the event. One of a PMU that they lack may be for nodes of another
 * architecture, and passes. Call it before anything else here or in presets.h.
 */
bool native_exists_anywhere(const char *name);

/* The events of this machine's cores, each followed by its unit masks as EVENT:MASK. */
void natives_visit(event_visitor *visit, void *context);
