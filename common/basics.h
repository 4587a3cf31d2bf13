/* Array lengths, comparisons and clocks. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define LENGTH(array) (sizeof(array) / sizeof(array)[0])

/* Unlike the usual macros, these evaluate each argument once. They nest, since each use has names of its own. */
#define MIN(a, b) PICK(a, <, b, __COUNTER__)
#define MAX(a, b) PICK(a, >, b, __COUNTER__)
#define PICK(a, order, b, use) PICK_NAMED(a, order, b, use)
#define PICK_NAMED(a, order, b, use)                               \
    ({                                                             \
        __typeof__((a) + (b)) first##use = (a), second##use = (b); \
        first##use order second##use ? first##use : second##use;   \
    })

/* Every time and duration is a count of nanoseconds. */
#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* The clock of deadlines. */
static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline int64_t timeval_nanoseconds(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

/* The result that qsort wants, for numbers of any type. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
