#include "bench/ranks/world.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

// MPI's own waits spin, which would slow a rank that is being timed alone.
static void barrier(void) {
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), !is_done;)
    uv_sleep(1);
}

void world_reduce(double *values, size_t count, MPI_Op operation) {
  barrier();
  MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, operation, MPI_COMM_WORLD);
}

yoke_status world_agree(const world *self, yoke_status status) {
  double first_failed = status == YOKE_OK ? self->size : self->rank;
  world_reduce(&first_failed, 1, MPI_MIN);
  if (first_failed == self->size)
    return YOKE_OK;
  char text[4096] = {(char)status};
  strncpy(text + 1, yoke_last_error(), sizeof text - 2);
  MPI_Bcast(text, sizeof text, MPI_CHAR, (int)first_failed, MPI_COMM_WORLD);
  return yoke_fail((yoke_status)text[0], "%s", text + 1);
}

void world_gather(const world *self, json_t *array) {
  static char text[1 << 18]; // Room for the most devices that a rank can have.
  barrier();
  if (self->rank != 0) {
    size_t size = json_dumpb(array, text, sizeof text, JSON_COMPACT);
    MPI_Send(text, (int)BENCH_MIN(size, sizeof text), MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    return;
  }
  for (int rank = 1; rank < self->size; rank++) {
    MPI_Recv(text, sizeof text, MPI_CHAR, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    json_t *theirs = json_loadb(text, sizeof text, JSON_DISABLE_EOF_CHECK, NULL);
    json_array_extend(array, theirs);
    json_decref(theirs);
  }
}

bool world_has_gpu(const world *self) {
  double has_gpu = 0;
  for (size_t i = 0; i < yoke_runtime_device_count(self->session.runtime); i++)
    has_gpu += bench_device(&self->session, i).capabilities & YOKE_DEVICE_GPU;
  world_reduce(&has_gpu, 1, MPI_MAX);
  return has_gpu > 0;
}
