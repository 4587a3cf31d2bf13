/* splits SCENE [ARGUMENT...]: spends known CPU times in known places. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static double scale = 1;

static KEPT void sixty(void)
{
    BURN(0.6 * scale); /* line of sixty */
}

static KEPT void thirty(void)
{
    BURN(0.3 * scale);
}

static KEPT void ten(void)
{
    BURN(0.1 * scale);
}

static int functions(char **arguments)
{
    scale = arguments[0] ? strtod(arguments[0], NULL) : 1;
    sixty();
    thirty();
    ten();
    return 0;
}

static void *worker(void *name)
{
    pthread_setname_np(pthread_self(), name);
    if (strcmp(name, "long") == 0)
        sixty();
    else
        thirty();
    return NULL;
}

static int threads(char **arguments)
{
    pthread_t first, second;
    pthread_create(&first, NULL, worker, "long");
    pthread_create(&second, NULL, worker, "short");
    ten();
    return pthread_join(first, NULL) || pthread_join(second, NULL);
}

static int after_exec(char **arguments)
{
    thirty();
    return 0;
}

static void *exec_self(void *unused)
{
    execl("/proc/self/exe", "splits", "after-exec", NULL);
    exit(1);
}

/* One child only forks. The other execs, from a thread that is not its first. */
static int processes(char **arguments)
{
    if (fork() == 0) {
        sixty();
        _exit(0);
    }
    if (fork() == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, exec_self, NULL);
        pause();
    }
    ten();
    while (wait(NULL) > 0) {
    }
    return 0;
}

static KEPT void *call_library(const char *path, const char *name, double seconds)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*function)(double) = library ? (void (*)(double))dlsym(library, name) : NULL;
    if (!function)
        exit(1);
    function(seconds);
    dlclose(library);
    return (void *)function;
}

/* The second library takes the first one's address. */
static int libraries(char **arguments)
{
    void *first = call_library(arguments[0], "alpha", 0.7), *second = call_library(arguments[1], "omega", 0.3);
    puts(first == second ? "same address" : "another address");
    return 0;
}

static int deleted(char **arguments)
{
    void *library = dlopen(arguments[1], RTLD_NOW);
    unlink(arguments[0]);
    sixty();
    unlink(arguments[1]);
    ten();
    ((void (*)(double))dlsym(library, "alpha"))(0.3);
    return 0;
}

static int kernel(char **arguments)
{
    static char block[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    for (double end = thread_seconds() + 0.4; thread_seconds() < end;)
        if (read(zero, block, sizeof block) < 0)
            return 1;
    sixty();
    return 0;
}

/* Leaves its binding for the CPU that is named. */
static int wander(char **arguments)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(strtoul(arguments[0], NULL, 10), &set);
    sixty();
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        return 1;
    thirty();
    ten();
    return 0;
}

static KEPT void touch_pages(size_t count)
{
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, count * page);
}

static int faults(char **arguments)
{
    touch_pages(50000);
    sixty();
    return 0;
}

/* Under Slurm, rank N works N + 1 times as long. */
static int ranks(char **arguments)
{
    const char *rank = getenv("SLURM_PROCID");
    scale = 1 + (rank ? strtod(rank, NULL) : 0);
    sixty();
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*play)(char **arguments);
    } scenes[] = {{"functions", functions}, {"threads", threads}, {"processes", processes}, {"after-exec", after_exec},
                  {"libraries", libraries}, {"deleted", deleted}, {"kernel", kernel},       {"wander", wander},
                  {"faults", faults},       {"ranks", ranks}};
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            exit(scenes[i].play(argv + 2));
    return 2;
}
