/* Opens an ELF file for libdwfl, together with its separate debug file if this machine has one. */
#pragma once

#include <elfutils/libdwfl.h>

/* Takes the descriptor. Addresses are those of the file. NULL on failure; otherwise end *session after use. */
Dwfl_Module *debug_file_open(const char *path, int descriptor, Dwfl **session);
