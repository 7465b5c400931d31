/* All that is needed of MPI. Its two families, Open MPI and MPICH, have unlike binary interfaces and long
 * chains of libraries, so each gets a small module that is loaded only under its launcher. */
#pragma once

#define MPI_CALLS_SYMBOL "fpcompare_mpi_calls"

/* A failure ends the job, as MPI does by default. */
struct mpi_calls {
    void (*start)(int *own, int *count);
    /* Puts the `sizes[i]` bytes of each rank i at `all + offsets[i]`, on every rank. */
    void (*gather)(const void *own, int own_size, void *all, const int *sizes, const int *offsets);
    void (*finish)(void);
};
