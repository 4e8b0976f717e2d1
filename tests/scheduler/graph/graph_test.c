#include "scheduler/graph/derived.h"
#include "scheduler/graph/geometry.h"
#include "scheduler/graph/values.h"
#include "tests/scheduler/fixture.h"

static yk_graph *graph;

// A graph of two launches, which add 1 and 2.
static yk_node *record(yoke_variant variant, size_t items) {
  yk_kernel *adder = create_adder(variant);
  cr_assert((graph = yk_graph_create()));
  add_launch(graph, adder, 0, yk_range(0, items * sizeof(int)), 1);
  add_launch(graph, adder, 0, yk_range(0, items * sizeof(int)), 2);
  yk_kernel_release(adder);
  return graph->nodes.items;
}

static void finish(void) {
  yk_graph_release(graph);
  stop();
}

TestSuite(graph, .init = start, .fini = finish);

static int *value(const yk_values *values, const yk_graph *own, yoke_node node) {
  return (int *)yk_values_find(values, own, value_of(own, node));
}

static void change(yk_values **values, yoke_node node, int number) {
  cr_assert(yk_values_add(values, graph, value_of(graph, node)));
  *value(*values, graph, node) = number;
}

Test(graph, a_shared_set_of_values_is_copied_before_a_change) {
  record((yoke_variant){0}, 8);
  yk_values *values = NULL;
  change(&values, 0, 10);
  const yk_values *unshared = values;
  change(&values, 0, 11);
  cr_expect_eq(values, unshared);

  yk_values *in_flight = yk_values_retain(values);
  change(&values, 1, 20);
  cr_expect(*value(values, graph, 0) == 11 && *value(values, graph, 1) == 20);
  cr_expect(*value(in_flight, graph, 0) == 11 && *value(in_flight, graph, 1) == 2);

  yk_graph *clone = yk_graph_clone(graph);
  yk_values_apply(values, clone);
  cr_expect(*value(NULL, clone, 0) == 11 && *value(NULL, clone, 1) == 20);
  cr_expect(*value(NULL, graph, 0) == 1 && *value(NULL, graph, 1) == 2);
  yk_graph_release(clone);
  yk_values_release(in_flight);
  yk_values_release(values);
}

Test(graph, copies_of_values_come_to_outweigh_one_of_the_graph) {
  record((yoke_variant){0}, 8);
  yk_values *values = NULL;
  change(&values, 0, 0);
  for (size_t copies = 1; copies <= graph->args.count + 1; copies++) {
    cr_expect_not(yk_values_outweigh(values, graph));
    yk_values *in_flight = yk_values_retain(values);
    change(&values, 0, 1);
    yk_values_release(in_flight);
  }
  cr_expect(yk_values_outweigh(values, graph));
  yk_values_release(values);
}

Test(graph, pieces_of_one_shape_share_a_derived_kernel) {
  yk_node whole = *record((yoke_variant){0}, 8), first = whole;
  first.split = YOKE_SPLIT_X;
  yk_node longer = first, across = first;
  longer.range.global[0] = 800;
  across.split = YOKE_SPLIT_Y;
  across.range.dimensions = 2;
  OK(yk_derive_for_pieces(&first));
  OK(yk_derive_for_pieces(&longer));
  OK(yk_derive_for_pieces(&across));
  cr_expect(first.kernel == longer.kernel && first.kernel != across.kernel);
  cr_expect(first.kernel->is_for_pieces && first.kernel->head == whole.kernel);
  cr_expect_eq(first.kernel->costs, whole.kernel->costs);
}

Test(graph, equal_reductions_share_their_kernels) {
  yk_kernel *kernel = record((yoke_variant){0}, 8)->kernel;
  yk_rule rules[3] = {0};
  for (size_t i = 0; i < YK_COUNT(rules); i++) {
    yoke_reduction reduction = {.type = i < 2 ? YOKE_TYPE_INT32 : YOKE_TYPE_INT64};
    OK(yk_derive_for_reduction(kernel, &reduction, NULL, costs, 0, &rules[i]));
  }
  cr_expect(yk_rules_equal(&rules[0], &rules[1]));
  cr_expect_not(yk_rules_equal(&rules[0], &rules[2]));
  cr_expect(rules[0].element_size == 4 && rules[2].element_size == 8);
}

Test(graph, a_chosen_work_group_divides_the_range) {
  yk_node *node = record((yoke_variant){0}, 1);
  static const size_t sizes[] = {1, 7, 96, 1000, 65521, 1 << 20};
  for (size_t i = 0; i < YK_COUNT(sizes); i++) {
    node->range.global[0] = sizes[i];
    yk_geometry geometry = yk_geometry_of(node, 0);
    cr_assert(geometry.global[0] == sizes[i] && geometry.local[0]);
    cr_expect_eq(sizes[i] % geometry.local[0], 0);
    cr_expect_leq(geometry.local[0], node->kernel->instances[0].function->reported_group_size);
  }
  cr_expect_gt(yk_geometry_of(node, 0).local[0], 1);
  memcpy(node->range.local, (size_t[]){2, 1, 1}, sizeof node->range.local);
  cr_expect_eq(yk_geometry_of(node, 0).local[0], 2);
}

Test(graph, a_variant_covers_the_problem_with_whole_groups_of_blocks) {
  yk_node *node = record((yoke_variant){.block = {4}, .local = {8}}, 100);
  yk_geometry geometry = yk_geometry_of(node, 1);
  cr_expect(geometry.global[0] == 32 && geometry.local[0] == 8);
  node->split = YOKE_SPLIT_X;
  cr_expect_eq(yk_geometry_group_indices(node, 1), 32);
}
