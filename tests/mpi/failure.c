// Graphs that differ, nodes that fail and runs that are cancelled. Each case leaves the runtime to
// the next, which shows that it left no message behind.
#include "tests/mpi/cases.h"

#include <stdatomic.h>
#include <uv.h>

enum {
  BYTES = 200000 // Too many for MPI to send before the receiver is ready.
};

// Buffers of ones on the first rank and on the last, and a graph.
typedef struct pair {
  yoke_mpi_buffer *first, *last;
  yoke_mpi_graph *graph;
} pair;

static pair new_pair(void) {
  pair self = {.graph = new_graph(plain_runtime())};
  self.first = filled_buffer(plain_runtime(), 0, BYTES, 1);
  self.last = filled_buffer(plain_runtime(), ranks - 1, BYTES, 1);
  return self;
}

static void expect_and_release(pair self, int first, int last) {
  expect_bytes(self.first, yoke_bytes(0, BYTES), first);
  expect_bytes(self.last, yoke_bytes(0, BYTES), last);
  RELEASE(self.graph, self.first, self.last);
}

static void expect_refusal(pair self, yoke_status status, const char *text) {
  FAILS(yoke_mpi_graph_run(self.graph), status, text);
  expect_and_release(self, 1, 1);
}

static void different_graphs(void) {
  for (int fault = 0; fault < 4; fault++) {
    pair self = new_pair();
    int own = rank == 1 ? fault : -1;
    for (yoke_node node = 0; node < (own == 3 ? 5u : 9u); node++) {
      add_sum(self.graph, node == 5 && own == 0 ? self.first : self.last, self.first,
              node == 5 && own == 1, 10);
      if (node == 5 && own == 2)
        OK(yoke_mpi_node_after(self.graph, node, 0));
    }
    expect_refusal(self, YOKE_ERROR_INVALID,
                   fault == 3 ? "different graphs: not all of them have a node #5"
                              : "different graphs: node #5 differs");
  }
}

static void different_replays(void) {
  pair self = new_pair();
  yoke_mpi_buffer *twin = filled_buffer(plain_runtime(), 0, BYTES, 5);
  add_sum(self.graph, self.last, self.first, 0, BYTES);
  OK(yoke_mpi_graph_run(self.graph));
  if (rank == 0)
    OK(yoke_mpi_graph_swap(self.graph, self.first, twin));
  FAILS(yoke_mpi_graph_run(self.graph), YOKE_ERROR_INVALID, "node #0 differs");
  yoke_profile *profile;
  FAILS(rank == 0 ? yoke_mpi_runtime_profile(plain_runtime(), &profile)
                  : yoke_mpi_graph_run(self.graph),
        YOKE_ERROR_INVALID, "one submits a graph while another gathers the profile");
  if (rank != 0)
    OK(yoke_mpi_graph_swap(self.graph, self.first, twin));
  OK(yoke_mpi_graph_run(self.graph));
  OK(yoke_mpi_buffer_release(twin));
  expect_and_release(self, 1, 1 + 1 + 5);
}

static yoke_status refuse_to_record(void *user, yoke_graph *local, const yoke_arg *args) {
  (void)user, (void)local, (void)args;
  return yoke_fail(YOKE_ERROR_HOST, "not today");
}

static void refusals(void) {
  pair self = new_pair();
  yoke_kernel *kernel;
  OK(yoke_kernel_create(yoke_mpi_runtime_local(plain_runtime()), "kernel void broken(", "broken",
                        NULL, &kernel));
  yoke_arg args[] = {yoke_mpi_whole(self.last, YOKE_READ_WRITE)};
  add_sum(self.graph, self.first, self.last, 0, BYTES);
  OK(yoke_mpi_graph_launch(
      self.graph,
      &(yoke_launch){.kernel = kernel, .range.global = {1}, .args = args, .arg_count = 1}, NULL));
  yoke_kernel_release(kernel);
  expect_refusal(self, YOKE_ERROR_BUILD, "broken");

  self = new_pair();
  OK(yoke_mpi_graph_subgraph(self.graph, refuse_to_record, NULL, NULL, 0, NULL));
  expect_refusal(self, YOKE_ERROR_HOST, "rank 0: #0: not today");

  self = new_pair();
  yoke_mpi_graph_fill(self.graph, self.first, yoke_bytes(0, BYTES + (rank == 1)), "x", 1, NULL);
  expect_refusal(self, YOKE_ERROR_INVALID, "rank 1: #0: argument 0: the region");

  self = new_pair();
  FAILS(yoke_mpi_graph_submit(self.graph, &(yoke_run_options){.recoverable = rank == 1}, NULL),
        YOKE_ERROR_INVALID, "rank 1: a distributed run takes no option");
  char memory[4] = {0};
  yoke_mpi_buffer *wrapped;
  OK(yoke_mpi_buffer_wrap(plain_runtime(), 1, rank == 1 ? memory : NULL, 4, NULL, &wrapped));
  add_sum(self.graph, self.first, wrapped, 0, 4);
  OK(yoke_mpi_graph_run(self.graph));
  OK(yoke_mpi_buffer_release(wrapped));
  expect_refusal(self, YOKE_ERROR_INVALID, "went back to the application");
}

