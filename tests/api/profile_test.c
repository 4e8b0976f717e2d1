#include "tests/api/fixture.h"

#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

TestSuite(profile, .fini = close_all);

static const char *const awkward_names[] = {"=1+1", "a,\"b\"\nc\\ é", " @x"};

enum {
  NAP_MICROSECONDS = 10000
};

static char *write_to(const yoke_profile *profile, const char *name) {
  OK(yoke_profile_write(profile, scratch_path(name)));
  return read_text(scratch_path(name));
}

static char *export_to(const char *name) {
  yoke_profile *profile;
  OK(yoke_runtime_profile(runtime, &profile));
  char *text = write_to(profile, name);
  yoke_profile_release(profile);
  return text;
}

static void run_awkward_names(void) {
  open_with((yoke_runtime_options){
      .timing = YOKE_TIMING_FULL, .discrete = 1, .policy = YOKE_POLICY_ROUND_ROBIN});
  for (size_t i = 0; i < 3; i++)
    OK(yoke_node_set_name(graph, add(numbers, 1), awkward_names[i]));
  OK(yoke_graph_run(graph));
}

static yoke_status nap(void *user, void *const *args) {
  (void)user, (void)args;
  usleep(NAP_MICROSECONDS);
  return YOKE_OK;
}

static yoke_node add_nap(yoke_buffer *buffer) {
  yoke_node node;
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  OK(yoke_graph_host(graph, nap, NULL, &arg, 1, &node));
  return node;
}

static void run_side_by_side(size_t count) {
  static gate gates[8];
  for (size_t i = 0; i < count; i++)
    add_gate(&gates[i], new_buffer(4, "its own"));
  yoke_run *run;
  OK(yoke_graph_submit(graph, NULL, &run));
  for (size_t i = 0; i < count; i++)
    sem_wait(&gates[i].entered);
  for (size_t i = 0; i < count; i++)
    sem_post(&gates[i].opened);
  OK(yoke_run_wait(run, YOKE_FOREVER));
  yoke_run_release(run);
}

static json_t *export_events(void) {
  char *text = export_to("trace.json");
  json_t *trace = json_loads(text, 0, NULL);
  json_t *events = json_incref(json_object_get(trace, "traceEvents"));
  cr_assert(events, "%s", text);
  json_decref(trace);
  free(text);
  return events;
}

static double number_in(const json_t *event, const char *key) {
  return json_number_value(json_object_get(event, key));
}

static bool has_phase(const json_t *event, const char *phase) {
  return strcmp(json_string_value(json_object_get(event, "ph")), phase) == 0;
}

// The one slice that a viewer ties this end of an arrow to.
static json_t *slice_around(const json_t *events, const json_t *end) {
  size_t index;
  json_t *event, *found = NULL;
  json_array_foreach (events, index, event) {
    double offset = number_in(end, "ts") - number_in(event, "ts");
    if (has_phase(event, "X") && number_in(event, "pid") == number_in(end, "pid") &&
        number_in(event, "tid") == number_in(end, "tid") && offset >= 0 &&
        offset <= number_in(event, "dur")) {
      cr_assert_null(found);
      found = event;
    }
  }
  cr_assert_not_null(found);
  return found;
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
  CONTAINS(text,
           "run,node,name,kernel,device,queued,submit,start,end,global,local,output_bytes,version\n"
           "1,0,\"'=1+1\",add,0,");
  CONTAINS(text, ",256,1\n1,1,\"a,\"\"b\"\"\nc\\ é\",add,1,");
  CONTAINS(text, ",256,1\n1,2,\"' @x\",add,0,");
  free(text);
}

