/* Quantities as people read them. Each returns its text by value, so several fit in one printf. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct words {
    char text[96];
};

/* "12 ms", "4.21 s", "38.5 min", "171 h" */
struct words words_seconds(double seconds);

/* "46,120,337" */
struct words words_number(double number);

/* "1 rank", "1,024 ranks" */
struct words words_count(int64_t count, const char *noun);

/* "31.7%". Only nothing is "0%", and only all is "100%". */
struct words words_percent(double part, double whole);

static inline struct words words_amount(double amount, bool is_time)
{
    return is_time ? words_seconds(amount) : words_number(amount);
}