static void bad_input(void) {
  pair self = new_pair();
  yoke_mpi_buffer *none;
  yoke_buffer *local;
  OK(yoke_buffer_create(yoke_mpi_runtime_local(plain_runtime()), 1, NULL, &local));
  yoke_arg args[] = {yoke_mpi_whole(self.first, YOKE_DISCARD),
                     yoke_mpi_whole(self.last, YOKE_DISCARD), yoke_whole(local, YOKE_READ)};
  FAILS(yoke_mpi_graph_host(self.graph, NULL, NULL, args, 2, NULL), YOKE_ERROR_INVALID,
        "buffers of ranks 0 and");
  FAILS(yoke_mpi_graph_host(self.graph, NULL, NULL, args + 2, 1, NULL), YOKE_ERROR_INVALID,
        "use yoke_mpi_part");
  yoke_graph *plain;
  OK(yoke_graph_create(yoke_mpi_runtime_local(plain_runtime()), &plain));
  FAILS(yoke_graph_host(plain, NULL, NULL, args, 1, NULL), YOKE_ERROR_INVALID, "distributed");
  yoke_graph_release(plain);
  FAILS(yoke_mpi_graph_swap(self.graph, self.first, self.last), YOKE_ERROR_INVALID, "neither");
  OK(yoke_mpi_graph_host(self.graph, NULL, NULL, args, 1, NULL));
  FAILS(yoke_mpi_graph_swap(self.graph, self.first, self.last), YOKE_ERROR_INVALID,
        "cannot stand for each other");
  FAILS(yoke_mpi_node_after(self.graph, 3, 0), YOKE_ERROR_INVALID, "no node 3");
  FAILS(yoke_mpi_graph_launch(self.graph, NULL, NULL), YOKE_ERROR_INVALID, "the kernel is NULL");
  FAILS(yoke_mpi_host_acquire(rank == 0 ? self.last : self.first, yoke_all(), YOKE_READ, NULL),
        YOKE_ERROR_INVALID, "owns the buffer");
  FAILS(yoke_mpi_buffer_create(plain_runtime(), ranks, 1, NULL, &none), YOKE_ERROR_INVALID,
        "no rank");
  FAILS(yoke_mpi_graph_fill(self.graph, none, yoke_all(), "x", 1, NULL), YOKE_ERROR_INVALID,
        "no rank");
  yoke_mpi_runtime *runtime;
  FAILS(yoke_mpi_runtime_create(MPI_COMM_NULL, NULL, &runtime), YOKE_ERROR_INVALID,
        "MPI_COMM_NULL");
  FAILS(yoke_mpi_runtime_create(
            MPI_COMM_WORLD, &(yoke_runtime_options){.devices = rank == 1 ? "abacus" : "portable"},
            &runtime),
        YOKE_ERROR_NO_DEVICE, "rank 1: no device matches 'abacus'");
  OK(yoke_buffer_release(local));
  expect_refusal(self, YOKE_ERROR_INVALID, "buffers of ranks 0 and");
}

static yoke_status fail_if_told(void *user, void *const *args) {
  (void)user;
  if (*(const int *)args[1])
    return yoke_fail(YOKE_ERROR_HOST, "the disk is full");
  memset(args[0], 3, BYTES);
  return YOKE_OK;
}

