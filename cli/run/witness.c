#include "cli/run/witness.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/basics.h"
#include "runtime/task/channel.h"

/* Slurm signals a step's processes one by one. */
#define STRAGGLER_TIME (20 * MILLISECOND)

static _Noreturn void watch(int channel)
{
    /* So that `pkill psprofile` counts as sent to psprofile alone. */
    prctl(PR_SET_NAME, "signal-witness");
    for (int signal; recv(channel, &signal, sizeof signal, 0) == sizeof signal;) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, signal);
        bool got = sigtimedwait(&set, NULL, &(struct timespec){.tv_nsec = STRAGGLER_TIME}) == signal;
        send(channel, &got, sizeof got, MSG_NOSIGNAL);
    }
    _exit(0);
}

struct witness witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        watch(ends[1]);
    return (struct witness){pid, ends[0]};
}

bool witness_also_got(const struct witness *witness, int signal)
{
    bool got = false;
    if (send(witness->channel, &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
        wait_readable(witness->channel, clock_now() + 5 * SECOND))
        recv(witness->channel, &got, sizeof got, 0);
    return got;
}

void witness_end(const struct witness *witness)
{
    if (witness->channel >= 0)
        close(witness->channel);
    if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
}
