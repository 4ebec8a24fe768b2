/* Checks every element that MPI_Allreduce and MPI_Alltoall give, at sizes that take each of PSM's
 * ways: in the header, in one packet, eager by PIO, eager by SDMA, and expected receive.
 *
 *   mpicc examples/mpi_collectives.c -o collectives
 *   hfisim exec -- mpirun -np 4 ./collectives
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks;

static unsigned element(int from, int to, int count, int index) {
  return 2654435761U * (unsigned)(index + count) + 40503U * (unsigned)from + 977U * (unsigned)to;
}

static void check(const char* what, int count, int index, unsigned found, unsigned wanted) {
  if (found == wanted) return;
  fprintf(stderr, "rank %d: %s of %d: element %d is %#x, not %#x\n", rank, what, count, index,
          found, wanted);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check_allreduce(int count, unsigned* sent, unsigned* received) {
  for (int i = 0; i < count; ++i) sent[i] = element(rank, 0, count, i);
  MPI_Allreduce(sent, received, count, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < count; ++i) {
    unsigned sum = 0;
    for (int from = 0; from < ranks; ++from) sum += element(from, 0, count, i);
    check("Allreduce", count, i, received[i], sum);
  }
}

static void check_alltoall(int count, unsigned* sent, unsigned* received) {
  for (int i = 0; i < ranks * count; ++i) sent[i] = element(rank, i / count, count, i % count);
  MPI_Alltoall(sent, count, MPI_UNSIGNED, received, count, MPI_UNSIGNED, MPI_COMM_WORLD);
  for (int i = 0; i < ranks * count; ++i) {
    check("Alltoall", count, i, received[i], element(i / count, rank, count, i % count));
  }
}

int main(int argc, char** argv) {
  static const int counts[] = {1, 250, 4000, 12000, 65536, 262144};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  for (size_t step = 0; step < sizeof counts / sizeof *counts; ++step) {
    const int count = counts[step];
    unsigned* sent = calloc((size_t)ranks * count, sizeof *sent);
    unsigned* received = calloc((size_t)ranks * count, sizeof *received);
    if (sent == NULL || received == NULL) MPI_Abort(MPI_COMM_WORLD, 1);
    check_allreduce(count, sent, received);
    check_alltoall(count, sent, received);
    free(sent);
    free(received);
  }

  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("Allreduce and Alltoall are right on %d ranks\n", ranks);
  MPI_Finalize();
  return 0;
}
