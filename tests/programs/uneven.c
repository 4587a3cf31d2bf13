/* MPI rank N works for N + 1 times 0.3 s, and prints its rank and all the CPU time that it has used. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

static KEPT void work(int rank)
{
    BURN(0.3 * (rank + 1));
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    work(rank);
    if (argc > 1 && strcmp(argv[1], "abort") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 1)
            MPI_Abort(MPI_COMM_WORLD, 7);
        pause();
    }
    MPI_Finalize();
    printf("%d %.3f\n", rank, (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
