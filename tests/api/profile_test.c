#include "tests/api/fixture.h"

#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(profile, .fini = close_all);

static const char *const awkward_names[] = {"=1+1", "a,\"b\"\nc\\ é", " @x"};

static char *export_to(const char *name) {
  yoke_profile *profile;
  OK(yoke_runtime_profile(runtime, &profile));
  OK(yoke_profile_write(profile, scratch_path(name)));
  yoke_profile_release(profile);
  return read_text(scratch_path(name));
}

static void run_awkward_names(void) {
  open_with((yoke_runtime_options){
      .timing = YOKE_TIMING_FULL, .discrete = 1, .policy = YOKE_POLICY_ROUND_ROBIN});
  for (size_t i = 0; i < 3; i++)
    OK(yoke_node_set_name(graph, add(numbers, 1), awkward_names[i]));
  OK(yoke_graph_run(graph));
}

Test(profile, counts_are_exact_at_every_level_and_outlive_the_runtime) {
  enum {
    NODES = 3000
  };
  for (yoke_timing timing = YOKE_TIMING_OFF; timing <= YOKE_TIMING_FULL; timing++) {
    open_with((yoke_runtime_options){.timing = timing});
    for (int i = 0; i < NODES; i++)
      OK(yoke_node_pin(graph, add(numbers, 1), 1));
    OK(yoke_graph_run(graph));
    yoke_profile *profile;
    OK(yoke_runtime_profile(runtime, &profile));
    close_all();
    yoke_kernel_totals totals = {0};
    cr_assert_eq(yoke_profile_kernel_count(profile), 1);
    OK(yoke_profile_kernel(profile, 0, &totals));
    cr_assert(strcmp(totals.name, "add") == 0 && totals.device == 1 && totals.nodes == NODES);
    cr_assert_eq(totals.seconds > 0, timing != YOKE_TIMING_OFF);
    cr_assert_eq(totals.timed_nodes > 0, timing != YOKE_TIMING_OFF);
    cr_assert(timing != YOKE_TIMING_FULL || totals.timed_nodes == NODES);
    yoke_profile_release(profile);
  }
}

Test(profile, names_stay_text_in_csv) {
  run_awkward_names();
  char *text = export_to("profile.CSV");
  CONTAINS(text, "run,node,name,kernel,device,queued,submit,start,end,global,local,output_bytes\n"
                 "1,0,\"'=1+1\",add,0,");
  CONTAINS(text, ",256\n1,1,\"a,\"\"b\"\"\nc\\ é\",add,1,");
  CONTAINS(text, ",256\n1,2,\"' @x\",add,0,");
  free(text);
}

Test(profile, a_trace_has_the_names_and_the_transfers_in_causal_order) {
  run_awkward_names();
  char *text = export_to("trace.json");
  json_t *trace = json_loads(text, 0, NULL), *event;
  double starts[3] = {0}, ends[3] = {0};
  size_t index, transfers = 0, nodes = 0;
  json_array_foreach (json_object_get(trace, "traceEvents"), index, event) {
    const char *kind, *name;
    double start, length;
    int node;
    if (json_unpack(event, "{ss ss sF sF s{si}}", "cat", &kind, "name", &name, "ts", &start, "dur",
                    &length, "args", "node", &node) != 0)
      continue;
    if (strcmp(kind, "transfer") == 0) {
      transfers++;
      continue;
    }
    cr_assert_str_eq(name, awkward_names[node]);
    starts[node] = start;
    ends[node] = start + length;
    nodes++;
  }
  cr_assert(nodes == 3 && transfers == 5);
  cr_assert(starts[0] > 0 && starts[1] >= ends[0] && starts[2] >= ends[1]);
  json_decref(trace);
  free(text);
}

Test(profile, the_last_release_writes_it_after_the_work_in_flight) {
  open_with((yoke_runtime_options){.profile_path = scratch_path("final.txt")});
  yoke_kernel *kernel;
  yoke_variant variant = {.source = "kernel void f(int i) {}", .function = "f"};
  OK(yoke_kernel_create_variants(runtime, "two\nlines", &variant, 1, &kernel));
  OK(yoke_node_pin(graph, LAUNCH(kernel, 1, INT(0)), 0));
  for (int i = 0; i < 7; i++)
    OK(yoke_graph_submit(graph, NULL, NULL));
  close_all();
  cr_assert_neq(access(scratch_path("final.txt"), F_OK), 0);
  yoke_kernel_release(kernel);
  char *text = read_text(scratch_path("final.txt"));
  CONTAINS(text, "     0            7 ");
  CONTAINS(text, "  two\\x0alines\n");
  free(text);
}
