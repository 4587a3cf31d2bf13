/* Rising numbers as text, such as 0-3,8. What does not fit in a line is left off. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros. */
struct ranges {
    char text[48];
    int32_t first, last, count;
    bool is_cut;
};

/* A number that is repeated counts once. */
void ranges_add(struct ranges *ranges, int32_t number);

/* Ends in ",..." if any were left off. Nothing can be added afterwards. */
const char *ranges_text(struct ranges *ranges);
