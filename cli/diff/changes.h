/* What each function gained or lost between two jobs, and whether sampling alone could have done that. */
#pragma once

#include "cli/views/listing.h"
#include "hdf5schema/breakdown.h"

struct change {
    text_id function; /* the key, in the changes' own pool */
    double amounts[2];
};

struct changes {
    struct text_pool texts;
    struct table rows;
    bool is_time;
    double totals[2];
    double per_sample[2];
};

void changes_init(struct changes *changes);
void changes_clear(struct changes *changes);

/* Side 0 is A. Functions are matched by name, so that a library may change its version. */
void changes_add(struct changes *changes, int side, const struct profile *profile, const struct breakdown *functions);

/* The real ones first, and the largest of those. */
void changes_sort(struct changes *changes);

bool change_is_real(const struct changes *changes, const struct change *change);

void changes_fill(struct sheet *sheet, void *context, enum audience audience, int sheet_number);
