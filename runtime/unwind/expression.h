/* The DWARF expressions found in call frame information: PLT entries, signal frames and realigned stacks use them. */
#pragma once

#include <elfutils/libdw.h>

#include "runtime/unwind/frame.h"

enum expression_result {
    EXPRESSION_DONE,
    EXPRESSION_UNREADABLE, /* it needs memory outside the stack copy */
    EXPRESSION_INVALID,
};

/* The canonical frame address, from what dwarf_frame_cfa gives. */
enum expression_result expression_cfa(const Dwarf_Op *ops, size_t count, const struct frame *frame, uint64_t *cfa);

/* A register's value in the caller, from what dwarf_frame_register gives. The value changes only on success. */
enum expression_result expression_register(const Dwarf_Op *ops, size_t count, const struct frame *frame, uint64_t cfa,
                                           uint64_t *value);
