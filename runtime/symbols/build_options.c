#include "runtime/symbols/build_options.h"

#include <string.h>

#include "common/basics.h"
#include "hdf5schema/schema.h"

int32_t build_options_judge(const char *producer)
{
    static const char *const checks[] = {" -fbounds-check", " -fcheck=all", " -fcheck=bounds",    " -check bounds",
                                         " -check all",     " -Mbounds",    " -fsanitize=address"};
    const char *level = NULL;
    if (!producer)
        return 0;
    for (const char *at = producer; (at = strstr(at, " -O")); at++)
        level = at + 3;
    /* GCC records -g with its other options, and without -O it does not optimise. */
    bool is_unoptimised = level ? *level == '0' : strncmp(producer, "GNU ", 4) == 0 && strstr(producer, " -g");
    int32_t slow_build = is_unoptimised ? BUILT_WITHOUT_OPTIMISING : 0;
    for (size_t i = 0; i < LENGTH(checks); i++)
        slow_build |= strstr(producer, checks[i]) ? BUILT_WITH_CHECKS : 0;
    return slow_build;
}
