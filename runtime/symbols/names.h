/* A linker's symbol as its programmer would write it. */
#pragma once

#include <stddef.h>

#define NAME_SIZE 1024

/*
 * Demangles C++ and Rust, without parameters; writes Fortran module procedures as module::procedure; names an OpenMP
 * body after the function around it; and drops symbol versions and the suffixes of compilers' clones.
 */
void name_readable(char name[NAME_SIZE], const char *symbol);
