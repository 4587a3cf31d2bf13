/* Which of a compiler's options that slow code down are in a DW_AT_producer. */
#pragma once

#include <stdint.h>

/* Of enum slow_build. 0 for NULL, and where the compiler did not record its options. */
int32_t build_options_judge(const char *producer);