Test(profile, a_trace_has_the_names_and_the_transfers_in_causal_order) {
  run_awkward_names();
  json_t *events = export_events(), *event;
  double starts[3] = {0}, ends[3] = {0};
  size_t index, transfers = 0, nodes = 0;
  json_array_foreach (events, index, event) {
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
  json_decref(events);
}

Test(profile, arrows_lead_from_a_node_to_its_consumer_on_another_device) {
  static const char *const hops[] = {"first 0 > download 0;", "download 0 > upload 1;",
                                     "upload 1 > second 1;"};
  for (int discrete = 0; discrete < 2; discrete++) {
    open_with((yoke_runtime_options){.timing = YOKE_TIMING_FULL, .discrete = discrete});
    for (size_t device = 0; device < 2; device++) {
      yoke_node node = add(numbers, 1);
      yoke_node_pin(graph, node, device);
      yoke_node_set_name(graph, node, device ? "second" : "first");
    }
    OK(yoke_graph_run(graph));
    json_t *events = export_events(), *event;
    char arrows[512] = "";
    size_t index;
    json_array_foreach (events, index, event) {
      if (!has_phase(event, "s") && !has_phase(event, "f"))
        continue;
      const json_t *slice = slice_around(events, event);
      snprintf(arrows + strlen(arrows), sizeof arrows - strlen(arrows), "%s %g%s",
               json_string_value(json_object_get(slice, "name")), number_in(slice, "pid"),
               has_phase(event, "s") ? " > " : ";");
      if (has_phase(event, "f"))
        cr_assert_eq(number_in(event, "id"), number_in(json_array_get(events, index - 1), "id"));
    }
    if (totals_of(1).bytes_in)
      for (size_t i = 0; i < 3; i++)
        CONTAINS(arrows, hops[i]);
    else
      cr_assert_str_eq(arrows, "first 0 > second 1;");
    json_decref(events);
    close_all();
  }
}

Test(profile, host_functions_that_overlap_get_a_row_each) {
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_FULL});
  run_side_by_side(2);
  json_t *events = export_events(), *event;
  size_t index;
  unsigned rows = 0;
  json_array_foreach (events, index, event)
    rows |= has_phase(event, "X") ? 1u << (int)number_in(event, "tid") : 0;
  cr_assert_eq(rows, 3);
  json_decref(events);
}

Test(profile, the_summary_says_why_each_device_was_idle) {
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_SAMPLED});
  add_nap(numbers);
  OK(yoke_node_pin(graph, add(numbers, 1), 0));
  OK(yoke_graph_run(graph));
  usleep(2 * NAP_MICROSECONDS);
  char *text = export_to("summary.txt");
  double least = 0.9e-6 * NAP_MICROSECONDS;
  cr_assert_geq(summary_seconds(text, "of device 0", "for a host node"), least, "%s", text);
  cr_assert_eq(summary_seconds(text, "of device 1", "for a host node"), 0, "%s", text);
  cr_assert_geq(summary_seconds(text, "of device 1", "placed elsewhere"), least, "%s", text);
  cr_assert_gt(summary_seconds(text, "of device 1", "being built"), 0, "%s", text);
  double whole = strtod(text + strlen("yoke profile:"), NULL);
  double in_runs = strtod(strstr(text, "Time in runs:") + strlen("Time in runs:"), NULL);
  cr_assert(in_runs >= least && in_runs <= whole - least, "%s", text);
  free(text);
}

Test(profile, the_summary_counts_the_bytes_that_move_between_devices) {
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_SAMPLED, .discrete = 1});
  yoke_buffer *large = new_buffer(16 << 20, "large");
  yoke_kernel *adder = kernel_named("add");
  for (size_t device = 0; device < 2; device++)
    OK(yoke_node_pin(graph, LAUNCH(adder, 4 << 20, yoke_whole(large, YOKE_READ_WRITE), INT(1)),
                     device));
  for (int i = 0; i < 4; i++)
    OK(yoke_graph_run(graph));
  char *text = export_to("summary.txt");
  CONTAINS(text, "     1       67108864 ");
  free(text);
}

