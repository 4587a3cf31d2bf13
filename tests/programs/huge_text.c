/* 512 MiB of text in 262,144 functions, each with a symbol and unwind information. It runs functions all over it. */
#include <stddef.h>

#include "burn.h"

#define FUNCTIONS 262144
#define FUNCTION_BYTES 2048
#define STRING(x) #x
#define NUMBER(x) STRING(x)

extern const char first_function[];
__asm__(".pushsection .text\n"
        ".macro function\n"
        ".type generated_function_\\@, %function\n"
        "generated_function_\\@: .cfi_startproc\n"
#if defined(__aarch64__)
        "1: subs x0, x0, #1; b.ne 1b; ret\n"
#else
        "1: dec %rdi; jnz 1b; ret\n"
#endif
        ".cfi_endproc\n"
        ".size generated_function_\\@, . - generated_function_\\@\n"
        ".balign " NUMBER(
            FUNCTION_BYTES) ", 0\n"
                            ".endm\n"
                            ".balign " NUMBER(
                                FUNCTION_BYTES) "\n"
                                                ".hidden first_function; .globl first_function; first_function:\n"
                                                ".rept " NUMBER(FUNCTIONS) "\nfunction\n.endr\n"
                                                                           ".popsection");

int main(void)
{
    size_t index = 0;
    for (double end = thread_seconds() + 3; thread_seconds() < end; index = (index + 104729) % FUNCTIONS)
        ((void (*)(long))(first_function + index * FUNCTION_BYTES))(2000000);
    return 0;
}
