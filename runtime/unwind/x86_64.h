/* x86-64, as arch.h asks. The numbers are those of the System V psABI and of asm/perf_regs.h. */
#pragma once

#include <stdint.h>

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP,
};

#define ARCH_REGISTERS 17
#define ARCH_SP RSP
#define ARCH_FP RBP
#define ARCH_PC RIP
#define ARCH_RETURN RIP

#define ARCH_PERF_REGISTERS 0xff01ffU
static const uint8_t arch_perf_order[ARCH_REGISTERS] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                                        R8,  R9,  R10, R11, R12, R13, R14, R15};

/* Any of these can hold a frame's base: ld.so uses rbx, and libmvec r13. */
#define ARCH_SAVED 7
static const uint8_t arch_saved[ARCH_SAVED] = {RIP, RBP, RBX, R12, R13, R14, R15};

#define ARCH_CALL_PUSHES 8

/* The signal trampoline is libc's, and has CFI. */
#define ARCH_SIGNAL_RETURN_CODE ""
#define ARCH_SIGNAL_REGISTERS 0

static inline uint64_t arch_code_address(uint64_t address)
{
    return address;
}
