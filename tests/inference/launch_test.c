// What inference does to launches, on two halves of the CPU with memories of their own.
#include "tests/split/fixture.h"

#include <stdlib.h>
#include <yoke_image.h>

#define ANALYSER "compiler/analyser/yoke-analyser"
#define ANY(buffer) yoke_whole(buffer, YOKE_READ_WRITE)
#define OWN(name) compile(inference_source, name, NULL)
#define ADD(...) OK(yoke_graph_launch(graph, &(yoke_launch){.kernel = __VA_ARGS__}, NULL))
#define PLANE .range = {.global = {SIDE, SIDE}, .local = {16, 4}}

extern const char inference_source[];

enum {
  SIDE = 512,
  COUNT = SIDE * SIDE,
  BYTES = COUNT * WORD
};

static uint32_t expected[COUNT], other[COUNT];

// The round-robin policy cuts all that can be.
static void begin_with(yoke_runtime_options options) {
  options.analyser = options.analyser ? options.analyser : ANALYSER;
  options.discrete = 1;
  begin(options);
  for (size_t i = 0; i < COUNT; i++)
    expected[i] = other[i] = initial(i);
}

static void begin_alone(void) {
  begin_with((yoke_runtime_options){.devices = "portable"});
}

static void expect_words(yoke_buffer *buffer) {
  cr_assert_arr_eq(contents(buffer), expected, yoke_buffer_size(buffer), "the words are wrong");
}

static void expect_scaled(yoke_buffer *buffer, size_t count) {
  for (size_t i = 0; i < count; i++)
    expected[i] = 3 * initial(i) + 1;
  expect_words(buffer);
}

TestSuite(inference, .fini = end, .timeout = 200);

// ---- Launches that stay whole

Test(inference, a_launch_moves_only_what_it_touches_for_each_value) {
  begin_alone();
  yoke_buffer *in = new_words("in", COUNT), *out = new_words("out", COUNT);
  ADD(OWN("scale"), LINE(COUNT), ARGS(ANY(in), ANY(out), NUMBER(100)));
  for (size_t count = 100; count <= 300; count += 100) {
    OK(yoke_node_set_arg(graph, 0, 2, NUMBER(count)));
    OK(yoke_graph_run(graph));
    expect_scaled(out, count);
    contents(in);
    if (count == 100)
      cr_expect(totals(0).bytes_in == 400 && totals(0).bytes_out == 400);
  }
}

Test(inference, a_launch_does_not_wait_for_bytes_that_it_leaves_alone) {
  begin_alone();
  yoke_buffer *in = new_words("in", COUNT), *out = new_words("out", COUNT);
  yoke_stream *stream;
  yoke_run *marker;
  OK(yoke_stream_create(runtime, &stream));
  OK(yoke_host_acquire(out, yoke_bytes(400, 4), YOKE_READ_WRITE, NULL));
  OK(yoke_stream_launch(
      stream,
      &(yoke_launch){.kernel = OWN("scale"), LINE(COUNT), ARGS(ANY(in), ANY(out), NUMBER(100))}));
  OK(yoke_stream_mark(stream, NULL, &marker));
  OK(yoke_run_wait(marker, 100));
  OK(yoke_host_release(out, yoke_bytes(400, 4), YOKE_READ_WRITE));
  yoke_run_release(marker);
  yoke_stream_release(stream);
  expect_scaled(out, 100);
}

Test(inference, a_false_discard_keeps_the_bytes_and_a_false_read_is_refused) {
  begin_alone();
  yoke_buffer *in = new_words("in", COUNT), *out = new_words("out", COUNT);
  ADD(OWN("scale"), LINE(COUNT), ARGS(ANY(in), yoke_whole(out, YOKE_DISCARD), NUMBER(COUNT - 1)));
  OK(yoke_graph_run(graph));
  expect_scaled(out, COUNT - 1);
  OK(yoke_node_set_arg(graph, 0, 1, yoke_whole(out, YOKE_READ)));
  OK(yoke_node_set_arg(graph, 0, 2, NUMBER(0)));
  for (int i = 0; i < 3; i++)
    OK(yoke_graph_run(graph)); // It writes nothing.
  OK(yoke_node_set_arg(graph, 0, 2, NUMBER(1)));
  FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID,
        "argument 1 (out) is declared read-only, and the kernel writes it at line 5");
}

