// Where a launch is cut, what its kernel sees, and what moves between its pieces.
#include "tests/split/fixture.h"

#include <limits.h>
#include <stdio.h>

TestSuite(cuts, .init = begin_discrete, .fini = end, .timeout = 120);

static void skip_unless_long(void) {
  if (!is_long_run())
    cr_skip_test("its kernels take long to build; set YOKE_TEST_LONG=1");
}

Test(cuts, the_plan_lists_the_pieces_in_order_on_the_bounds_of_work_groups) {
  yoke_buffer *words = new_words("words", 7 * GROUP);
  add_advance(words);
  OK(yoke_graph_fill(graph, new_words("other", 1), yoke_all(), "", 1, NULL));
  yoke_plan *plan;
  yoke_plan_step whole = {0}, first = {0}, second = {0};
  OK(yoke_graph_plan(graph, &plan));
  OK(yoke_plan_node(plan, 0, &whole));
  cr_assert(whole.device == YOKE_SEVERAL_DEVICES && whole.piece_count == 2 && !whole.why_whole);
  cr_assert(whole.first_index == 0 && whole.index_count == 7 * GROUP);
  OK(yoke_plan_piece(plan, 0, 0, &first));
  OK(yoke_plan_piece(plan, 0, 1, &second));
  cr_assert(first.index_count == 3 * GROUP || first.index_count == 4 * GROUP);
  cr_assert(first.first_index == 0 && second.first_index == first.index_count);
  cr_assert_eq(first.index_count + second.index_count, 7 * GROUP);
  cr_assert_eq(first.device + second.device, 1);
  cr_assert(whole.start <= first.start && whole.start <= second.start);
  cr_assert(whole.end >= first.end && whole.end >= second.end);
  FAILS(yoke_plan_piece(plan, 0, 2, &first), YOKE_ERROR_INVALID, "piece");
  FAILS(yoke_plan_piece(plan, 2, 0, &first), YOKE_ERROR_INVALID, "node");
  OK(yoke_plan_node(plan, 1, &whole));
  OK(yoke_plan_piece(plan, 1, 0, &first));
  cr_assert(whole.piece_count == 1 && !whole.why_whole && first.device == whole.device);
  yoke_plan_release(plan);
  OK(yoke_graph_run(graph));
  expect_advanced(words, 1);
}

static const char identify_source[] =
    "#define GROUP_OF(d) get_group_id(d)\n"
    "size_t groups(uint d) { return get_num_groups(d); }\n"
    "kernel void identify(global ulong *out) {\n"
    "  out += 9 * (get_global_id(0) - get_global_offset(0));\n"
    "  out[0] = get_global_id(0), out[1] = get_global_size(0), out[2] = get_global_offset(0);\n"
    "  out[3] = GROUP_OF(0), out[4] = groups(0), out[5] = get_local_id(0);\n"
    "  out[6] = get_local_size(0), out[7] = get_work_dim() + groups(1) + GROUP_OF(2);\n"
    "  out[8] = DEVICE;\n"
    "}\n";

// Each device has a variant that signs its work.
static void expect_ids_of_the_whole(size_t offset, size_t items, size_t local) {
  const size_t record = 9 * sizeof(uint64_t);
  const yoke_variant variants[] = {
      {sizeof(yoke_variant), identify_source, .build_options = "-DDEVICE=0", .devices = 1},
      {0, identify_source, .build_options = "-DDEVICE=1"}};
  yoke_kernel *kernel;
  OK(yoke_kernel_create_variants(runtime, "identify", variants, 2, &kernel));
  yoke_buffer *out = new_words("out", items * record / WORD);
  yoke_launch launch = {
      .kernel = keep_kernel(kernel),
      .range = {.global = {items}, .local = {local}, .offset = {offset}},
      ARGS(SLICED(out, YOKE_DISCARD, .bytes = record, .origin = -(ptrdiff_t)(offset * record))),
      .split = YOKE_SPLIT_X};
  OK(yoke_graph_launch(graph, &launch, NULL));
  cut planned = cut_of(0);
  OK(yoke_graph_run(graph));
  const uint64_t *seen = contents(out);
  size_t lanes = local ? local : seen[6], on_second = 0;
  for (size_t i = 0; i < items; i++, seen += 9) {
    uint64_t expected[] = {offset + i,    items,     offset, i / lanes,
                           items / lanes, i % lanes, lanes,  2};
    for (size_t j = 0; j < 8; j++)
      cr_assert_eq(seen[j], expected[j], "work-item %zu has %lu as value %zu", i, seen[j], j);
    on_second += seen[8];
  }
  cr_assert(on_second == planned.indices[1] && on_second > 0 && on_second < items);
}

