#include "calls.h"

#include <mpi.h>
#include <stddef.h>

static void start(int *own, int *count)
{
    int granted;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted);
    MPI_Comm_rank(MPI_COMM_WORLD, own);
    MPI_Comm_size(MPI_COMM_WORLD, count);
}

static void gather(const void *own, int own_size, void *all, const int *sizes, const int *offsets)
{
    MPI_Allgatherv(own, own_size, MPI_BYTE, all, sizes, offsets, MPI_BYTE, MPI_COMM_WORLD);
}

static void finish(void)
{
    MPI_Finalize();
}

const struct mpi_calls fpcompare_mpi_calls = {start, gather, finish};