Test(inference, a_false_discard_is_overruled_however_often_its_values_change) {
  begin_alone();
  yoke_buffer *in = new_words("in", COUNT), *out = new_words("out", COUNT);
  ADD(OWN("scale"), LINE(COUNT), ARGS(ANY(in), yoke_whole(out, YOKE_DISCARD), NUMBER(1)));
  for (size_t count = 1; count < 8; count++) {
    store(out, other);
    OK(yoke_node_set_arg(graph, 0, 2, NUMBER(count)));
    OK(yoke_graph_run(graph));
    expect_scaled(out, count);
  }
}

Test(inference, without_it_launches_are_as_they_were_declared) {
  for (int i = 0; i < 2; i++, end()) {
    begin_with((yoke_runtime_options){.analyser = i ? "/bin/false" : NULL,
                                      .inference = i ? YOKE_INFERENCE_ON : YOKE_INFERENCE_OFF});
    yoke_buffer *in = new_words("in", COUNT), *out = new_words("out", COUNT);
    yoke_kernel *kernel = OWN("scale");
    ADD(kernel, LINE(COUNT), ARGS(ANY(in), ANY(out), NUMBER(100)));
    OK(yoke_graph_run(graph));
    expect_scaled(out, 100);
    cr_expect_eq(totals(YOKE_ANY_DEVICE).bytes_in, (size_t)2 * BYTES);
    char text[256];
    OK(yoke_kernel_explain(kernel, 0, text, sizeof text, &(size_t){0}));
    CONTAINS(text, i ? "crashed" : "inference is off");
  }
  FAILS(yoke_runtime_create(&(yoke_runtime_options){.analyser = "/no/such"}, &runtime),
        YOKE_ERROR_INVALID, "the analyser, /no/such, cannot be run");
}

// ---- Launches that are cut

static void smooth_on_host(size_t steps) {
  for (size_t step = 0; step < steps; step++) {
    const uint32_t *in = step % 2 ? other : expected;
    uint32_t *out = step % 2 ? expected : other;
    for (size_t i = SIDE; i < COUNT - SIDE; i++)
      if (i % SIDE && i % SIDE < SIDE - 1)
        out[i] = in[i - SIDE] + 2 * in[i - 1] + 3 * in[i + 1] + 5 * in[i + SIDE];
  }
}

static void smooth_on_stream(size_t steps) {
  yoke_buffer *grids[] = {new_words("a", COUNT), new_words("b", COUNT)};
  yoke_kernel *kernel = OWN("smooth");
  yoke_stream *stream;
  OK(yoke_stream_create(runtime, &stream));
  for (size_t i = 0; i < steps; i++)
    OK(yoke_stream_launch(
        stream, &(yoke_launch){.kernel = kernel,
                               PLANE,
                               ARGS(ANY(grids[i % 2]), ANY(grids[1 - i % 2]), NUMBER(SIDE))}));
  OK(yoke_stream_finish(stream));
  yoke_stream_release(stream);
  smooth_on_host(steps);
  expect_words(grids[0]);
}

Test(inference, a_stencil_moves_its_halos_and_each_device_has_its_share) {
  begin_with((yoke_runtime_options){.profile_path = scratch_path("run.txt")});
  smooth_on_stream(10);
  for (size_t device = 0; device < 2; device++) {
    cr_expect_geq(totals(device).nodes, 10);
    cr_expect_lt(totals(device).bytes_in, 0.55 * BYTES);
    cr_expect_lt(totals(device).peak_bytes, 1.4 * BYTES);
  }
  end();
  char *text = read_text(scratch_path("run.txt"));
  CONTAINS(text, " 10  smooth\n                can be split along dimension 1\n"
                 "                in: read\n                out: overwritten\n");
  free(text);
}

