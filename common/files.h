/* Small files, and the files installed beside the program. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* The start of the file at a printf-style path, terminated. False if it cannot be read or is empty. */
bool file_read(char *text, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* The plugin, the collector and the command lie side by side, so a tree works wherever it is put. PATH_MAX bytes. */
bool file_beside_self(char *path, const char *name, struct error *error);
