// What the cases that run on every rank share.
#ifndef YOKE_TESTS_MPI_CASES_H
#define YOKE_TESTS_MPI_CASES_H

#include <stdbool.h>
#include <string.h>
#include <yoke_mpi.h>

// A failure prints its place and this thread's message, and ends the job.
#define CHECK(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) == YOKE_OK)
#define FAILS(call, status, text) CHECK((call) == (status) && strstr(yoke_last_error(), text))
_Noreturn void give_up(const char *file, int line, const char *condition);

typedef struct rank_case {
  const char *name;
  void (*run)(void);
} rank_case;

// Each ends with a zeroed case.
extern const rank_case property_cases[], traffic_cases[], failure_cases[], lifetime_cases[],
    finalize_cases[];

extern int rank, ranks;

// On PoCL. Each is opened at its first use, and closed by MPI_Finalize. The discrete one has two
// devices of LITTLE_MEMORY bytes each.
yoke_mpi_runtime *plain_runtime(void);
yoke_mpi_runtime *discrete_runtime(void);

enum {
  LITTLE_MEMORY = 24 << 10
};

// For the caller to release. The buffer's owner fills it with `byte`.
yoke_mpi_buffer *filled_buffer(yoke_mpi_runtime *runtime, int owner, size_t size, int byte);
yoke_mpi_graph *new_graph(yoke_mpi_runtime *runtime);

// Only the owner does anything.
void write_bytes(yoke_mpi_buffer *buffer, yoke_region region, int byte);
void expect_bytes(yoke_mpi_buffer *buffer, yoke_region region, int byte);

// A host node that adds the bytes of `source` to as many at the start of `target`.
yoke_node add_sum(yoke_mpi_graph *graph, yoke_mpi_buffer *target, yoke_mpi_buffer *source,
                  size_t offset, size_t size);

yoke_mpi_totals totals_of(yoke_mpi_runtime *runtime);

// They release a graph, and buffers up to a NULL.
void release_list(yoke_mpi_graph *graph, yoke_mpi_buffer *const *buffers);
#define RELEASE(graph, ...) release_list(graph, (yoke_mpi_buffer *[]){__VA_ARGS__, NULL})

#endif