// The two kernels take turns on the same data, and so gain only if both are cut.
Test(inference, long_launches_are_cut_unasked) {
  begin_with((yoke_runtime_options){.policy = YOKE_POLICY_AUTO});
  yoke_buffer *words = new_words("words", COUNT);
  yoke_kernel *kernels[] = {OWN("churn"), compile(inference_source, "churn", "-DOTHER")};
  yoke_stream *stream;
  OK(yoke_stream_create(runtime, &stream));
  size_t launches = 0;
  for (; totals(YOKE_ANY_DEVICE).nodes < launches + 4; launches++) {
    cr_assert_lt(launches, 20000);
    OK(yoke_stream_launch(stream, &(yoke_launch){.kernel = kernels[launches % 2],
                                                 LINE(COUNT),
                                                 ARGS(ANY(words), NUMBER(100))}));
    OK(yoke_stream_finish(stream));
  }
  yoke_stream_release(stream);
  const uint32_t *found = contents(words);
  for (size_t i = 0; i < COUNT; i += 4099) {
    for (size_t round = 0; round < 100 * launches; round++)
      expected[i] = expected[i] * expected[i] * 2 + expected[i] + 1;
    cr_assert_eq(found[i], expected[i]);
  }
}

// The second launch is like the first but for a value that decides what it touches.
Test(inference, a_launch_that_nearly_repeats_is_inferred_again) {
  begin_alone();
  yoke_buffer *in = new_words("in", COUNT), *out = new_words("out", COUNT);
  yoke_kernel *kernel = OWN("scale");
  yoke_stream *stream;
  OK(yoke_stream_create(runtime, &stream));
  for (size_t i = 0; i < 6; i++) {
    size_t count = 1000 * (1 + i / 2);
    OK(yoke_stream_launch(
        stream,
        &(yoke_launch){.kernel = kernel, LINE(COUNT), ARGS(ANY(in), ANY(out), NUMBER(count))}));
    expect_scaled(out, count);
    cr_expect_eq(totals(0).bytes_in, count * WORD);
  }
  yoke_stream_release(stream);
}

Test(inference, a_launch_that_fits_no_device_is_cut) {
  begin_with((yoke_runtime_options){
      .devices = "portable", .policy = YOKE_POLICY_AUTO, .memory_limit = BYTES / 2});
  smooth_on_stream(2);
}

static void ring_on_host(void) {
  for (size_t i = 0; i < COUNT; i++)
    expected[i] = initial((i + COUNT - 1) % COUNT) + 2 * initial(i) + 4 * initial((i + 1) % COUNT);
}

// The first is inferred, the second has too small a slice, and the third is right without help.
Test(inference, periodic_neighbours_come_from_the_far_end) {
  for (int i = 0; i < 3; i++, end()) {
    begin_with(
        (yoke_runtime_options){.inference = i == 2 ? YOKE_INFERENCE_OFF : YOKE_INFERENCE_ON});
    yoke_buffer *in = new_words("in", COUNT), *out = new_words("out", COUNT);
    ADD(OWN("ring"), LINE(COUNT),
        ARGS(SLICED(in, YOKE_READ, .bytes = WORD, .halo = 1, .wraps = i == 2),
             yoke_sliced(out, YOKE_DISCARD, &each_word), NUMBER(COUNT)),
        .split = i ? YOKE_SPLIT_X : YOKE_SPLIT_NONE);
    OK(yoke_graph_run(graph));
    ring_on_host();
    expect_words(out);
    cr_expect(totals(0).bytes_in == BYTES / 2 + 8 && totals(1).bytes_in == BYTES / 2 + 8);
  }
}

