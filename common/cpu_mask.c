#include "common/cpu_mask.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

/* cpu_set_t is an array of these. */
#define WORD_BITS ((int)sizeof(unsigned long) * 8)
#define WORDS (CPU_MASK_BITS / WORD_BITS)

static const unsigned long *words_of(const struct cpu_mask *mask)
{
    return (const unsigned long *)mask->parts;
}

int cpu_mask_next(const struct cpu_mask *mask, int cpu)
{
    for (; cpu < CPU_MASK_BITS; cpu += WORD_BITS - cpu % WORD_BITS) {
        unsigned long rest = words_of(mask)[cpu / WORD_BITS] >> cpu % WORD_BITS;
        if (rest)
            return cpu + __builtin_ctzl(rest);
    }
    return CPU_MASK_BITS;
}

void cpu_mask_join(struct cpu_mask *into, const struct cpu_mask *other)
{
    CPU_OR_S(sizeof *into, into->parts, into->parts, other->parts);
}

bool cpu_mask_within(const struct cpu_mask *part, const struct cpu_mask *whole)
{
    unsigned long outside = 0;
    for (int i = 0; i < WORDS; i++)
        outside |= words_of(part)[i] & ~words_of(whole)[i];
    return !outside;
}

char *cpu_mask_format(const struct cpu_mask *mask, char *text, size_t size)
{
    *text = '\0';
    for_each_cpu (cpu, mask) {
        if (!cpu_mask_has(mask, cpu - 1))
            text_append(text, size, "%s%d", *text ? "," : "", cpu);
        else if (!cpu_mask_has(mask, cpu + 1))
            text_append(text, size, "-%d", cpu);
    }
    return text;
}

/* -1 if no CPU's number comes next. */
static long take_number(const char **at)
{
    char *end;
    long number = strtol(*at, &end, 10);
    bool is_cpu = end != *at && number >= 0 && number < CPU_MASK_BITS;
    *at = end + strspn(end, " \t\r\n");
    return is_cpu ? number : -1;
}

bool cpu_mask_parse(struct cpu_mask *mask, const char *text)
{
    *mask = (struct cpu_mask){0};
    do {
        long first = take_number(&text), last = first;
        if (*text == '-') {
            text++;
            last = take_number(&text);
        }
        if (first < 0 || last < first)
            return false;
        while (first <= last)
            cpu_mask_add(mask, (int)first++);
    } while (*text++ == ',');
    return text[-1] == '\0';
}
