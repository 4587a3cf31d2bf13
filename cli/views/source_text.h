/* Lines of the program's source files, where those are on this machine. */
#pragma once

#include "hdf5schema/profile.h"

#define SOURCE_LINE_SIZE 160

struct sources {
    struct table files;
    text_id changed; /* one that has been written since the job ran, if any */
};

void sources_init(struct sources *sources);
void sources_clear(struct sources *sources);

/* Without its indent, and cut to fit. Empty if there is no such line. Returns the text. */
char *source_line(struct sources *sources, const struct profile *profile, text_id file, int32_t line, char *text);