Test(inference, atomics_and_flags_become_reductions) {
  begin_with((yoke_runtime_options){0});
  yoke_buffer *in = new_words("in", COUNT), *bins = new_words("bins", 16),
              *least = new_words("least", 1), *bits = new_words("bits", 3),
              *flags = new_words("flags", 2);
  ADD(OWN("gather_all"), LINE(COUNT), ARGS(ANY(in), ANY(bins), ANY(least), ANY(bits), ANY(flags)));
  cr_expect_eq(cut_of(0).device, YOKE_SEVERAL_DEVICES);
  OK(yoke_graph_run(graph));
  int32_t smallest = (int32_t)initial(0);
  for (size_t i = 0; i < COUNT; i++) {
    expected[initial(i) % 16] += initial(i);
    smallest = (int32_t)(initial(i) * 999) < smallest ? (int32_t)(initial(i) * 999) : smallest;
    other[1] ^= initial(i);
  }
  expect_words(bins);
  cr_expect_eq(*(const int32_t *)contents(least), smallest);
  cr_expect_arr_eq(contents(bits), other, 3 * WORD);
  other[1] = initial(1);
  ((uint8_t *)other)[initial(COUNT - 1) % 8] = 7;
  cr_expect_arr_eq(contents(flags), other, 2 * WORD);
}

static size_t pieces_of(yoke_node node) {
  yoke_plan *plan;
  yoke_plan_step step = {0};
  OK(yoke_graph_plan(graph, &plan));
  OK(yoke_plan_node(plan, node, &step));
  yoke_plan_release(plan);
  return step.piece_count;
}

Test(inference, some_launches_stay_whole) {
  begin_with((yoke_runtime_options){0});
  yoke_buffer *a = new_words("a", COUNT), *b = new_words("b", COUNT);
  yoke_kernel *scale = OWN("scale");
  ADD(scale, LINE(COUNT), ARGS(ANY(a), ANY(a), NUMBER(COUNT)));
  ADD(scale, LINE(COUNT), ARGS(ANY(a), ANY(b), NUMBER(COUNT)));
  OK(yoke_node_pin(graph, 1, 0));
  ADD(OWN("ring"), LINE(COUNT), ARGS(ANY(a), ANY(a), NUMBER(COUNT)));
  ADD(OWN("queue_up"), LINE(COUNT), ARGS(ANY(a), ANY(b)));
  for (yoke_node node = 0; node < 4; node++)
    cr_expect_eq(pieces_of(node), node ? 1 : 2, "node %u", node);
}

Test(inference, a_temporary_may_be_written_in_part) {
  begin_with((yoke_runtime_options){0});
  yoke_buffer *in = new_words("in", COUNT), *between = new_temporary("between", COUNT),
              *out = new_words("out", COUNT);
  yoke_kernel *scale = OWN("scale");
  ADD(scale, LINE(COUNT), ARGS(ANY(in), yoke_whole(between, YOKE_DISCARD), NUMBER(COUNT - 5)));
  OK(yoke_graph_copy(graph, out, yoke_all(), between, yoke_all(), NULL));
  OK(yoke_graph_run(graph));
  for (size_t i = 0; i < COUNT; i++)
    expected[i] = 3 * initial(i) + 1;
  cr_expect_arr_eq(contents(out), expected, BYTES - 5 * WORD);
}

// Each row has four neighbouring columns, until they are turned around.
Test(inference, a_sparse_matrix_larger_than_a_device_runs_and_may_change) {
  begin_with((yoke_runtime_options){.policy = YOKE_POLICY_AUTO, .memory_limit = BYTES / 2});
  size_t rows = COUNT / 4;
  yoke_buffer *starts = new_words("starts", rows + 1), *columns = new_words("columns", COUNT),
              *x = new_words("x", rows), *y = new_words("y", rows);
  for (size_t i = 0; i <= rows; i++)
    other[i] = (uint32_t)(4 * i);
  store(starts, other);
  ADD(OWN("sparse"), LINE(rows), ARGS(ANY(starts), ANY(columns), ANY(x), ANY(y)));
  for (int turn = 0; turn < 2; turn++) {
    memset(expected, 0, sizeof expected);
    for (size_t i = 0; i < COUNT; i++) {
      size_t column = i / 4 + i % 4 < rows ? i / 4 + i % 4 : rows - 1;
      other[i] = (uint32_t)(turn ? rows - 1 - column : column);
      expected[i / 4] = 3 * expected[i / 4] + initial(other[i]);
    }
    store(columns, other);
    OK(yoke_graph_run(graph));
    OK(yoke_graph_run(graph));
    expect_words(y);
  }
}

