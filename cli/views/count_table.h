/* Each counted event and metric across the ranks: `report --by event`, and part of the default report. */
#pragma once

#include "cli/views/sheet.h"
#include "cli/views/words.h"
#include "hdf5schema/profile.h"

/* Fills an empty sheet from the summary. The short form has only the job's figure and the extremes. */
void count_table_fill(struct sheet *sheet, const struct profile *profile, enum audience audience, bool is_short);