Test(cuts, every_piece_sees_the_ids_of_the_whole_launch_also_beyond_32_bits) {
  expect_ids_of_the_whole(((size_t)1 << 32) - 100, ITEMS, GROUP);
}

Test(cuts, a_local_size_that_yoke_chooses_is_the_same_in_all_pieces) {
  skip_unless_long();
  expect_ids_of_the_whole(0, (size_t)3 * 5 * 7 * 11, 0);
}

// The kernel writes its group and the number of groups. yoke may decline to cut it, with a reason.
static size_t pieces_for_right_ids(const char *before, const char *group, const char *options) {
  char source[1024];
  snprintf(source, sizeof source,
           "%s kernel void own(global uint *out) {\n"
           "  out[get_global_id(0)] = 1000 * (%s) + get_num_groups(0);\n}\n",
           before, group);
  yoke_buffer *out = new_words("out", ITEMS);
  clear_graph();
  yoke_launch launch = {.kernel = compile(source, "own", options),
                        LINE(ITEMS),
                        ARGS(yoke_sliced(out, YOKE_DISCARD, &each_word)),
                        .split = YOKE_SPLIT_X};
  OK(yoke_graph_launch(graph, &launch, NULL));
  size_t pieces = cut_of(0).pieces;
  OK(yoke_graph_run(graph));
  const uint32_t *words = contents(out);
  for (size_t i = 0; i < ITEMS; i++)
    cr_assert_eq(words[i], 1000 * (i / GROUP) + ITEMS / GROUP, "word %zu is %u, in %zu pieces: %s",
                 i, words[i], pieces, source);
  return pieces;
}

Test(cuts, built_ins_in_a_header_and_a_required_group_size_do_not_prevent_a_cut) {
  skip_unless_long();
  char options[PATH_MAX + 8];
  write_text(scratch_path("group.h"), "size_t group(void) { return get_group_id(0); }\n");
  snprintf(options, sizeof options, "-I %s", scratch_path(""));
  cr_assert_eq(pieces_for_right_ids("#include \"group.h\"\n"
                                    "__attribute__((reqd_work_group_size(16, 1, 1)))",
                                    "group()", options),
               2);
}

Test(cuts, a_kernel_that_reaches_its_ids_in_unusual_ways_is_still_right) {
  skip_unless_long();
  pieces_for_right_ids("#undef get_group_id\n", "get_group_id(0)", NULL);
  pieces_for_right_ids("", "get_global_linear_id() / 16", "-cl-std=CL3.0");
  pieces_for_right_ids("#define ID(what) get_##what##_id(0)\n", "ID(group)", NULL);
  pieces_for_right_ids("", "OWN(0)", "-DOWN=get_group_id");
}

Test(cuts, one_work_group_or_a_pin_keeps_a_launch_whole_and_the_plan_says_why) {
  yoke_buffer *small = new_words("small", GROUP), *pinned = new_words("pinned", ITEMS);
  add_advance(small);
  add_advance(pinned);
  OK(yoke_node_pin(graph, 1, 1));
  cut first = cut_of(0), second = cut_of(1);
  CONTAINS(first.why_whole, "work-group");
  CONTAINS(second.why_whole, "pinned");
  cr_assert_eq(second.device, 1);
  OK(yoke_graph_run(graph));
  expect_advanced(small, 1);
  expect_advanced(pinned, 1);
  OK(yoke_node_pin(graph, 1, YOKE_ANY_DEVICE));
  cr_assert_eq(cut_of(1).pieces, 2);
}

