#include "scheduler/engine/steps/steps.h"
#include "tests/scheduler/fixture.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
  ITEMS = 64,
  BYTES = ITEMS * sizeof(int)
};

static yk_engine *engine;

static void start_engine(void) {
  cr_assert_eq(setrlimit(RLIMIT_CORE, &(struct rlimit){0}), 0); // Some cases abort.
  start();
  OK(yk_engine_start(&options, &compiler, costs, &memory, &engine));
}

static void stop_engine(void) {
  yk_engine_drain(engine);
  yk_engine_stop(engine);
  stop();
  yk_engine_destroy(engine);
}

TestSuite(engine, .init = start_engine, .fini = stop_engine);

// With no history. It releases the graph.
static void run(yk_graph *graph, yk_data *data) {
  yk_job *job;
  OK(yk_job_create(engine, &(yk_job_description){.graph = graph, .data = &data, .data_count = 1},
                   &job));
  yk_job_submit(job);
  OK(yk_job_wait(job, YK_NEVER));
  yk_job_release(job);
  yk_graph_release(graph);
}

static uint64_t nodes_on(size_t device) {
  yk_counters copy = {0};
  OK(yk_counters_copy(memory.counters, &copy));
  uint64_t nodes = copy.devices[device].totals.nodes;
  yk_counters_destroy(&copy);
  return nodes;
}

Test(engine, a_job_with_no_plan_runs_each_launch_on_the_device_that_it_wants) {
  yk_kernel *adder = create_adder((yoke_variant){0});
  yk_data *data = create_data(BYTES);
  yk_graph *graph = yk_graph_create();
  add_launch(graph, adder, 0, yk_range(0, BYTES), 1)->wanted = 2;
  run(graph, data);
  cr_expect(nodes_on(0) == 0 && nodes_on(1) == 1);

  graph = yk_graph_create();
  add_launch(graph, adder, 0, yk_range(BYTES / 2, BYTES), 10)->wanted = 1;
  add_launch(graph, adder, 0, yk_range(0, BYTES), 100)->wanted = 2;
  yk_node reader = {.kind = YK_NODE_HOST, .pin = YK_ON_HOST};
  cr_assert(yk_graph_add_access(graph, reader, 0, yk_range(0, BYTES), YOKE_READ));
  run(graph, data);
  cr_expect(nodes_on(0) == 1 && nodes_on(1) == 2);
  for (size_t i = 0; i < ITEMS; i++)
    cr_assert_eq(((int *)data->bytes)[i], i < ITEMS / 2 ? 101 : 111);
  yk_data_release(data);
  yk_kernel_release(adder);
}

// In a child, so that this engine stays sound. With no counter, the check must pass.
static void check_with_one_more(size_t *counter, const char *statement) {
  const char *path = scratch_path("errors");
  pid_t child = fork();
  if (!child) {
    (void)signal(SIGABRT, SIG_DFL);
    if (counter)
      ++*counter;
    if (freopen(path, "w", stderr) && setvbuf(stderr, NULL, _IONBF, 0) == 0)
      yk_check_invariants(engine, "test");
    _exit(0);
  }
  int status;
  cr_assert_eq(waitpid(child, &status, 0), child);
  cr_assert(counter ? WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT : status == 0);
  if (!counter)
    return;
  char *errors = read_text(path);
  CONTAINS(errors, statement);
  free(errors);
}

Test(engine, the_checker_names_what_is_not_true) {
  yk_engine_drain(engine);
  check_with_one_more(NULL, "");
  check_with_one_more(&engine->jobs.planning,
                      "after the step 'test' it is not true that the engine counts its jobs");
  check_with_one_more(&engine->operations.sent, "the engine counts what has been sent");
  check_with_one_more(&engine->devices[1].open_operations, "a device counts its operations");
  check_with_one_more(&memory.pools[0].busy_replicas, "only operations in flight keep copies busy");
}

static void corrupt(yk_task *task) {
  (void)task;
  engine->devices[0].open_operations++;
}

Test(engine, the_loop_checks_itself, .signal = SIGABRT) {
  static yk_task task;
  yk_post(engine->loop, &task, corrupt);
  yk_engine_drain(engine);
}
