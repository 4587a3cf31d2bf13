/* loops CPU:MILLIONS...: runs that many million instructions on each CPU in turn. With CPU "-" it stays where it is. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "burn.h"

static KEPT void two_instructions_a_turn(long turns)
{
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        cpu_set_t set;
        CPU_ZERO(&set);
        CPU_SET(strtoul(argv[i], NULL, 10), &set);
        if (!strchr(argv[i], ':') || (argv[i][0] != '-' && sched_setaffinity(0, sizeof set, &set) != 0))
            return 1;
        two_instructions_a_turn(strtol(strchr(argv[i], ':') + 1, NULL, 10) * 500000);
    }
    return 0;
}
