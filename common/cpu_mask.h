/* A set of up to 8192 CPUs, the most that Linux is built for. CPUs have the kernel's numbers. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct cpu_mask {
    cpu_set_t parts[8];
};
#define CPU_MASK_BITS ((int)sizeof(struct cpu_mask) * 8)

/* False for any number outside the mask, -1 too. */
static inline bool cpu_mask_has(const struct cpu_mask *mask, int cpu)
{
    return CPU_ISSET_S((size_t)cpu, sizeof *mask, mask->parts);
}

static inline void cpu_mask_add(struct cpu_mask *mask, int cpu)
{
    CPU_SET_S((size_t)cpu, sizeof *mask, mask->parts);
}

static inline int cpu_mask_count(const struct cpu_mask *mask)
{
    return CPU_COUNT_S(sizeof *mask, mask->parts);
}

/* The binding of a thread, or of the caller for 0. */
static inline bool cpu_mask_of_thread(struct cpu_mask *mask, pid_t tid)
{
    return sched_getaffinity(tid, sizeof *mask, mask->parts) == 0;
}

/* The first CPU from this one on, or CPU_MASK_BITS. */
int cpu_mask_next(const struct cpu_mask *mask, int cpu);

#define for_each_cpu(cpu, mask) \
    for (int cpu = cpu_mask_next(mask, 0); (cpu) < CPU_MASK_BITS; (cpu) = cpu_mask_next(mask, (cpu) + 1))

void cpu_mask_join(struct cpu_mask *into, const struct cpu_mask *other);
bool cpu_mask_within(const struct cpu_mask *part, const struct cpu_mask *whole);

/* As the kernel writes them: "0-3,8". Formatting returns the text. */
char *cpu_mask_format(const struct cpu_mask *mask, char *text, size_t size);
bool cpu_mask_parse(struct cpu_mask *mask, const char *text);
