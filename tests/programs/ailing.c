/* ailing SCENE AMOUNT: an MPI and OpenMP program with a known fault, or with none for an amount of 0. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

#define ROUNDS 10

static int rank;

static KEPT void common_work(double seconds)
{
    BURN(seconds);
}

static KEPT void extra_work(double seconds)
{
    BURN(seconds);
}

/* Prints the rank, and the percentage of its CPU time that it spent in MPI. */
static void imbalance(double amount)
{
    double waited = 0, sum;
    for (int round = 0; round < ROUNDS; round++) {
        common_work(0.1);
        extra_work(rank == 1 ? 0.1 * amount : 0);
        waited -= thread_seconds();
        MPI_Allreduce(&amount, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* line of allreduce */
        waited += thread_seconds();
    }
    printf("%d %.1f\n", rank, 100 * waited / thread_seconds());
}

static void reader(double amount)
{
    common_work(0.4);
    usleep(rank == 0 ? (unsigned)(amount * 1e6) : 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void chatter(double amount)
{
    for (int more = 1; more;) {
        for (int message = 0; message < amount * 10000; message++)
            MPI_Barrier(MPI_COMM_WORLD);
        common_work(0.0005);
        more = thread_seconds() < 1;
        MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

static void threads(double amount)
{
    for (int round = 0; round < ROUNDS; round++) {
        extra_work(0.06 * amount);
#pragma omp parallel
        common_work(0.06);
    }
}

static void deadlock(double amount)
{
    common_work(0.6);
    alarm(amount > 0 ? (unsigned)amount : 60);
    if (amount > 0)
        MPI_Recv(&amount, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(double amount);
    } scenes[] = {{"imbalance", imbalance},
                  {"reader", reader},
                  {"chatter", chatter},
                  {"threads", threads},
                  {"deadlock", deadlock}};
    if (argc != 3)
        return 2;
    int uses_mpi = strcmp(argv[1], "threads") != 0;
    if (uses_mpi) {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    }
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play(strtod(argv[2], NULL));
    return uses_mpi ? MPI_Finalize() : 0;
}
