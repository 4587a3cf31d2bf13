/*
 * What the unwinder knows of the processor. A file for each provides:
 *
 *   ARCH_REGISTERS        how many registers a sample has; they are indexed by their DWARF numbers
 *   ARCH_SP, ARCH_FP      the stack and frame pointers
 *   ARCH_PC, ARCH_RETURN  the program counter, and the column of the return address
 *   ARCH_PERF_REGISTERS   the mask to ask the kernel for, and arch_perf_order, the DWARF number of each in a sample
 *   arch_saved            the ARCH_SAVED registers that a caller's rule may depend on, ARCH_RETURN and ARCH_FP first
 *   ARCH_CALL_PUSHES      the bytes that a call instruction puts on the stack
 *   ARCH_SIGNAL_RETURN_CODE  the code of a signal trampoline that has no CFI, or ""; and ARCH_SIGNAL_REGISTERS, how far
 *                         above sp it has the interrupted registers
 *   arch_code_address()   a return address without any bits that are not address
 */
#pragma once

#if defined(__x86_64__)
#include "runtime/unwind/x86_64.h"
#elif defined(__aarch64__)
#include "runtime/unwind/aarch64.h"
#else
#error "psprofile has no unwinder for this processor"
#endif