// One launch writes both buffers of indices, so only their identities tell them apart.
Test(inference, measured_indices_are_not_taken_for_those_of_another_buffer) {
  begin_with((yoke_runtime_options){0});
  yoke_buffer *up = new_words("up", COUNT), *down = new_words("down", COUNT),
              *x = new_words("x", COUNT), *y = new_words("y", COUNT);
  ADD(OWN("number_both"), LINE(COUNT), ARGS(ANY(up), ANY(down)));
  OK(yoke_node_pin(graph, 0, 0));
  OK(yoke_graph_run(graph));
  contents(up);
  contents(down);
  clear_graph();
  ADD(OWN("look_up"), LINE(COUNT), ARGS(ANY(up), ANY(x), ANY(y)));
  for (int i = 0; i < 3; i++)
    OK(yoke_graph_run(graph));
  OK(yoke_graph_rebind(graph, up, down));
  OK(yoke_graph_run(graph));
  for (size_t i = 0; i < COUNT; i++)
    expected[i] = initial(COUNT - 1 - i);
  expect_words(y);
}

Test(inference, a_launch_with_no_local_size_is_cut_between_the_groups_that_yoke_chooses) {
  begin_with((yoke_runtime_options){0});
  yoke_buffer *up = new_words("up", COUNT), *down = new_words("down", COUNT);
  ADD(OWN("number_both"), .range.global = {COUNT}, ARGS(ANY(up), ANY(down)));
  cr_expect_eq(pieces_of(0), 2);
  OK(yoke_graph_run(graph));
  for (size_t i = 0; i < COUNT; i++)
    expected[i] = (uint32_t)i;
  expect_words(up);
}

Test(inference, a_launch_whose_pieces_need_too_much_room_stays_whole) {
  begin_with((yoke_runtime_options){.memory_limit = 3 * BYTES / 2});
  yoke_buffer *bins = new_words("bins", COUNT);
  ADD(OWN("count_all"), LINE(COUNT), ARGS(ANY(bins)));
  OK(yoke_graph_run(graph));
  for (size_t i = 0; i < COUNT; i++)
    expected[i]++;
  expect_words(bins);
}

Test(inference, images_are_cut_by_rows) {
  begin_with((yoke_runtime_options){0});
  yoke_image shape = {.type = YOKE_IMAGE_2D,
                      .channel_order = 0x10B0,
                      .channel_type = 0x10DC, // CL_R of uint.
                      .width = SIDE,
                      .height = SIDE};
  yoke_buffer *images[2];
  for (size_t i = 0; i < 2; i++) {
    OK(yoke_image_create(runtime, &shape, NULL, &images[i]));
    store(images[i], other);
  }
  ADD(OWN("shift"), PLANE, ARGS(yoke_whole(images[0], YOKE_READ), ANY(images[1])));
  OK(yoke_graph_run(graph));
  for (size_t i = 0; i < COUNT; i++)
    expected[i] = initial(i + (i % SIDE < SIDE - 1) + (i / SIDE < SIDE - 1 ? SIDE : 0));
  expect_words(images[1]);
  cr_expect(totals(0).bytes_in == BYTES / 2 && totals(1).bytes_in == BYTES / 2 - SIDE * WORD);
  yoke_buffer_release(images[0]);
  yoke_buffer_release(images[1]);
}
