#include "tests/api/fixture.h"

#include <stdlib.h>

TestSuite(plan, .fini = close_all);

static yoke_plan_step step_of(const yoke_plan *plan, yoke_node node) {
  yoke_plan_step step = {0};
  OK(yoke_plan_node(plan, node, &step));
  return step;
}

static yoke_node heavy(yoke_kernel *kernel, yoke_region region) {
  yoke_arg args[] = {yoke_part(numbers, region, YOKE_READ_WRITE), INT(1)};
  return launch(kernel, (yoke_range){.global = {1}, .work = 1e12}, args, 2);
}

Test(plan, neighbouring_tiles_run_side_by_side_and_the_run_follows_the_plan) {
  open_plain();
  yoke_kernel *kernel = kernel_named("add");
  heavy(kernel, yoke_rows(0, 16, 8, 32));
  heavy(kernel, yoke_rows(16, 16, 8, 32));
  heavy(kernel, yoke_bytes(12, 8));
  yoke_arg all = yoke_whole(numbers, YOKE_READ);
  OK(yoke_graph_host(graph, NULL, NULL, &all, 1, NULL));
  OK(yoke_node_set_name(graph, 2, "say \"hi\" \\N &lt;\n"));
  yoke_plan *plan;
  OK(yoke_graph_plan(graph, &plan));
  cr_assert_eq(totals_of(0).nodes + totals_of(1).nodes, 0);
  yoke_plan_step left = step_of(plan, 0), right = step_of(plan, 1), both = step_of(plan, 2);
  cr_assert(left.device != right.device && right.start < left.end && left.start < right.end);
  cr_assert(both.start >= left.end && both.start >= right.end);
  cr_assert_eq(step_of(plan, 3).device, YOKE_HOST);
  cr_assert_geq(yoke_plan_seconds(plan), both.end);
  OK(yoke_graph_run(graph));
  cr_assert(totals_of(both.device).nodes == 2 && totals_of(!both.device).nodes == 1);

  OK(yoke_plan_write_dot(plan, scratch_path("plan.dot")));
  char *text = read_text(scratch_path("plan.dot"));
  CONTAINS(text, "n0 -> n2 [label=\"4 B\"]");
  CONTAINS(text, "n1 -> n2 [label=\"4 B\"]");
  CONTAINS(text, "label=\"2 say \\\"hi\\\" \\\\N &amp;lt; \\n");
  cr_assert_eq(occurrences(text, "-> n1"), 0);
  free(text);
  yoke_plan_release(plan);
}

Test(plan, new_values_and_buffers_reuse_it_and_new_aliasing_does_not) {
  open_with((yoke_runtime_options){.policy = YOKE_POLICY_ROUND_ROBIN, .log = collect_log});
  yoke_buffer *second = new_buffer(256, NULL), *third = new_buffer(256, NULL);
  yoke_node node = add(numbers, 1);
  add(second, 10);
  OK(yoke_graph_run(graph));
  OK(yoke_node_set_arg(graph, node, 1, INT(2)));
  OK(yoke_graph_swap(graph, numbers, second));
  OK(yoke_graph_run(graph));
  OK(yoke_graph_rebind(graph, numbers, third));
  OK(yoke_graph_run(graph));
  cr_assert_eq(occurrences(logged, "planned"), 1);
  OK(yoke_graph_rebind(graph, third, second));
  OK(yoke_graph_run(graph));
  cr_assert_eq(occurrences(logged, "planned"), 2);
  cr_assert(value_at(numbers, 0) == 11 && value_at(second, 0) == 26 && value_at(third, 0) == 10);
}

Test(plan, a_chain_stays_with_its_data) {
  open_discrete();
  for (int i = 0; i < 100; i++)
    add(numbers, 1);
  OK(yoke_graph_run(graph));
  cr_assert_eq(totals_of(0).bytes_in + totals_of(1).bytes_in, 256);
}
