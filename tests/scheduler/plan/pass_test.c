// Passes of the test's own, on a graph of three launches on one slot, which add 1, 2 and 3.
#include "scheduler/plan/plan.h"
#include "tests/scheduler/fixture.h"

enum {
  BYTES = 256
};

static yk_graph *graph;
static yk_data *data;
static yk_values *values;
static yk_plan *plan;

static void record(void) {
  start();
  yk_kernel *adder = create_adder((yoke_variant){0});
  cr_assert((graph = yk_graph_create()));
  for (int i = 1; i <= 3; i++)
    add_launch(graph, adder, 0, yk_range(0, BYTES), i);
  yk_kernel_release(adder);
  data = create_data(BYTES);
}

static void finish(void) {
  yk_plan_release(plan);
  yk_values_release(values);
  yk_graph_release(graph);
  yk_data_release(data);
  stop();
}

TestSuite(passes, .init = record, .fini = finish);

static yoke_status plan_with(yk_pass *const *passes) {
  yk_origin origin = {.name = data->name, .places = &data->scoreboard, .size = BYTES, .weight = 1};
  yk_plan_request request = {.machine = &machine,
                             .costs = costs,
                             .graph = graph,
                             .values = values,
                             .slot_count = 1,
                             .origins = &origin,
                             .capacities = {1 << 20, 1 << 20}};
  return yk_plan_create(&request, passes, &plan);
}

static void change(yoke_node node, int number) {
  cr_assert(yk_values_add(&values, graph, value_of(graph, node)));
  memcpy(yk_values_find(values, graph, value_of(graph, node)), &number, sizeof number);
}

// Gives the application's second node one more part, which writes a new temporary.
static yoke_status add_part(const yk_plan_request *request, yk_rewrite *rewrite) {
  const yk_graph *given = request->graph;
  yk_graph *made = rewrite->graph = yk_graph_clone(given);
  cr_assert(made && YK_PUSH(rewrite->temporary_sizes, BYTES));
  yk_node part = given->nodes.items[1];
  part.first_arg = made->args.count;
  cr_assert(YK_APPEND(made->args, yk_node_args(given, &given->nodes.items[1]), part.arg_count));
  made->args.items[part.first_arg].slot = (uint32_t)request->slot_count;
  made->args.items[part.first_arg].mode = YOKE_DISCARD;
  made->nodes.count = 1;
  cr_assert(YK_PUSH(made->nodes, part) &&
            YK_APPEND(made->nodes, given->nodes.items + 1, given->nodes.count - 1));
  return YOKE_OK;
}

static int assumed;

static yoke_status assume_last_value(const yk_plan_request *request, yk_rewrite *rewrite) {
  const char *bytes = yk_rewrite_assume(
      rewrite, request, value_of(request->graph, (yoke_node)request->graph->nodes.count - 1));
  cr_assert(bytes);
  memcpy(&assumed, bytes, sizeof assumed);
  return YOKE_OK;
}

static yoke_status fail_late(const yk_plan_request *request, yk_rewrite *rewrite) {
  OK(add_part(request, rewrite));
  return YK_FAIL(YOKE_ERROR_INVALID, "the pass gave up");
}

static yoke_status never_run(const yk_plan_request *request, yk_rewrite *rewrite) {
  (void)request;
  (void)rewrite;
  cr_assert_fail("a pass ran after one that failed");
  return YOKE_OK;
}

Test(passes, those_of_every_run_leave_a_graph_without_splits_alone) {
  OK(plan_with(yk_passes));
  cr_expect(!plan->rewrite.graph && !plan->rewrite.temporary_sizes.count);
  cr_expect_arr_eq(plan->schedule.order, ((uint32_t[]){0, 1, 2}), sizeof(uint32_t[3]));
  change(0, 9);
  cr_expect(yk_rewrite_holds(&plan->rewrite, graph, values));
}

Test(passes, each_gets_the_last_ones_nodes_and_slots_and_parts_map_back) {
  OK(plan_with((yk_pass *[]){add_part, add_part, NULL}));
  const yk_rewrite *rewrite = &plan->rewrite;
  cr_assert(rewrite->graph->nodes.count == 5 && graph->nodes.count == 3);
  cr_expect_arr_eq(rewrite->first_parts, ((yoke_node[]){0, 1, 4, 5}), sizeof(yoke_node[4]));
  cr_expect(rewrite->first_temporary == 1 && rewrite->temporary_sizes.count == 2);
  static const uint32_t slots[] = {0, 2, 1, 0, 0};
  unsigned ordered = 0;
  for (yoke_node part = 0; part < 5; part++) {
    cr_expect_eq(yk_node_args(rewrite->graph, &rewrite->graph->nodes.items[part])->slot,
                 slots[part]);
    cr_expect_lt(plan->schedule.device[part], machine.count);
    ordered |= 1u << plan->schedule.order[part];
  }
  cr_expect_eq(ordered, 31);
}

Test(passes, a_plan_holds_until_the_very_value_that_was_assumed_changes) {
  change(2, 30);
  OK(plan_with((yk_pass *[]){add_part, assume_last_value, NULL}));
  cr_expect_eq(assumed, 30);
  change(0, 10);
  change(1, 20);
  cr_expect(yk_rewrite_holds(&plan->rewrite, graph, values));
  cr_expect_not(yk_rewrite_holds(&plan->rewrite, graph, NULL));
  change(2, 31);
  cr_expect_not(yk_rewrite_holds(&plan->rewrite, graph, values));
  change(2, 30);
  cr_expect(yk_rewrite_holds(&plan->rewrite, graph, values));
}

// The graphs that the passes made would keep the kernel. The sanitizer judges the rest.
Test(passes, one_that_fails_ends_the_list_and_leaves_nothing) {
  FAILS(plan_with((yk_pass *[]){add_part, assume_last_value, fail_late, never_run, NULL}),
        YOKE_ERROR_INVALID, "the pass gave up");
  cr_expect_null(plan);
  yk_workers_drain(&compiler.builders, YK_NEVER);
  cr_expect_not(yk_is_shared(&graph->kernels.items[0]->refcount));
}
