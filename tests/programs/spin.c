/* spin SECONDS: reads the clock in a loop, and prints the share of the time that something else took from it. */
#include <stdio.h>
#include <stdlib.h>

#include "common/basics.h"

/* Far more than a turn of the loop, and less than any interrupt. */
#define GAP 500

int main(int argc, char **argv)
{
    int64_t length = argc > 1 ? (int64_t)(strtod(argv[1], NULL) * 1e9) : SECOND, stolen = 0;
    for (int64_t before = clock_now(), end = before + length, now; before < end; before = now)
        if ((now = clock_now()) - before > GAP)
            stolen += now - before;
    printf("%.9f\n", (double)stolen / (double)length);
    return 0;
}
