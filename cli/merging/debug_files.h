/* Programs and debug files that the user supplies after the job, found by build ID wherever they lie. */
#pragma once

#include "runtime/symbols/symbols.h"

/*
 * An opener that prefers those to the files at the modules' own paths. The place is a file or a folder, which is
 * searched to any depth. There is one for the process.
 */
bool debug_files_search(struct module_opener *opener, struct profile *profile, const char *place, struct error *error);