Test(profile, the_critical_path_is_the_longest_chain_and_goes_on_through_later_runs) {
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_SAMPLED});
  yoke_arg other = yoke_whole(new_buffer(4, "other"), YOKE_READ_WRITE);
  for (int i = 0; i < 3; i++)
    add_nap(numbers);
  for (int i = 0; i < 5; i++)
    OK(yoke_graph_host(graph, NULL, NULL, &other, 1, NULL));
  OK(yoke_graph_run(graph));
  OK(yoke_graph_run(graph));
  char *text = export_to("summary.txt");
  CONTAINS(text, " s through 6 nodes");
  cr_assert_geq(summary_seconds(text, "Critical path", "host nodes"), 6e-6 * NAP_MICROSECONDS);
  free(text);
}

Test(profile, a_picture_has_a_lane_for_each_queue_in_use_and_a_legend) {
  run_awkward_names();
  char *text = export_to("picture.svg");
  cr_assert_eq(occurrences(text, ">compute<"), 2);
  cr_assert_eq(occurrences(text, "class=\"lane\""), 6);
  cr_assert_eq(occurrences(text, "class=\"legend\""), 3);
  cr_assert_eq(occurrences(text, "class=\"axis\""), 1);
  CONTAINS(text, ">add <");
  free(text);
}

Test(profile, names_stay_text_in_a_picture) {
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_FULL});
  OK(yoke_node_set_name(graph, add_nap(numbers),
                        "<a>&\x01\xef\xbf\xbf"
                        "ééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé"));
  OK(yoke_graph_run(graph));
  char *text = export_to("picture.svg");
  CONTAINS(text, "<title>host: &#60;a&#62;&#38;\xef\xbf\xbd\xef\xbf\xbdé");
  CONTAINS(text, "é…, node 0 of run 1, ");
  free(text);
}

Test(profile, a_picture_of_many_nodes_stays_small_and_zooms_in_on_a_run) {
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_FULL});
  for (int i = 0; i < 500; i++)
    OK(yoke_node_pin(graph, add(numbers, 1), 0));
  uint64_t start = 0;
  for (int i = 0; i < (is_long_run() ? 2000 : 20); i++) {
    start = uv_hrtime();
    OK(yoke_graph_run(graph));
  }
  // The last large run now fills under half of the picture, however long it took.
  usleep((useconds_t)((uv_hrtime() - start) / 1000));
  start_new_graph();
  add(numbers, 1);
  OK(yoke_graph_run(graph));
  char *text = export_to("picture.svg");
  cr_assert_lt(strlen(text), 100000);
  CONTAINS(text, is_long_run() ? ">1000001 nodes." : ">10001 nodes.");
  CONTAINS(text, "class=\"sum s0\"");
  CONTAINS(text, is_long_run() ? ">Run 2000: " : ">Run 20: ");
  free(text);
}

Test(profile, a_picture_counts_the_host_functions_that_it_has_no_lanes_for) {
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_FULL});
  run_side_by_side(6);
  char *text = export_to("picture.svg");
  cr_assert_eq(occurrences(text, ">functions<"), 4);
  CONTAINS(text, " 2 more ran beside these");
  free(text);
}

Test(profile, a_picture_says_what_it_leaves_out) {
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_OFF});
  add_nap(numbers);
  OK(yoke_graph_run(graph));
  char *text = export_to("picture.svg");
  CONTAINS(text, "None was timed");
  CONTAINS(text, "YOKE_TIMING=full");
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

// For the caller to free.
static yoke_profile_part save_part(const char *label, int64_t clock_offset) {
  yoke_profile *profile;
  yoke_profile_part part = {sizeof part, .label = label, .clock_offset = clock_offset};
  OK(yoke_runtime_profile(runtime, &profile));
  OK(yoke_profile_save(profile, NULL, 0, &part.size));
  void *bytes = malloc(part.size);
  OK(yoke_profile_save(profile, bytes, part.size, &part.size));
  yoke_profile_release(profile);
  part.bytes = bytes;
  return part;
}

