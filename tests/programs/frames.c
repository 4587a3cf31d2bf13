/* frames SCENE...: runs for a while under each kind of frame that is hard to unwind. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define SECONDS 0.3

static KEPT void leaf(void)
{
    BURN(SECONDS);
}

static KEPT void handler(int signal)
{
    leaf();
    NO_TAIL_CALL();
}

static KEPT void in_signal(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

/* With an aligned local, a variable size and arguments on the stack, GCC finds the frame through an expression. */
static KEPT void realigned(size_t size, long b, long c, long d, long e, long f, long g, long h, long i)
{
    _Alignas(256) char aligned[256];
    char *variable = alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
    leaf();
    __asm__ volatile("" : : "m"(i) : "memory");
}

static KEPT void in_realigned(void)
{
    void (*volatile call)(size_t, long, long, long, long, long, long, long, long) = realigned;
    call((size_t)getpid() % 100 + 1, 0, 0, 0, 0, 0, 0, 0, 0);
    NO_TAIL_CALL();
}

static KEPT void in_vdso(void)
{
    struct timespec now;
    for (double end = thread_seconds() + SECONDS; thread_seconds() < end;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Built with -fno-builtin, so that each call goes through the PLT to a function that does next to nothing. */
static KEPT void in_plt(void)
{
    for (double end = thread_seconds() + 2 * SECONDS; thread_seconds() < end;)
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("" : : "r"(strlen("")), "r"(labs(i)) : "memory");
}

static KEPT void recurse(int depth, size_t frame_bytes) // NOLINT(misc-no-recursion)
{
    char *bytes = memset(alloca(frame_bytes), 1, frame_bytes);
    if (depth)
        recurse(depth - 1, frame_bytes);
    else
        leaf();
    __asm__ volatile("" : : "r"(bytes) : "memory");
}

static KEPT void in_recursion(void)
{
    recurse(200, 16);
    NO_TAIL_CALL();
}

static KEPT void in_huge_frames(void)
{
    recurse(20, 8192);
    NO_TAIL_CALL();
}

static KEPT void *in_thread_body(void *unused)
{
    leaf();
    return unused;
}

static KEPT void in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread_body, NULL);
    pthread_join(thread, NULL);
}

/* Code with a frame pointer and no CFI, as a JIT compiler makes: count_down(steps). It runs wherever it is copied. */
extern const char count_down[], count_down_end[];
__asm__(
    ".pushsection .text\n"
    ".hidden count_down, count_down_end\n"
    ".globl count_down, count_down_end\n"
    ".type count_down, %function\n"
#if defined(__aarch64__)
    "count_down: stp x29, x30, [sp, #-48]!; mov x29, sp; 1: subs x0, x0, #1; b.ne 1b; ldp x29, x30, [sp], #48; ret\n"
#else
    "count_down: push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret\n"
#endif
    "count_down_end:\n"
    ".size count_down, count_down_end - count_down\n"
    ".popsection");

/* It has a frame pointer too, as code that calls into a JIT compiler's does. */
static KEPT void run_code(const void *code)
{
    for (double end = thread_seconds() + SECONDS; thread_seconds() < end;)
        ((void (*)(long))code)(1000000);
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
}

static void run_copy(char *place)
{
    size_t size = (size_t)(count_down_end - count_down);
    memcpy(place, count_down, size);
    __builtin___clear_cache(place, place + size);
    run_code(place);
}

static KEPT void in_assembly(void)
{
    run_code(count_down);
    NO_TAIL_CALL();
}

static KEPT void in_anonymous(void)
{
    run_copy(mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    NO_TAIL_CALL();
}

static KEPT void in_stack(void)
{
    _Alignas(4096) char page[4096];
    mprotect(page, sizeof page, PROT_READ | PROT_WRITE | PROT_EXEC);
    run_copy(page);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"signal", in_signal}, {"realigned", in_realigned}, {"vdso", in_vdso},
                  {"plt", in_plt},       {"recursion", in_recursion}, {"huge-frames", in_huge_frames},
                  {"thread", in_thread}, {"assembly", in_assembly},   {"anonymous", in_anonymous},
                  {"stack", in_stack}};
    for (int word = 1; word < argc; word++)
        for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
            if (strcmp(argv[word], scenes[i].name) == 0)
                scenes[i].play();
    return 0;
}
