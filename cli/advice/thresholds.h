/* advice.conf: the installed one says which thresholds there are, and a site or a user may change them. */
#pragma once

#include "common/error.h"
#include "common/text_pool.h"

struct thresholds {
    struct text_pool names;
    struct table values;
    bool has_defaults;
};

/* After a failure it has all that was right. It is to be cleared in either case. */
bool thresholds_load(struct thresholds *thresholds, struct error *error);
void thresholds_clear(struct thresholds *thresholds);

/* 0 if there is none. */
double thresholds_get(struct thresholds *thresholds, const char *finding, const char *name);
