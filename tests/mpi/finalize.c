// MPI_Finalize while runtimes are open. MPICH turns its locks off before it deletes the attributes
// of MPI_COMM_SELF, so by then no other thread may be calling it. These cases imitate that.
#include "tests/mpi/cases.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <uv.h>

static atomic_bool is_past_calls;

// The calls that yoke's threads poll with.
int MPI_Test(MPI_Request *request, int *is_done, MPI_Status *status) {
  CHECK(!is_past_calls);
  return PMPI_Test(request, is_done, status);
}

int MPI_Testsome(int count, MPI_Request requests[], int *ended, int indices[],
                 MPI_Status statuses[]) {
  CHECK(!is_past_calls);
  return PMPI_Testsome(count, requests, ended, indices, statuses);
}

int MPI_Iprobe(int source, int tag, MPI_Comm communicator, int *has_come, MPI_Status *status) {
  CHECK(!is_past_calls);
  return PMPI_Iprobe(source, tag, communicator, has_come, status);
}

static int forbid_calls(MPI_Comm communicator, int key, void *value, void *unused) {
  (void)communicator, (void)key, (void)value, (void)unused;
  is_past_calls = true;
  return MPI_SUCCESS;
}

// Attributes are deleted from the latest to the earliest.
static void add_forbidding_attribute(void) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forbid_calls, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static yoke_status dawdle(void *user, void *const *args) {
  (void)user, (void)args;
  uv_sleep(200);
  return YOKE_OK;
}

typedef struct work {
  yoke_mpi_runtime *runtime;
  yoke_mpi_buffer *source, *sum;
  yoke_mpi_graph *graph;
  yoke_mpi_run *run;
} work;

static yoke_mpi_runtime *open_runtime(void) {
  yoke_mpi_runtime *runtime;
  yoke_runtime_options options = {.devices = "portable"};
  OK(yoke_mpi_runtime_create(MPI_COMM_WORLD, &options, &runtime));
  return runtime;
}

// The last rank polls for bytes that the first is slow to send.
static work start_work(void) {
  work self = {.runtime = open_runtime()};
  self.source = filled_buffer(self.runtime, 0, 8, 3);
  self.sum = filled_buffer(self.runtime, ranks - 1, 8, 4);
  self.graph = new_graph(self.runtime);
  yoke_arg arg = yoke_mpi_whole(self.source, YOKE_READ_WRITE);
  OK(yoke_mpi_graph_host(self.graph, dawdle, NULL, &arg, 1, NULL));
  add_sum(self.graph, self.sum, self.source, 0, 8);
  OK(yoke_mpi_graph_submit(self.graph, NULL, &self.run));
  return self;
}

static void check_afterwards(work self) {
  CHECK(is_past_calls);
  OK(yoke_mpi_run_poll(self.run));
  OK(yoke_mpi_run_cancel(self.run));
  expect_bytes(self.sum, yoke_bytes(0, 8), 7);
  FAILS(yoke_mpi_graph_run(self.graph), YOKE_ERROR_INVALID, "MPI_Finalize");
  if (self.runtime) {
    yoke_profile *profile;
    FAILS(yoke_mpi_runtime_profile(self.runtime, &profile), YOKE_ERROR_INVALID, "MPI_Finalize");
    CHECK(rank != 0 || totals_of(self.runtime).messages_sent == 1);
  }
  OK(yoke_mpi_runtime_close(self.runtime));
  FAILS(yoke_mpi_runtime_create(MPI_COMM_WORLD, NULL, &self.runtime), YOKE_ERROR_INVALID,
        "MPI_Finalize");
  yoke_mpi_run_release(self.run);
  RELEASE(self.graph, self.source, self.sum);
}

static void two_open_runtimes(void) {
  work first = start_work(), second = start_work();
  add_forbidding_attribute();
  // Fortran's bindings and profiling tools call the second.
  CHECK((rank ? PMPI_Finalize() : MPI_Finalize()) == MPI_SUCCESS);
  check_afterwards(first);
  check_afterwards(second);
}

static void close_runtime(void *runtime) {
  OK(yoke_mpi_runtime_close(runtime));
}

static void close_on_another_thread(void) {
  work self = start_work();
  add_forbidding_attribute();
  uv_thread_t closer;
  CHECK(uv_thread_create(&closer, close_runtime, self.runtime) == 0);
  uv_sleep(rank ? 50 : 0);
  MPI_Finalize();
  uv_thread_join(&closer);
  self.runtime = NULL;
  check_afterwards(self);
}

// As when MPI was loaded before yoke_mpi, so that the application's call goes straight to it.
static void unnoticed(void) {
  add_forbidding_attribute();
  OK(yoke_mpi_runtime_close(open_runtime()));
  work self = start_work();
  int (*finalize)(void) = dlsym(RTLD_NEXT, "PMPI_Finalize");
  CHECK(finalize && finalize() == MPI_SUCCESS);
  check_afterwards(self);
}

const rank_case finalize_cases[] = {{"ending: with two open runtimes", two_open_runtimes},
                                    {"ending: during a close", close_on_another_thread},
                                    {"ending: unnoticed", unnoticed},
                                    {0}};
