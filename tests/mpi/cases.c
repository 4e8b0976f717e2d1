// Runs the cases whose names start with any of the arguments, on the ranks that mpirun starts.
// MPI provides MPI_THREAD_MULTIPLE, or less if the first argument is --serialized or --funneled.
#include "tests/mpi/cases.h"

#include <stdio.h>
#include <stdlib.h>

int rank, ranks;
static yoke_mpi_runtime *runtimes[2];

void give_up(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: on rank %d, this does not hold: %s\nThe latest message: %s\n", file, line,
          rank, condition, yoke_last_error());
  _Exit(1);
}

static yoke_mpi_runtime *open_once(yoke_mpi_runtime **runtime, yoke_runtime_options options) {
  if (!*runtime)
    OK(yoke_mpi_runtime_create(MPI_COMM_WORLD, &options, runtime));
  return *runtime;
}

yoke_mpi_runtime *plain_runtime(void) {
  return open_once(&runtimes[0], (yoke_runtime_options){.devices = "portable"});
}

yoke_mpi_runtime *discrete_runtime(void) {
  return open_once(&runtimes[1], (yoke_runtime_options){.devices = "portable*2",
                                                        .policy = YOKE_POLICY_ROUND_ROBIN,
                                                        .memory_limit = LITTLE_MEMORY});
}

yoke_mpi_buffer *filled_buffer(yoke_mpi_runtime *runtime, int owner, size_t size, int byte) {
  yoke_mpi_buffer *buffer;
  OK(yoke_mpi_buffer_create(runtime, owner, size, NULL, &buffer));
  write_bytes(buffer, yoke_bytes(0, size), byte);
  return buffer;
}

yoke_mpi_graph *new_graph(yoke_mpi_runtime *runtime) {
  yoke_mpi_graph *graph;
  OK(yoke_mpi_graph_create(runtime, &graph));
  return graph;
}

void write_bytes(yoke_mpi_buffer *buffer, yoke_region region, int byte) {
  void *data;
  if (yoke_mpi_buffer_owner(buffer) != rank)
    return;
  OK(yoke_mpi_host_acquire(buffer, region, YOKE_DISCARD, &data));
  for (size_t row = 0; row < region.rows; row++)
    memset((char *)data + row * region.pitch, byte, region.row_bytes);
  OK(yoke_mpi_host_release(buffer, region, YOKE_DISCARD));
}

void expect_bytes(yoke_mpi_buffer *buffer, yoke_region region, int byte) {
  void *data;
  if (yoke_mpi_buffer_owner(buffer) != rank)
    return;
  OK(yoke_mpi_host_acquire(buffer, region, YOKE_READ, &data));
  CHECK(region.rows == 1 && region.row_bytes > 0);
  for (size_t i = 0; i < region.row_bytes; i++)
    CHECK(((unsigned char *)data)[i] == byte);
  OK(yoke_mpi_host_release(buffer, region, YOKE_READ));
}

static yoke_status sum(void *user, void *const *args) {
  (void)user;
  for (size_t i = 0; i < *(const size_t *)args[2]; i++)
    ((unsigned char *)args[0])[i] += ((const unsigned char *)args[1])[i];
  return YOKE_OK;
}

yoke_node add_sum(yoke_mpi_graph *graph, yoke_mpi_buffer *target, yoke_mpi_buffer *source,
                  size_t offset, size_t size) {
  yoke_arg args[] = {yoke_mpi_part(target, yoke_bytes(0, size), YOKE_READ_WRITE),
                     yoke_mpi_part(source, yoke_bytes(offset, size), YOKE_READ),
                     yoke_value(&size, sizeof size)};
  yoke_node node;
  OK(yoke_mpi_graph_host(graph, sum, NULL, args, 3, &node));
  return node;
}

yoke_mpi_totals totals_of(yoke_mpi_runtime *runtime) {
  yoke_mpi_totals totals = {0};
  OK(yoke_mpi_runtime_totals(runtime, &totals));
  return totals;
}

void release_list(yoke_mpi_graph *graph, yoke_mpi_buffer *const *buffers) {
  yoke_mpi_graph_release(graph);
  for (; *buffers; buffers++)
    OK(yoke_mpi_buffer_release(*buffers));
}

static void run_matches(const char *start) {
  const rank_case *const lists[] = {property_cases, traffic_cases, failure_cases, lifetime_cases,
                                    finalize_cases};
  size_t matches = 0;
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
    for (const rank_case *own = lists[i]; own->name; own++) {
      if (strncmp(own->name, start, strlen(start)) != 0)
        continue;
      if (rank == 0)
        fprintf(stderr, "%s\n", own->name);
      own->run();
      matches++;
    }
  CHECK(matches > 0);
}

int main(int count, char **arguments) {
  CHECK(count > 1);
  int level = strcmp(arguments[1], "--serialized") == 0 ? MPI_THREAD_SERIALIZED
              : strcmp(arguments[1], "--funneled") == 0 ? MPI_THREAD_FUNNELED
                                                        : MPI_THREAD_MULTIPLE;
  yoke_mpi_runtime *none;
  FAILS(yoke_mpi_runtime_create(MPI_COMM_WORLD, NULL, &none), YOKE_ERROR_INVALID,
        "MPI_Init_thread");
  MPI_Init_thread(NULL, NULL, level, &(int){0});
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = level == MPI_THREAD_MULTIPLE ? 1 : 2; i < count; i++)
    run_matches(arguments[i]);
  int is_finalized;
  MPI_Finalized(&is_finalized);
  if (!is_finalized)
    MPI_Finalize();
  OK(yoke_mpi_runtime_close(runtimes[0]));
  OK(yoke_mpi_runtime_close(runtimes[1]));
  return 0;
}
