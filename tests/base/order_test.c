// Every shape on real devices: the values, what waits for what, and what a failure reaches.
#include "tests/base/shapes.h"
#include "tests/support/support.h"

#include <malloc.h>
#include <stdlib.h>

#define SIDE ((size_t)100) // Enough rows and columns for joins.

static const char source[] =
    "kernel void f(global uint *x, global uint *sum, uint width, uint rows, uint pitch, uint key) {"
    "  uint total = 0;"
    "  for (uint row = 0; row < rows; row++)"
    "    for (uint i = row * pitch; i < row * pitch + width; i++) {"
    "      total = total * 31 + x[i];"
    "      if (key) x[i] = x[i] * 3 + key;"
    "    }"
    "  *sum = total;"
    "}";

static yoke_runtime *runtime;
static yoke_kernel *kernel;
static yoke_graph *graph;
static yoke_buffer *data, *sums;
static size_t node_count;

// The data have one more int, which no node touches.
static void open_with(yoke_runtime_options options, size_t bytes, size_t nodes) {
  options.cache_path = "off";
  if (!runtime) {
    OK(yoke_runtime_create(&options, &runtime));
    OK(yoke_kernel_create(runtime, source, "f", NULL, &kernel));
  }
  OK(yoke_graph_create(runtime, &graph));
  OK(yoke_buffer_create(runtime, bytes + 4, NULL, &data));
  OK(yoke_buffer_create(runtime, 4 * nodes, NULL, &sums));
  node_count = 0;
}

static void close_buffers(void) {
  yoke_graph_release(graph);
  yoke_buffer_release(data);
  yoke_buffer_release(sums);
}

static void close_all(void) {
  close_buffers();
  yoke_kernel_release(kernel);
  yoke_runtime_release(runtime);
  runtime = NULL;
}

static uint32_t key_of(step own, size_t index) {
  return own.mode == YOKE_READ ? 0 : (uint32_t)index + 1;
}

static void launch(step own) {
  uint32_t values[] = {(uint32_t)own.region.row_bytes / 4, (uint32_t)own.region.rows,
                       (uint32_t)own.region.pitch / 4, key_of(own, node_count)};
  yoke_arg args[] = {yoke_part(data, own.region, own.mode),
                     yoke_part(sums, yoke_bytes(4 * node_count++, 4), YOKE_DISCARD),
                     yoke_value(values, 4),
                     yoke_value(values + 1, 4),
                     yoke_value(values + 2, 4),
                     yoke_value(values + 3, 4)};
  OK(yoke_graph_launch(
      graph, &(yoke_launch){.kernel = kernel, .range.global = {1}, .args = args, .arg_count = 6},
      NULL));
}

static uint32_t apply(uint32_t *all, step own, size_t index) {
  uint32_t total = 0, key = key_of(own, index);
  for (size_t row = 0; row < own.region.rows; row++) {
    uint32_t *x = all + (own.region.offset + row * own.region.pitch) / 4;
    for (size_t i = 0; i < own.region.row_bytes / 4; i++) {
      total = total * 31 + x[i];
      x[i] = key ? x[i] * 3 + key : x[i];
    }
  }
  return total;
}

static yoke_status try_to_read(yoke_buffer *buffer, yoke_region region) {
  yoke_status status = yoke_host_acquire(buffer, region, YOKE_READ, NULL);
  return status == YOKE_OK ? yoke_host_release(buffer, region, YOKE_READ) : status;
}

// Returns with the region held and every node issued.
static yoke_run *submit_behind(yoke_region held) {
  yoke_run *run;
  OK(yoke_host_acquire(data, held, YOKE_READ_WRITE, NULL));
  OK(yoke_graph_submit(graph, NULL, &run));
  OK(try_to_read(data, yoke_bytes(yoke_buffer_size(data) - 4, 4)));
  return run;
}

static yoke_status let_go(yoke_run *run, yoke_region held) {
  OK(yoke_host_release(data, held, YOKE_READ_WRITE));
  yoke_status status = yoke_run_wait(run, YOKE_FOREVER);
  yoke_run_release(run);
  return status;
}

static void expect_contents(yoke_buffer *buffer, const uint32_t *expected, const char *name) {
  void *bytes;
  OK(yoke_host_acquire(buffer, yoke_all(), YOKE_READ, &bytes));
  cr_expect(memcmp(bytes, expected, yoke_buffer_size(buffer)) == 0, "%s", name);
  OK(yoke_host_release(buffer, yoke_all(), YOKE_READ));
}

static void check_shapes(yoke_runtime_options options, size_t n) {
  for (const shape *own = shapes; own->name; own++) {
    sequence all = sequence_of(own, own->grows_in_rows ? 3 : n);
    uint32_t *values = calloc(all.bytes + 4, 1), *totals = calloc(all.count, 4);
    open_with(options, all.bytes, all.count);
    for (size_t i = 0; i < all.count; i++)
      launch(all.steps[i]);
    yoke_region whole = yoke_bytes(0, all.bytes);
    OK(let_go(submit_behind(whole), whole));
    OK(yoke_graph_run(graph));
    for (size_t i = 0; i < 2 * all.count; i++)
      totals[i % all.count] = apply(values, all.steps[i % all.count], i % all.count);
    expect_contents(data, values, own->name);
    expect_contents(sums, totals, own->name);
    (own[1].name ? close_buffers : close_all)();
    free(values);
    free(totals);
    free(all.steps);
  }
}

