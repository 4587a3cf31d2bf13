/* What the unit tests share. Each file defines a group with UNIT_GROUP, and main.c runs them all. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

/* cmocka has a macro of this name, and so has common/error.h. */
#undef fail
#undef fail_msg

#include "common/basics.h"
#include "hdf5schema/profile.h"

void unit_register(const char *name, const struct CMUnitTest *tests, size_t count);

#define UNIT_GROUP(name, ...)                                     \
    __attribute__((constructor)) static void register_group(void) \
    {                                                             \
        static const struct CMUnitTest tests[] = {__VA_ARGS__};   \
        unit_register(name, tests, LENGTH(tests));                \
    }

/* A number below the bound, from a sequence that starts again for each group. */
uint64_t random_below(uint64_t bound);

#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

/* A path in a folder that is removed at the end. Valid until the next call. */
const char *scratch_path(const char *name);
FILE *scratch_open(const char *name, const char *mode);

/* A shard as a collector would write it: the same for the same arguments, and a later checkpoint holds an earlier one.
 */
struct profile *example_shard(int step, int node, int checkpoint);

/* Into the scratch folder. */
void write_example(const struct profile *profile, const char *name);

/* Of two merged profiles: every table, the summary too, row for row. */
void assert_same_contents(const struct profile *a, const struct profile *b);
