/* The quick start's example: heat spreading along a rod that the MPI ranks share unevenly. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>

#define MAX_CELLS 200000
#define STEPS 600

static double heat[MAX_CELLS + 2], next[MAX_CELLS + 2];

static __attribute__((noinline)) void exchange_edges(int cells, int left, int right)
{
    MPI_Sendrecv(&heat[1], 1, MPI_DOUBLE, left, 0, &heat[cells + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(&heat[cells], 1, MPI_DOUBLE, right, 0, &heat[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static __attribute__((noinline)) void conduct(int cells)
{
    for (int i = 1; i <= cells; i++)
        next[i] = heat[i] + 0.1 * (heat[i - 1] - 2 * heat[i] + heat[i + 1]) / sqrt(1 + heat[i]);
}

static __attribute__((noinline)) void radiate(int cells)
{
    for (int i = 1; i <= cells; i++)
        heat[i] = next[i] - 1e-4 * pow(next[i], 3.9);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int cells = rank == 0 ? MAX_CELLS : MAX_CELLS * 3 / 4;
    for (int i = 1; i <= cells; i++)
        heat[i] = 1.5 + sin(i);
    for (int step = 0; step < STEPS; step++) {
        exchange_edges(cells, rank > 0 ? rank - 1 : MPI_PROC_NULL, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL);
        conduct(cells);
        radiate(cells);
    }
    if (rank == 0)
        printf("After %d steps on %d ranks, the middle of the first part is at %.4f.\n", STEPS, ranks, heat[cells / 2]);
    return MPI_Finalize();
}