Test(profile, one_that_is_saved_and_merged_alone_gives_the_same_files) {
  static const char *const names[] = {"same.csv", "same.json", "same.svg"};
  run_awkward_names();
  yoke_profile_part part = save_part(NULL, 12345);
  yoke_profile *merged;
  OK(yoke_profile_merge(&part, 1, &merged));
  for (size_t i = 0; i < 3; i++) {
    char *direct = export_to(names[i]), *text = write_to(merged, names[i]);
    cr_assert_str_eq(text, direct);
    free(direct);
    free(text);
  }
  yoke_profile_release(merged);
  free((void *)part.bytes);
}

Test(profile, parts_keep_their_devices_hosts_kernels_and_arrows_on_one_timeline) {
  enum {
    PARTS = 40
  };
  yoke_profile_part parts[PARTS];
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_FULL});
  add_nap(numbers);
  OK(yoke_node_pin(graph,
                   LAUNCH(kernel_from("kernel void f(global int *x) {}", "f", NULL), 1,
                          yoke_whole(numbers, YOKE_READ)),
                   1));
  OK(yoke_graph_run(graph));
  for (size_t i = 1; i < PARTS; i++)
    parts[i] = save_part("other", 0);
  close_all();
  open_with((yoke_runtime_options){.timing = YOKE_TIMING_FULL});
  kernel_named("gather"); // It takes the number that the other parts gave to `f`.
  add_nap(numbers);
  OK(yoke_graph_run(graph));
  parts[0] = save_part("late", INT64_C(5000000000000));
  yoke_profile *merged;
  OK(yoke_profile_merge(parts, PARTS, &merged));
  yoke_device_totals totals = {0};
  OK(yoke_profile_device(merged, 2 * PARTS - 1, &totals));
  cr_assert(totals.nodes == 1 && strncmp(totals.name, "other: ", 7) == 0);
  OK(yoke_profile_device(merged, YOKE_HOST, &totals));
  cr_assert_eq(totals.nodes, PARTS);
  char *table = write_to(merged, "all.csv"), *trace = write_to(merged, "all.json");
  cr_assert_eq(occurrences(table, ",f,"), PARTS - 1);
  cr_assert_geq(strtod(strstr(table, "late: host,") + strlen("late: host,"), NULL), 5e12);
  cr_assert_eq(occurrences(trace, "\"ph\":\"s\""), PARTS - 1);
  char *picture = write_to(merged, "all.svg");
  cr_assert_geq(occurrences(picture, ">functions<"), PARTS);
  FAILS(yoke_profile_save(merged, NULL, 0, &(size_t){0}), YOKE_ERROR_INVALID, "several parts");
  free(table);
  free(trace);
  free(picture);
  yoke_profile_release(merged);
  for (size_t i = 0; i < PARTS; i++)
    free((void *)parts[i].bytes);
}

Test(profile, a_part_that_is_cut_or_changed_anywhere_is_refused) {
  open_plain();
  yoke_profile_part part = save_part(NULL, 0), cut = part;
  yoke_profile *merged;
  for (cut.size = 0; cut.size < part.size; cut.size++) {
    FAILS(yoke_profile_merge(&cut, 1, &merged), YOKE_ERROR_INVALID, "part 0: it is damaged");
    ((char *)part.bytes)[cut.size] ^= 1;
    FAILS(yoke_profile_merge(&part, 1, &merged), YOKE_ERROR_INVALID, "part 0: it is damaged");
    ((char *)part.bytes)[cut.size] ^= 1;
  }
  FAILS(yoke_profile_merge(&part, 0, &merged), YOKE_ERROR_INVALID, "1 to 65536 parts");
  free((void *)part.bytes);
}

Test(profile, an_empty_path_overrides_the_environment) {
  setenv("YOKE_PROFILE", scratch_path("unwanted.txt"), 1);
  open_with((yoke_runtime_options){.profile_path = ""});
  close_all();
  cr_assert_neq(access(scratch_path("unwanted.txt"), F_OK), 0);
}