// Rank 0 waits for the failed bytes, and so has the first of the ranks' errors, but not the cause.
static void failed_node(void) {
  pair self = new_pair();
  yoke_mpi_buffer *bystander = filled_buffer(plain_runtime(), 0, BYTES, 1);
  yoke_mpi_buffer *follower = filled_buffer(plain_runtime(), 0, BYTES, 1);
  yoke_arg args[] = {yoke_mpi_whole(self.last, YOKE_DISCARD), yoke_value(&(int){0}, sizeof(int))};
  OK(yoke_mpi_graph_host(self.graph, fail_if_told, NULL, args, 2, NULL));
  OK(yoke_mpi_node_set_name(self.graph, 0, "load"));
  OK(yoke_mpi_graph_copy(self.graph, self.first, yoke_all(), self.last, yoke_all(), NULL));
  add_sum(self.graph, self.last, self.first, 0, BYTES);
  add_sum(self.graph, bystander, bystander, 0, BYTES);
  OK(yoke_mpi_node_after(self.graph, add_sum(self.graph, follower, bystander, 0, BYTES), 0));
  yoke_mpi_run *runs[2];
  for (int fails = 0; fails < 2; fails++) {
    OK(yoke_mpi_node_set_arg(self.graph, 0, 1, yoke_value(&fails, sizeof fails)));
    OK(yoke_mpi_graph_submit(self.graph, NULL, &runs[fails]));
  }
  FAILS(yoke_mpi_run_wait(runs[1], YOKE_FOREVER), YOKE_ERROR_HOST,
        "'load' (host): the disk is full");
  OK(yoke_mpi_run_poll(runs[0]));
  expect_bytes(bystander, yoke_bytes(0, BYTES), 4);
  for (int i = 0; i < 2; i++) {
    yoke_mpi_run_release(runs[i]);
    CHECK(rank != 0 || yoke_mpi_host_acquire(i ? follower : self.first, yoke_all(), YOKE_READ,
                                             NULL) == YOKE_ERROR_DATA_LOST);
  }
  write_bytes(follower, yoke_bytes(0, BYTES), 0);
  OK(yoke_mpi_node_set_arg(self.graph, 0, 1, yoke_value(&(int){0}, sizeof(int))));
  OK(yoke_mpi_graph_run(self.graph));
  RELEASE(NULL, bystander, follower);
  expect_and_release(self, 3, 6);
}

static atomic_bool is_open;

static yoke_status wait_at_gate(void *user, void *const *args) {
  (void)user, (void)args;
  while (!is_open)
    uv_sleep(1);
  return YOKE_OK;
}

// Bytes go to and fro, so a rank that cancels has both sends and receives that have not started.
static void cancel_on(unsigned cancellers) {
  pair self = new_pair();
  yoke_mpi_buffer *constant = filled_buffer(plain_runtime(), 0, BYTES, 1);
  for (int i = 0; i < 2; i++) {
    yoke_arg arg = yoke_mpi_whole(i ? self.last : self.first, YOKE_READ_WRITE);
    OK(yoke_mpi_graph_host(self.graph, wait_at_gate, NULL, &arg, 1, NULL));
  }
  for (int i = 0; i < 4; i++) {
    add_sum(self.graph, self.last, self.first, 0, BYTES);
    add_sum(self.graph, self.first, self.first, 0, BYTES);
  }
  add_sum(self.graph, self.last, constant, 0, BYTES);
  add_sum(self.graph, self.first, self.last, 0, BYTES);
  yoke_mpi_run *run;
  is_open = false;
  OK(yoke_mpi_graph_submit(self.graph, NULL, &run));
  CHECK(yoke_mpi_run_wait(run, 0.001) == YOKE_PENDING);
  if (cancellers >> (rank == 0 ? 0 : rank == ranks - 1 ? 1 : 2) & 1)
    OK(yoke_mpi_run_cancel(run));
  is_open = true;
  FAILS(yoke_mpi_run_wait(run, YOKE_FOREVER), YOKE_ERROR_CANCELLED, "cancelled");
  yoke_mpi_run_release(run);
  write_bytes(self.first, yoke_bytes(0, BYTES), 1);
  write_bytes(self.last, yoke_bytes(0, BYTES), 0);
  OK(yoke_mpi_graph_run(self.graph));
  OK(yoke_mpi_buffer_release(constant));
  expect_and_release(self, 32, 16);
}

static void cancellation(void) {
  for (unsigned cancellers = 1; cancellers < 4; cancellers++)
    cancel_on(cancellers);
}

// The first run would have brought the constant for both, but its owner still holds it.
static void cancellation_spares_other_runs(void) {
  yoke_mpi_buffer *constant = filled_buffer(plain_runtime(), 0, BYTES, 7), *sums[2];
  yoke_mpi_graph *graphs[2];
  yoke_mpi_run *runs[2];
  void *bytes;
  if (rank == 0)
    OK(yoke_mpi_host_acquire(constant, yoke_all(), YOKE_READ_WRITE, &bytes));
  for (int i = 0; i < 2; i++) {
    sums[i] = filled_buffer(plain_runtime(), 1, BYTES, 0);
    add_sum(graphs[i] = new_graph(plain_runtime()), sums[i], constant, 0, BYTES);
    OK(yoke_mpi_graph_submit(graphs[i], NULL, &runs[i]));
  }
  OK(yoke_mpi_run_cancel(runs[0]));
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0)
    OK(yoke_mpi_host_release(constant, yoke_all(), YOKE_READ_WRITE));
  FAILS(yoke_mpi_run_wait(runs[0], YOKE_FOREVER), YOKE_ERROR_CANCELLED, "cancelled");
  OK(yoke_mpi_run_wait(runs[1], YOKE_FOREVER));
  expect_bytes(sums[1], yoke_bytes(0, BYTES), 7);
  for (int i = 0; i < 2; i++) {
    yoke_mpi_run_release(runs[i]);
    RELEASE(graphs[i], sums[i]);
  }
  RELEASE(NULL, constant);
}