static const yoke_runtime_options shared = {.devices = "portable/2",
                                            .policy = YOKE_POLICY_ROUND_ROBIN};
static const yoke_runtime_options discrete = {.devices = "portable", .discrete = 1};

Test(order, every_shape_is_right_in_shared_memory) {
  check_shapes(shared, SIDE);
}

Test(order, every_shape_is_right_on_a_discrete_device) {
  check_shapes(discrete, SIDE);
}

Test(order, every_shape_is_right_when_its_nodes_alternate_between_memories) {
  yoke_runtime_options options = shared;
  options.discrete = 1;
  check_shapes(options, 50);
}

static yoke_region part_of_row(size_t row, size_t length) {
  return yoke_rows(4 * SIDE * row, 4 * length, 1, 4 * length);
}

static yoke_region column_from(size_t column, size_t row) {
  return yoke_rows(4 * (SIDE * row + column), 4, SIDE - row, 4 * SIDE);
}

// Column j of the lower triangle crosses the rows from j on. A false edge would hang this.
Test(order, columns_wait_only_for_the_rows_that_they_cross, .timeout = 120) {
  const yoke_runtime_options *machines[] = {&shared, &discrete};
  for (size_t i = 0; i < 2; i++)
    for (size_t late = 0; late < SIDE - 1; late += 14) {
      open_with(*machines[i], 4 * SIDE * SIDE, 2 * SIDE);
      for (size_t row = 0; row < SIDE; row++)
        launch((step){part_of_row(row, row + 1), YOKE_READ_WRITE});
      for (size_t column = 0; column < SIDE; column++)
        launch((step){column_from(column, column), YOKE_READ_WRITE});
      yoke_run *run = submit_behind(part_of_row(late, 1));
      for (size_t column = late + 1; column < SIDE; column++)
        OK(try_to_read(data, column_from(column, column)));
      cr_assert_eq(yoke_run_wait(run, 0), YOKE_PENDING);
      OK(let_go(run, part_of_row(late, 1)));
      (late + 14 < SIDE - 1 ? close_buffers : close_all)();
    }
}

static yoke_status fail(void *user, void *const *args) {
  (void)user, (void)args;
  return yoke_fail(YOKE_ERROR_HOST, "a bad row");
}

static yoke_status clear(void *region, void *const *args) {
  const yoke_region *own = region;
  for (size_t row = 0; row < own->rows; row++)
    memset((char *)args[0] + row * own->pitch, 0, own->row_bytes);
  return YOKE_OK;
}

static void call(yoke_host_function *function, yoke_region *region) {
  yoke_arg arg = yoke_part(data, *region, YOKE_DISCARD);
  OK(yoke_graph_host(graph, function, region, &arg, 1, NULL));
}

// A row fails, the even columns are then overwritten, and every column is read.
Test(order, a_failure_reaches_just_the_readers_of_bytes_that_nothing_rewrote) {
  const yoke_runtime_options *machines[] = {&shared, &discrete};
  for (size_t i = 0; i < 2; i++) {
    open_with(*machines[i], 4 * SIDE * SIDE, 2 * SIDE);
    yoke_region bad = part_of_row(SIDE / 2, SIDE), whole = yoke_bytes(0, 4 * SIDE * SIDE);
    yoke_region columns[SIDE];
    for (size_t row = 0; row < SIDE; row++)
      launch((step){part_of_row(row, SIDE), YOKE_READ_WRITE});
    call(fail, &bad);
    for (size_t column = 0; column < SIDE; column += 2) {
      columns[column] = column_from(column, 0);
      call(clear, &columns[column]);
    }
    for (size_t column = 0; column < SIDE; column++)
      launch((step){column_from(column, 0), YOKE_READ});
    FAILS(let_go(submit_behind(whole), whole), YOKE_ERROR_HOST, "a bad row");
    for (size_t column = 0; column < SIDE; column++) {
      yoke_status expected = column % 2 ? YOKE_ERROR_DATA_LOST : YOKE_OK;
      cr_expect_eq(try_to_read(sums, yoke_bytes(4 * (SIDE + column), 4)), expected, "%zu", column);
      cr_expect_eq(try_to_read(data, column_from(column, 0)), expected, "%zu", column);
      OK(try_to_read(data, column_from(column, SIDE / 2 + 1)));
    }
    close_all();
  }
}

static uint64_t bytes_moved(void) {
  yoke_profile *profile;
  yoke_device_totals totals = {0};
  OK(yoke_runtime_profile(runtime, &profile));
  OK(yoke_profile_device(profile, 0, &totals));
  yoke_profile_release(profile);
  return totals.bytes_in + totals.bytes_out;
}

static size_t heap_bytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

Test(order, a_second_pitch_takes_no_memory_for_each_row_and_moves_each_byte_once) {
  const size_t rows = 600000;
  open_with(discrete, 12 * rows, 2);
  launch((step){yoke_rows(0, 4, rows, 8), YOKE_READ_WRITE});
  OK(yoke_graph_run(graph));
  size_t before = heap_bytes();
  launch((step){yoke_rows(0, 4, rows, 12), YOKE_READ_WRITE});
  OK(yoke_graph_run(graph));
  OK(try_to_read(data, yoke_all()));
  cr_expect_lt(heap_bytes(), before + 4 * rows);
  cr_expect_eq(bytes_moved(), (2 * rows - rows / 3) * 4 * 2);
  close_all();
}
