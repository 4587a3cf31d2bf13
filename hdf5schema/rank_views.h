/* /ranks/RANK/TABLE: virtual datasets that show one rank's rows of the RANK_VIEWS tables. */
#pragma once

#include "hdf5schema/record.h"

/* The tables are in the file already. */
bool rank_views_write(const struct profile *profile, hid_t file);
