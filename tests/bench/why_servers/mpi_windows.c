/* Opens and closes one-sided windows: mpi_windows [leak]. With `leak`, each round's MPI_Info is never freed. */
#if __has_include(<mpi.h>) /* only mpicc finds it, and lint reads this file too */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { ROUNDS = 1000000 };

static void exchange(bool leak)
{
    void *base = NULL;
    MPI_Win window;
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "no_locks", "true");
    MPI_Win_allocate(256, 8, hints, MPI_COMM_WORLD, &base, &window);
    MPI_Win_free(&window);
    if (!leak)
        MPI_Info_free(&hints);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    printf("pid %d\n", getpid());
    fflush(stdout);
    for (int round = 0; round < ROUNDS; round++, usleep(1000))
        exchange(argc > 1);
    return MPI_Finalize();
}
#endif
