/* Files of NAME = VALUE lines under [sections], as people save them: the installed one, the site's, and the user's. */
#pragma once

#include "common/error.h"

struct setting {
    const char *section, *name, *value;
    const char *origin; /* FILE:LINE */
    bool is_installed;
};

struct settings_reader {
    bool (*take)(void *context, const struct setting *setting, struct error *problem);
    void *context;
};

/* Reads on past a wrong line. False with the first problem, and where it is. Only the installed file need exist. */
bool settings_load(const struct settings_reader *reader, const char *name, const char *user_path, struct error *error);
