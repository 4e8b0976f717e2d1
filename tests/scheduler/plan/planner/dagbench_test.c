#include "tests/scheduler/plan/planner/fixtures.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

// The second task is listed first. Apostrophes stand for quotation marks.
static const char sample[] =
    "{'task_graph': {'tasks': [{'name': 'b', 'cost': 6}, {'name': 'a', 'cost': 2.0}],\n"
    "  'dependencies': [{'source': 'a', 'target': 'b', 'size': 8}]},\n"
    " 'network': {'nodes': [{'name': 'x', 'speed': 1}, {'name': 'y', 'speed': 2}],\n"
    "  'edges': [{'source': 'y', 'target': 'x', 'speed': 4}]}}\n";

// Reads the sample with the first `old_text` in it replaced.
static bool read_edited(const char *old_text, const char *new_text, dagbench_graph *out_graph) {
  const char *folder = getenv("TEST_TMPDIR"), *at = strstr(sample, old_text);
  char text[1024], path[4096];
  cr_assert_not_null(at);
  snprintf(text, sizeof text, "%.*s%s%s", (int)(at - sample), sample, new_text,
           at + strlen(old_text));
  for (char *quote = text; (quote = strchr(quote, '\''));)
    *quote = '"';
  snprintf(path, sizeof path, "%s/graph-XXXXXX", folder ? folder : P_tmpdir);
  int file = mkstemp(path);
  cr_assert_eq(write(file, text, strlen(text)), (ssize_t)strlen(text));
  close(file);
  bool ok = dagbench_read(path, out_graph);
  unlink(path);
  return ok;
}

static void expect_sample(const char *old_text, const char *new_text) {
  dagbench_graph graph;
  cr_assert(read_edited(old_text, new_text, &graph), "%s", graph.error);
  cr_assert(graph.task_count == 2 && graph.dependency_count == 1 && graph.node_count == 2);
  cr_assert_str_eq(graph.tasks[0].name, "a");
  cr_assert(graph.tasks[0].cost == 2 && graph.tasks[1].cost == 6 && graph.nodes[1].speed == 2);
  cr_assert(graph.dependencies[0].source == 0 && graph.dependencies[0].size == 8);
  cr_assert(graph.link_speeds[1] == 4 && graph.link_speeds[2] == 4);
  dagbench_free(&graph);
}

Test(dagbench, tasks_come_after_their_dependencies_and_links_go_both_ways) {
  expect_sample("", "");
}

Test(dagbench, harmless_additions_change_nothing) {
  expect_sample("'size': 8}", "'size': 8}, {'source': 'a', 'target': 'b', 'size': 8}");
  expect_sample("'edges': [", "'edges': [{'source': 'x', 'target': 'y', 'speed': 4},");
  expect_sample("'edges': [", "'edges': [{'source': 'x', 'target': 'x', 'speed': 1e9},");
  expect_sample("{", "{'name': 'other fields',\r\n");
}

Test(dagbench, bad_files_are_refused_with_the_cause) {
  static const char *const cases[][3] = {
      {"'size': 8}", "'size': 8}, {'source': 'b', 'target': 'a', 'size': 1}", "closes a cycle"},
      {"'target': 'b'", "'target': 'a'", "\"a\" on \"a\" closes a cycle"},
      {"'target': 'b'", "'target': 'c'", "dependencies[0]: the target is an unknown task, \"c\""},
      {"'source': 'y'", "'source': 'z'", "unknown node, \"z\""},
      {"'name': 'a'", "'name': 'b'", "tasks[1]: duplicate name \"b\""},
      {"'name': 'y'", "'name': 'x'", "nodes[1]: duplicate name"},
      {"'size': 8}", "'size': 8}, {'source': 'a', 'target': 'b', 'size': 9}", "duplicate dep"},
      {"'edges': [", "'edges': [{'source': 'x', 'target': 'y', 'speed': 5},", "duplicate link"},
      {"'speed': 1", "'speed': 0", "\"speed\" is 0; it must be positive"},
      {"'speed': 4", "'speed': -4", "edges[0]: \"speed\" is -4"},
      {"'cost': 6", "'cost': -1", "zero or more"},
      {"'cost': 6", "'cost': 1e200", "to 1e+100"},
      {"'cost': 6", "'cost': '6'", "not a number"},
      {"'name': 'b'", "'name': 2", "not a string"},
      {"'target': 'x'", "'target': 'y'", "no link between \"x\" and \"y\""},
      {"'nodes': [", "'nodes': [], 'unused': [", "has 0 nodes"},
      {"'tasks'", "'jobs'", "task_graph.tasks is missing"},
      {"'size': 8", "'size': 8,", "line 2"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    dagbench_graph graph;
    cr_assert_not(read_edited(cases[i][0], cases[i][1], &graph), "%s", cases[i][2]);
    cr_assert(strstr(graph.error, cases[i][2]), "expected '%s' in '%s'", cases[i][2], graph.error);
  }
}

Test(dagbench, a_missing_file_is_named) {
  dagbench_graph graph;
  cr_assert_not(dagbench_read("absent.json", &graph));
  cr_assert_str_eq(graph.error, "absent.json: No such file or directory");
}

Test(dagbench, plans_are_in_the_files_units) {
  dagbench_graph graph;
  plan_problem owner;
  cr_assert(read_edited("", "", &graph) && plan_problem_from_dagbench(&owner, &graph));
  yk_schedule schedule = checked_plan(&owner, plan_dagbench_options);
  cr_assert_eq(schedule.makespan, 4);
  cr_assert_null(plan_check_dagbench(&graph, &schedule));
  schedule.device[0] = 0;
  schedule.start[1] = 3.9;
  cr_assert_not_null(plan_check_dagbench(&graph, &schedule), "the transfer ends at 4");
  discard(&owner, &schedule);
  dagbench_free(&graph);
}
