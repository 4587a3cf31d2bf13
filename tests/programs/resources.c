/* resources SCENE [ARGUMENT...]: uses known amounts of CPUs, memory, waiting and I/O. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define MEBIBYTE ((size_t)1 << 20)

static void move_to(size_t cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        exit(1);
}

static KEPT void work(double seconds)
{
    BURN(seconds);
}

/* "walker" spends 0.6 s on CPU 0 and 1.2 s on CPU 1. "sitter" spends 0.9 s on CPU 0, most of it in system calls. */
static void *visit_cpus(void *name)
{
    pthread_setname_np(pthread_self(), name);
    move_to(0);
    if (strcmp(name, "sitter") == 0) {
        while (thread_seconds() < 0.9) {
        }
        return NULL;
    }
    work(0.6);
    move_to(1);
    work(1.2);
    return NULL;
}

static void cpus(char **arguments)
{
    pthread_t walker, sitter;
    pthread_create(&walker, NULL, visit_cpus, "walker");
    pthread_create(&sitter, NULL, visit_cpus, "sitter");
    pthread_join(walker, NULL);
    pthread_join(sitter, NULL);
}

static void *touched(size_t bytes, int sharing)
{
    return memset(mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0), 1, bytes);
}

/* peak MEBIBYTES: the peak ends 0.3 s before the exit. */
static void peak(char **arguments)
{
    size_t bytes = strtoul(arguments[0], NULL, 10) * MEBIBYTE;
    munmap(touched(bytes, MAP_PRIVATE), bytes);
    usleep(300000);
}

/* Four processes share 200 MiB, and each has 25 MiB of its own. */
static void shared(char **arguments)
{
    void *memory = touched(200 * MEBIBYTE, MAP_SHARED);
    int child = 3;
    while (child && fork() != 0)
        child--;
    memset(memory, 2, 200 * MEBIBYTE);
    touched(25 * MEBIBYTE, MAP_PRIVATE);
    sleep(2);
    while (!child && wait(NULL) > 0) {
    }
}

static void copy(int from, int to, size_t read_mebibytes, size_t written_mebibytes)
{
    static char block[MEBIBYTE];
    while (read_mebibytes--)
        if (read(from, block, sizeof block) != sizeof block)
            exit(1);
    while (written_mebibytes--)
        if (write(to, block, sizeof block) != sizeof block)
            exit(1);
}

/* Computes for 0.5 s, sleeps for 0.5 s, and then at the last moment reads 30 MiB and writes 70. */
static void phases(char **arguments)
{
    work(0.5);
    usleep(500000);
    copy(open("/dev/zero", O_RDONLY), open("/dev/null", O_WRONLY), 30, 70);
}

static void *play_part(void *name)
{
    pthread_setname_np(pthread_self(), name);
    move_to(0);
    if (strcmp(name, "sleeper") == 0) {
        for (int i = 0; i < 100; i++)
            usleep(5000);
    } else if (strcmp(name, "writer") == 0) {
        touched(8 * MEBIBYTE, MAP_SHARED);
        copy(-1, open("/dev/null", O_WRONLY), 0, 40);
    } else {
        work(0.5);
    }
    pause();
    return NULL;
}

/* Two "rivals" share one CPU for 0.5 s each. */
static void parts(char **arguments)
{
    static char *const names[] = {"rival", "rival", "sleeper", "writer"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        pthread_create(&(pthread_t){0}, NULL, play_part, names[i]);
    sleep(2);
}

static void *read_zeros(void *unused)
{
    pthread_setname_np(pthread_self(), "reader");
    for (int zero = open("/dev/zero", O_RDONLY); thread_seconds() < 1;)
        copy(zero, -1, 20, 0);
    pause();
    return unused;
}

/* One thread computes for 1 s, while another spends 1 s in the kernel. */
static void reader(char **arguments)
{
    pthread_create(&(pthread_t){0}, NULL, read_zeros, NULL);
    work(1);
    usleep(600000);
}

/* 100 MiB, which three children inherit and only later each write to. */
static void copied(char **arguments)
{
    void *memory = touched(100 * MEBIBYTE, MAP_PRIVATE);
    for (int child = 0; child < 3; child++) {
        if (fork() == 0) {
            usleep(500000);
            __asm__ volatile("" : : "r"(memset(memory, 2, 100 * MEBIBYTE)) : "memory");
            sleep(2);
            _exit(0);
        }
    }
    while (wait(NULL) > 0) {
    }
}

static int linger(void *unused)
{
    return usleep(500000);
}

static void *hold_memory(void *unused)
{
    char *memory = touched(100 * MEBIBYTE, MAP_PRIVATE);
    clone(linger, memory + MEBIBYTE, CLONE_VM | CLONE_VFORK, NULL);
    return unused;
}

/* 100 MiB, held after the first thread has ended, and shared with a child as between vfork and exec. */
static void orphaned(char **arguments)
{
    pthread_create(&(pthread_t){0}, NULL, hold_memory, NULL);
    pthread_exit(NULL);
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* 0.8 s of work in slices shorter than a sampling period, with a short-lived thread between each two. */
static void churn(char **arguments)
{
    for (int i = 0; i < 160; i++) {
        pthread_t thread;
        work(0.005);
        pthread_create(&thread, NULL, do_nothing, NULL);
        pthread_join(thread, NULL);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(char **arguments);
    } scenes[] = {{"cpus", cpus},   {"peak", peak},     {"shared", shared}, {"phases", phases},    {"parts", parts},
                  {"churn", churn}, {"reader", reader}, {"copied", copied}, {"orphaned", orphaned}};
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            return scenes[i].play(argv + 2), 0;
    return 2;
}
