// Opening, sharing, profiles, closing, and ranks that go away.
#include "tests/mpi/cases.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The first rank's 1 goes round the ranks and back, and each adds it to its own 0.
static yoke_mpi_graph *ring(yoke_mpi_runtime *runtime, int size, yoke_mpi_buffer **out_first) {
  yoke_mpi_graph *graph = new_graph(runtime);
  yoke_mpi_buffer *from = *out_first = filled_buffer(runtime, 0, 8, 1);
  yoke_mpi_buffer_retain(from);
  for (int owner = 1; owner < size; owner++) {
    yoke_mpi_buffer *to = filled_buffer(runtime, owner, 8, 0);
    OK(yoke_mpi_graph_copy(graph, to, yoke_all(), from, yoke_all(), NULL));
    OK(yoke_mpi_buffer_release(from));
    from = to;
  }
  add_sum(graph, *out_first, from, 0, 8);
  OK(yoke_mpi_buffer_release(from));
  return graph;
}

static yoke_mpi_runtime *open_with(const char *profile_path) {
  yoke_mpi_runtime *runtime;
  yoke_runtime_options options = {.devices = "portable", .profile_path = profile_path};
  OK(yoke_mpi_runtime_create(MPI_COMM_WORLD, &options, &runtime));
  return runtime;
}

typedef struct relay {
  yoke_mpi_runtime *runtime;
  yoke_mpi_graph *graph;
  int left;
} relay;

static void submit_again(void *user, yoke_status status, const char *message) {
  relay *self = user;
  CHECK(status == YOKE_OK && !*message);
  FAILS(yoke_mpi_runtime_close(self->runtime), YOKE_ERROR_INVALID, "callback");
  if (--self->left)
    OK(yoke_mpi_graph_submit(self->graph,
                             &(yoke_run_options){.callback = submit_again, .user = self}, NULL));
}

static void close_waits(void) {
  yoke_mpi_buffer *first;
  relay self = {open_with(NULL), .left = 5};
  self.graph = ring(self.runtime, ranks, &first);
  OK(yoke_mpi_graph_submit(self.graph, &(yoke_run_options){.callback = submit_again, .user = &self},
                           NULL));
  OK(yoke_mpi_runtime_close(self.runtime));
  CHECK(self.left == 0);
  expect_bytes(first, yoke_bytes(0, 8), 32);
  FAILS(yoke_mpi_graph_run(self.graph), YOKE_ERROR_INVALID, "closed");
  RELEASE(self.graph, first);
}

static void early_close(void) {
  yoke_mpi_buffer *first;
  yoke_mpi_runtime *runtime = open_with(NULL);
  yoke_mpi_graph *graph = ring(runtime, ranks, &first);
  for (int i = 0; i < 2 && rank != 1; i++)
    FAILS(yoke_mpi_graph_run(graph), YOKE_ERROR_INVALID, "another closes the runtime");
  OK(yoke_mpi_runtime_close(runtime));
  RELEASE(graph, first);
}

static void release_ends_holds(void) {
  yoke_mpi_buffer *held = filled_buffer(plain_runtime(), 0, 8, 3),
                  *sum = filled_buffer(plain_runtime(), 1, 8, 1);
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  add_sum(graph, held, held, 0, 8);
  add_sum(graph, sum, held, 0, 8);
  for (size_t i = 0; i < 3 && rank == 0; i++)
    OK(yoke_mpi_host_acquire(held, i ? yoke_bytes(0, 4) : yoke_all(), YOKE_READ, NULL));
  OK(yoke_mpi_buffer_release(held));
  yoke_mpi_run *run;
  OK(yoke_mpi_graph_submit(graph, NULL, &run));
  OK(yoke_mpi_run_wait(run, 60));
  yoke_mpi_run_release(run);
  expect_bytes(sum, yoke_bytes(0, 8), 7);
  RELEASE(graph, sum);
}

