/* Rounds that each end in MPI_Allreduce. The rank named by the argument computes for longer. */
#include "base/clock.h"

#include <mpi.h>
#include <stdlib.h>

__attribute__((noinline)) static double relax(int64_t time)
{
    volatile double sum = 0;
    for (int64_t end = clock_now() + time; clock_now() < end;)
        for (int i = 0; i < 10000; i++)
            sum += i;
    return sum;
}

int main(int count, char **arguments)
{
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 8; round++) {
        double sum = relax((rank == strtol(arguments[1], NULL, 10) ? 250 : 25) * MILLISECOND);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
