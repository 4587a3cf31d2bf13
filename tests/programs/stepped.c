/* A short run for a tracer to step through: lazy binding, the vDSO, a signal handler and a realigned frame. */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "burn.h"

static KEPT void handler(int signal)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
}

static KEPT void realigned(size_t size, long b, long c, long d, long e, long f, long g, long h, long i)
{
    _Alignas(256) char aligned[256];
    snprintf(alloca(size), size, "%p %ld %g", (void *)aligned, i, 0.5);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

int main(void)
{
    void (*volatile call)(size_t, long, long, long, long, long, long, long, long) = realigned;
    raise(SIGSTOP);
    signal(SIGUSR1, handler);
    call(64, 0, 0, 0, 0, 0, 0, 0, 0);
    _exit(0);
}