Test(cuts, a_written_argument_without_a_rule_keeps_a_launch_whole) {
  yoke_buffer *words = new_words("words", ITEMS);
  OK(SPLIT("advance", ITEMS, yoke_whole(words, YOKE_READ_WRITE)));
  cut whole = cut_of(0);
  CONTAINS(whole.why_whole, "words");
  OK(yoke_graph_run(graph));
  expect_advanced(words, 1);
}

Test(cuts, reading_what_another_piece_would_write_keeps_a_launch_whole) {
  yoke_buffer *words = new_words("words", ITEMS), *source = new_words("source", ITEMS);
  const yoke_arg reads[] = {SLICED(words, YOKE_READ, .bytes = WORD, .halo = 1),
                            SLICED(words, YOKE_READ, .bytes = WORD, .origin = WORD),
                            yoke_whole(words, YOKE_READ)};
  for (yoke_node i = 0; i < 3; i++) {
    OK(SPLIT("gather", ITEMS, reads[i], yoke_sliced(words, YOKE_READ_WRITE, &each_word),
             NUMBER(ITEMS), NUMBER(0), NUMBER(0)));
    cut whole = cut_of(i);
    CONTAINS(whole.why_whole, "source");
    CONTAINS(whole.why_whole, "target");
  }
  add_gather(source, words, 1);
  cr_assert_geq(cut_of(3).pieces, 2);
  OK(yoke_graph_rebind(graph, source, words));
  cr_assert_eq(cut_of(3).pieces, 1);
}

// A work-item covers three elements on one device and eight on the other.
Test(cuts, variants_with_unlike_blocks_are_cut_where_the_groups_of_both_end) {
  static const char source[] = "kernel void k(global uint *x, int count) {\n"
                               "  int first = get_global_id(0) * BLOCK;\n"
                               "  for (int i = first; i < min(first + BLOCK, count); i++)\n"
                               "    x[i] = x[i] * 3 + 1;\n"
                               "}\n";
  const yoke_variant variants[] = {
      {sizeof(yoke_variant), source, .build_options = "-DBLOCK=3", .devices = 1, .block = {3},
       .local = {4}},
      {0, source, .build_options = "-DBLOCK=8", .block = {8}, .local = {2}}};
  yoke_kernel *kernel;
  OK(yoke_kernel_create_variants(runtime, "k", variants, 2, &kernel));
  yoke_buffer *words = new_words("words", 1001);
  yoke_launch launch = {.kernel = keep_kernel(kernel),
                        .range.global = {1001},
                        ARGS(yoke_sliced(words, YOKE_READ_WRITE, &each_word), NUMBER(1001)),
                        .split = YOKE_SPLIT_X};
  OK(yoke_graph_launch(graph, &launch, NULL));
  cut planned = cut_of(0);
  cr_assert(planned.pieces == 2 && planned.indices[0] % 48 == 0);
  OK(yoke_graph_run(graph));
  expect_advanced(words, 1);
}

Test(cuts, no_cut_falls_inside_a_written_slice) {
  yoke_buffer *words = new_words("words", 6 * GROUP);
  for (size_t indices = 2 * GROUP; indices <= 6 * GROUP; indices += 4 * GROUP)
    OK(SPLIT("advance", 6 * GROUP,
             SLICED(words, YOKE_READ_WRITE, .bytes = indices * WORD, .indices = indices)));
  cut thirds = cut_of(0);
  cr_assert(thirds.pieces == 2 && thirds.indices[0] % (2 * GROUP) == 0);
  cr_assert_eq(cut_of(1).pieces, 1);
  OK(yoke_graph_run(graph));
  expect_advanced(words, 2);
}

