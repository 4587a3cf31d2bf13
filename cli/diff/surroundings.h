/* What differs around two jobs' code: often that is the whole answer. */
#pragma once

#include "cli/views/sheet.h"
#include "cli/views/words.h"
#include "hdf5schema/profile.h"

/* Fills a new sheet with a row for each difference. */
void surroundings_compare(struct sheet *sheet, struct profile *const profiles[2], enum audience audience);
