#include "runtime/events/pmus.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"

void pmus_read(struct pmus *pmus, const char *folder)
{
    /* Only a core's PMU has a file "cpus". Those of caches and memory controllers have "cpumask". */
    char pattern[PATH_MAX], text[4096];
    snprintf(pattern, sizeof pattern, "%s/*/cpus", folder);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    *pmus = (struct pmus){0};
    for (size_t i = 0; i < found.gl_pathc && pmus->count < MAX_CORE_KINDS; i++) {
        const char *path = found.gl_pathv[i];
        if (file_read(text, sizeof text, "%s", path) && cpu_mask_parse(&pmus->kinds[pmus->count].cpus, text) &&
            file_read(text, sizeof text, "%.*s/type", (int)(strrchr(path, '/') - path), path))
            pmus->kinds[pmus->count++].type = (uint32_t)strtoul(text, NULL, 10);
    }
    globfree(&found);
    if (pmus->count < 2)
        *pmus = (struct pmus){.count = 1};
}