// Rank 0 cancels a run that would have doubled its buffer, before that can start.
static yoke_mpi_run *cancel_doubling(yoke_mpi_buffer *buffer, const yoke_run_options *options) {
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  yoke_mpi_run *run;
  add_sum(graph, buffer, buffer, 0, BYTES);
  if (rank == 0)
    OK(yoke_mpi_host_acquire(buffer, yoke_all(), YOKE_READ, NULL));
  OK(yoke_mpi_graph_submit(graph, options, &run));
  if (rank == 0) {
    OK(yoke_mpi_run_cancel(run));
    OK(yoke_mpi_host_release(buffer, yoke_all(), YOKE_READ));
  }
  yoke_mpi_graph_release(graph);
  return run;
}

static void open_gate(void *user, yoke_status status, const char *message) {
  (void)user, (void)message;
  CHECK(status == YOKE_ERROR_CANCELLED);
  is_open = true;
}

static void cancellation_before_the_start(void) {
  enum {
    BY_WAIT,
    BY_CALLBACK,
    BY_ACQUIRE
  };
  yoke_mpi_buffer *buffer = filled_buffer(plain_runtime(), 0, BYTES, 3);
  for (int telling = BY_WAIT; telling <= BY_ACQUIRE; telling++) {
    is_open = false;
    yoke_run_options options = {.callback = open_gate, .relayed = telling != BY_CALLBACK};
    yoke_mpi_run *run = cancel_doubling(buffer, &options);
    wait_at_gate(NULL, NULL);
    if (telling == BY_WAIT)
      FAILS(yoke_mpi_run_wait(run, YOKE_FOREVER), YOKE_ERROR_CANCELLED, "cancelled");
    if (telling == BY_ACQUIRE && rank == 0)
      FAILS(yoke_mpi_host_acquire(buffer, yoke_all(), YOKE_READ, NULL), YOKE_ERROR_DATA_LOST,
            "cancelled");
    expect_bytes(buffer, yoke_bytes(0, BYTES), 3);
    yoke_mpi_run_release(run);
  }
  RELEASE(NULL, buffer);
}

static void unasked_cancellation(void) {
  char bytes[BYTES] = {0};
  yoke_mpi_buffer *source = filled_buffer(plain_runtime(), 0, BYTES, 3), *wrapped,
                  *sum = filled_buffer(plain_runtime(), 1, BYTES, 0);
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  add_sum(graph, sum, source, 0, BYTES);
  yoke_mpi_run_release(cancel_doubling(source, NULL));
  FAILS(yoke_mpi_graph_run(graph), YOKE_ERROR_DATA_LOST, "cancelled");
  write_bytes(sum, yoke_bytes(0, BYTES), 1);
  OK(yoke_mpi_graph_run(graph));
  expect_bytes(sum, yoke_bytes(0, BYTES), 4);
  RELEASE(graph, source, sum);

  OK(yoke_mpi_buffer_wrap(plain_runtime(), 0, bytes, BYTES, NULL, &wrapped));
  yoke_mpi_run_release(cancel_doubling(wrapped, NULL));
  CHECK(yoke_mpi_buffer_release(wrapped) == (rank == 0 ? YOKE_ERROR_DATA_LOST : YOKE_OK));
}

const rank_case failure_cases[] = {
    {"failure: graphs that differ are refused", different_graphs},
    {"failure: so are replays and calls that differ", different_replays},
    {"failure: one rank's refusal is everyone's", refusals},
    {"failure: bad input", bad_input},
    {"failure: a node fails the run on every rank", failed_node},
    {"failure: any ranks may cancel", cancellation},
    {"failure: a cancelled run still brings what later ones read", cancellation_spares_other_runs},
    {"failure: cancelling before the start loses nothing", cancellation_before_the_start},
    {"failure: a cancellation that nobody asks about reaches readers", unasked_cancellation},
    {0}};