Test(cuts, a_device_that_cannot_run_the_kernel_gets_no_piece) {
  yoke_variant variant = {.source = "kernel void k(global uint *x) { x[get_global_id(0)] = 0; }",
                          .devices = 2};
  yoke_kernel *kernel;
  OK(yoke_kernel_create_variants(runtime, "k", &variant, 1, &kernel));
  yoke_launch launch = {.kernel = keep_kernel(kernel),
                        LINE(ITEMS),
                        ARGS(yoke_sliced(new_words("x", ITEMS), YOKE_DISCARD, &each_word)),
                        .split = YOKE_SPLIT_X};
  OK(yoke_graph_launch(graph, &launch, NULL));
  cr_assert_eq(cut_of(0).device, 1);
}

Test(cuts, a_device_gets_only_its_slices_and_all_of_an_argument_without_any) {
  yoke_buffer *source = new_words("source", ITEMS), *target = new_words("target", 2 * ITEMS);
  OK(SPLIT("gather", ITEMS, yoke_whole(source, YOKE_READ),
           yoke_sliced(target, YOKE_READ_WRITE, &each_word), NUMBER(ITEMS), NUMBER(ITEMS - 1),
           NUMBER(0)));
  OK(yoke_graph_run(graph));
  for (size_t device = 0; device < 2; device++)
    cr_assert_eq(totals(device).bytes_in, (ITEMS + ITEMS / 2) * WORD);
  const uint32_t *words = contents(target);
  cr_assert_eq(words[0], 4 * initial(0) + 5 * initial(ITEMS - 1));
  cr_assert_eq(words[ITEMS - 1], 4 * initial(ITEMS - 1) + initial(0));
  cr_assert_eq(words[ITEMS], initial(ITEMS), "a word beyond the last slice has changed");
  cr_assert_eq(totals(YOKE_ANY_DEVICE).bytes_out, ITEMS * WORD);
}

Test(cuts, slices_are_clipped_to_the_region_even_when_a_piece_is_left_with_none) {
  enum {
    FIRST = 5,
    COUNT = 37
  };
  yoke_buffer *source = new_words("source", COUNT), *target = new_words("target", ITEMS);
  yoke_arg part = yoke_part(target, yoke_bytes(FIRST * WORD, COUNT * WORD), YOKE_DISCARD);
  part.slices = &each_word;
  OK(SPLIT("gather", ITEMS, SLICED(source, YOKE_READ, .bytes = WORD, .halo = 2), part,
           NUMBER(COUNT), NUMBER(2), NUMBER(1)));
  OK(yoke_graph_run(graph));
  uint32_t expected[ITEMS];
  for (size_t i = 0; i < ITEMS; i++)
    expected[i] = initial(i >= FIRST && i < FIRST + COUNT ? i - FIRST : i);
  gather_on_host(expected + FIRST, COUNT, 2);
  cr_assert_arr_eq(contents(target), expected, sizeof expected);
}

Test(cuts, one_buffer_may_be_read_and_written_through_the_same_slices) {
  yoke_buffer *words = new_words("words", ITEMS);
  OK(SPLIT("gather", ITEMS, yoke_sliced(words, YOKE_READ, &each_word),
           yoke_sliced(words, YOKE_READ_WRITE, &each_word), NUMBER(ITEMS), NUMBER(0), NUMBER(0)));
  cr_assert_eq(cut_of(0).pieces, 2);
  OK(yoke_graph_run(graph));
  const uint32_t *seen = contents(words);
  for (size_t i = 0; i < ITEMS; i++)
    cr_assert_eq(seen[i], 10 * initial(i));
}