// The ranks are numbered backwards there.
static void other_communicator(void) {
  MPI_Comm reversed;
  yoke_mpi_runtime *runtime;
  yoke_mpi_buffer *first;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  OK(yoke_mpi_runtime_create(reversed, &(yoke_runtime_options){.devices = "portable"}, &runtime));
  MPI_Comm_free(&reversed);
  rank = ranks - 1 - rank;
  yoke_mpi_graph *graph = ring(runtime, ranks, &first);
  OK(yoke_mpi_graph_run(graph));
  expect_bytes(first, yoke_bytes(0, 8), 2);
  rank = ranks - 1 - rank;
  RELEASE(graph, first);
  OK(yoke_mpi_runtime_close(runtime));
}

static void gathered_totals(void) {
  yoke_profile *profile;
  yoke_mpi_runtime *runtime;
  FAILS(yoke_mpi_runtime_create(
            MPI_COMM_WORLD,
            &(yoke_runtime_options){.devices = "portable", .profile_path = "/no/such/folder.txt"},
            &runtime),
        YOKE_ERROR_SYSTEM, "/no/such/folder.txt");
  OK(yoke_mpi_runtime_profile(plain_runtime(), &profile));
  CHECK(yoke_profile_device_count(profile) == (rank == 0 ? (size_t)ranks : 0));
  yoke_device_totals last = {0};
  CHECK(rank != 0 ||
        (yoke_profile_device(profile, 1, &last) == YOKE_OK && strstr(last.name, "rank 1")));
  yoke_profile_release(profile);
}

// The test starts each rank with all of the machine's cores, and a PoCL that would use them.
static void shared_cores(void) {
  yoke_device_info info = {0};
  OK(yoke_runtime_device(yoke_mpi_runtime_local(plain_runtime()), 0, &info));
  const char *expected = getenv("EXPECTED_UNITS");
  CHECK(expected && info.compute_units == (uint32_t)atoi(expected));
}

// It writes the profile that YOKE_PROFILE names.
static void finalize_with_runs_in_flight(void) {
  yoke_mpi_buffer *first;
  yoke_mpi_graph *graph = ring(plain_runtime(), ranks, &first);
  yoke_mpi_run *run;
  OK(yoke_mpi_graph_submit(graph, NULL, NULL));
  OK(yoke_mpi_graph_submit(graph, NULL, &run));
  MPI_Finalize();
  OK(yoke_mpi_run_poll(run));
  expect_bytes(first, yoke_bytes(0, 8), 4);
  FAILS(yoke_mpi_graph_run(graph), YOKE_ERROR_INVALID, "MPI_Finalize");
  yoke_mpi_run_release(run);
  RELEASE(graph, first);
}

static void low_thread_level(void) {
  yoke_mpi_runtime *runtime;
  FAILS(yoke_mpi_runtime_create(MPI_COMM_WORLD, NULL, &runtime), YOKE_ERROR_INVALID,
        "is MPI_THREAD_FUNNELED");
}

static yoke_status die(void *user, void *const *args) {
  (void)user, (void)args;
  fputs("dying\n", stderr);
  raise(SIGKILL);
  return YOKE_OK;
}

static void dead_rank(void) {
  yoke_mpi_buffer *victim = filled_buffer(plain_runtime(), 1, 8, 0),
                  *sum = filled_buffer(plain_runtime(), 0, 8, 0);
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  yoke_arg arg = yoke_mpi_whole(victim, YOKE_DISCARD);
  OK(yoke_mpi_graph_host(graph, die, NULL, &arg, 1, NULL));
  add_sum(graph, sum, victim, 0, 8);
  CHECK(yoke_mpi_graph_run(graph) != YOKE_OK);
}

const rank_case lifetime_cases[] = {
    {"lifetime: a close waits for runs and their callbacks", close_waits},
    {"lifetime: a rank that closes early fails the others' submits", early_close},
    {"lifetime: a buffer's last release ends its holds", release_ends_holds},
    {"lifetime: the communicator may be any, and be freed", other_communicator},
    {"lifetime: rank 0 gets every rank's totals", gathered_totals},
    {"cores are shared", shared_cores},
    {"finalize with runs in flight", finalize_with_runs_in_flight},
    {"funneled", low_thread_level},
    {"dead rank", dead_rank},
    {0}};
