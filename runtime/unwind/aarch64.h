/* AArch64, as arch.h asks. x0 to x30 and sp have the same numbers in DWARF and in asm/perf_regs.h. */
#pragma once

#include <stdint.h>

#define ARCH_REGISTERS 33
#define ARCH_FP 29
#define ARCH_RETURN 30
#define ARCH_SP 31
#define ARCH_PC 32

#define ARCH_PERF_REGISTERS UINT64_C(0x1ffffffff)
static const uint8_t arch_perf_order[ARCH_REGISTERS] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                        11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                        22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};

/* Outside a prologue, a frame's base is sp or x29. */
#define ARCH_SAVED 2
static const uint8_t arch_saved[ARCH_SAVED] = {ARCH_RETURN, ARCH_FP};

/* A call leaves its return address in x30, where a leaf keeps it. */
#define ARCH_CALL_PUSHES 0

/*
 * The vDSO's signal trampoline has no CFI, so it is known by its code: mov x8, #139 (rt_sigreturn); svc #0. Above sp
 * lie a siginfo_t, the head of a ucontext_t and the fault address, and then the registers in their own order.
 */
#define ARCH_SIGNAL_RETURN_CODE "\x68\x11\x80\xd2\x01\x00\x00\xd4"
#define ARCH_SIGNAL_REGISTERS (128 + 176 + 8)

/* Pointer authentication signs a return address in the bits above the 48 of user space. */
static inline uint64_t arch_code_address(uint64_t address)
{
    return address & ((UINT64_C(1) << 48) - 1);
}