// A run is `unrolled` steps, and the buffers swap after it if that is odd.
static void expect_only_halos_to_move(size_t unrolled) {
  const size_t count = 64 * ITEMS - 3, reach = 3, runs = 12;
  yoke_buffer *grids[] = {new_words("even", count), new_words("odd", count)};
  for (size_t step = 0; step < unrolled; step++)
    add_gather(grids[step % 2], grids[1 - step % 2], reach);
  for (size_t run = 1; run <= runs; run++) {
    OK(yoke_graph_run(graph));
    if (unrolled % 2)
      OK(yoke_graph_swap(graph, grids[0], grids[1]));
    uint64_t halos = 2 * reach * WORD * run * unrolled;
    cr_assert_eq(totals(YOKE_ANY_DEVICE).bytes_in, count * WORD + halos, "after run %zu", run);
    cr_assert_eq(totals(YOKE_ANY_DEVICE).bytes_out, halos - 2 * reach * WORD, "after run %zu", run);
  }
  static uint32_t expected[64 * ITEMS];
  for (size_t i = 0; i < count; i++)
    expected[i] = initial(i);
  for (size_t step = 0; step < runs * unrolled; step++)
    gather_on_host(expected, count, reach);
  cr_assert_arr_eq(contents(grids[0]), expected, count * WORD);
}

Test(cuts, a_stencil_moves_exactly_its_halos_when_its_buffers_swap) {
  expect_only_halos_to_move(1);
}

Test(cuts, a_stencil_moves_exactly_its_halos_within_one_graph) {
  expect_only_halos_to_move(4);
}

// Devices that share the host's memory may take over each other's work while they run.
Test(cuts, long_launches_in_shared_memory_do_each_index_once) {
  const size_t count = 1 << 20, runs = 12;
  end();
  begin((yoke_runtime_options){.policy = YOKE_POLICY_AUTO});
  yoke_buffer *words = new_words("words", count), *bins = new_words("bins", BINS);
  add_advance(words);
  add_tally(new_words("source", count / 4), bins);
  OK(yoke_node_set_range(graph, 0, &(yoke_range){1, {count}, {GROUP}, .work = 1e10}));
  OK(yoke_node_set_range(graph, 1, &(yoke_range){1, {count / 4}, {GROUP}, .work = 1e10}));
  cr_assert_gt(cut_of(0).pieces, 1);
  for (size_t run = 0; run < runs; run++)
    OK(yoke_graph_submit(graph, NULL, NULL));
  expect_advanced(words, runs);
  expect_tallied(bins, count / 4, runs);
}

Test(cuts, rules_are_copied_and_a_new_range_or_buffer_is_cut_anew) {
  yoke_buffer *first = new_words("first", ITEMS), *second = new_words("second", 3 * ITEMS);
  yoke_slices rule = each_word;
  OK(SPLIT("advance", ITEMS, yoke_sliced(first, YOKE_READ_WRITE, &rule)));
  rule.origin = 1 << 20;
  OK(yoke_graph_submit(graph, NULL, NULL));
  OK(yoke_node_set_arg(graph, 0, 0, yoke_sliced(second, YOKE_READ_WRITE, &each_word)));
  OK(yoke_node_set_range(graph, 0, &(yoke_range){.global = {3 * ITEMS}, .local = {GROUP}}));
  cr_assert_eq(cut_of(0).indices[1], 3 * ITEMS / 2);
  OK(yoke_graph_run(graph));
  OK(yoke_node_set_range(graph, 0, &(yoke_range){.dimensions = 1}));
  OK(yoke_graph_run(graph)); // It has no work-items.
  expect_advanced(first, 1);
  expect_advanced(second, 1);
}

static yoke_status refuse(void *user, void *const *args) {
  (void)user;
  (void)args;
  return yoke_fail(YOKE_ERROR_HOST, "refused");
}

Test(cuts, an_explicit_edge_holds_back_every_piece) {
  yoke_buffer *words = new_words("words", ITEMS);
  OK(yoke_graph_host(graph, refuse, NULL, NULL, 0, NULL));
  add_advance(words);
  OK(yoke_node_after(graph, 1, 0));
  FAILS(yoke_graph_run(graph), YOKE_ERROR_HOST, "refused");
  for (size_t i = 0; i < ITEMS; i += ITEMS - 1)
    FAILS(yoke_host_acquire(words, yoke_bytes(i * WORD, WORD), YOKE_READ, NULL),
          YOKE_ERROR_DATA_LOST, "words");
}
