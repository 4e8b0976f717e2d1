// What is sent, what is held, and what runs meanwhile.
#include "mpi/runtime.h"
#include "tests/mpi/cases.h"

#include <stdatomic.h>
#include <uv.h>

static void expect_run_to_bring(yoke_mpi_graph *graph, uint64_t bytes) {
  yoke_mpi_totals before = totals_of(plain_runtime());
  OK(yoke_mpi_graph_run(graph));
  yoke_mpi_totals after = totals_of(plain_runtime());
  CHECK(after.bytes_received - before.bytes_received == (rank == 1 ? bytes : 0));
  CHECK(after.bytes_sent - before.bytes_sent == (rank == 0 ? bytes : 0));
}

static void sent_once_until_changed(void) {
  yoke_mpi_buffer *source = filled_buffer(plain_runtime(), 0, 1000, 1);
  yoke_mpi_buffer *sum = filled_buffer(plain_runtime(), 1, 100, 0);
  yoke_mpi_graph *reader = new_graph(plain_runtime()), *other = new_graph(plain_runtime());
  add_sum(reader, sum, source, 0, 100);
  add_sum(reader, sum, source, 50, 100);
  add_sum(reader, sum, source, 800, 100);
  expect_run_to_bring(reader, 250);
  expect_run_to_bring(reader, 0);
  add_sum(other, sum, source, 25, 100);
  expect_run_to_bring(other, 0);
  write_bytes(source, yoke_bytes(800, 100), 10);
  expect_run_to_bring(reader, 100);
  expect_bytes(sum, yoke_bytes(0, 100), 3 + 3 + 1 + 12);
  OK(yoke_mpi_graph_fill(other, source, yoke_bytes(0, 100), "\1", 1, NULL));
  expect_run_to_bring(other, 100);
  expect_run_to_bring(reader, 100);
  yoke_mpi_graph_release(other);
  RELEASE(reader, source, sum);
}

static void constants_beside_variables(void) {
  yoke_mpi_buffer *source = filled_buffer(plain_runtime(), 0, 1000, 1);
  yoke_mpi_buffer *sum = filled_buffer(plain_runtime(), 1, 100, 0);
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  OK(yoke_mpi_graph_fill(graph, source, yoke_bytes(100, 900), "\5", 1, NULL));
  add_sum(graph, sum, source, 0, 100);
  expect_run_to_bring(graph, 100);
  expect_run_to_bring(graph, 0);
  expect_bytes(sum, yoke_bytes(0, 100), 2);
  RELEASE(graph, source, sum);
}

// Rank 0 makes each piece and rank 1 consumes it, in one graph.
static void copies_are_reused(void) {
  enum {
    PIECES = 50,
    BYTES = 40000
  };
  yoke_mpi_runtime *runtime = plain_runtime();
  yoke_mpi_buffer *one = filled_buffer(runtime, 0, BYTES, 1),
                  *sum = filled_buffer(runtime, 1, BYTES, 0);
  yoke_mpi_graph *graph = new_graph(runtime);
  for (int i = 0; i < PIECES; i++) {
    yoke_mpi_buffer *piece = filled_buffer(runtime, 0, BYTES, 0);
    add_sum(graph, piece, one, 0, BYTES);
    add_sum(graph, sum, piece, 0, BYTES);
    OK(yoke_mpi_buffer_release(piece));
  }
  expect_run_to_bring(graph, (uint64_t)PIECES * BYTES);
  expect_run_to_bring(graph, (uint64_t)PIECES * BYTES);
  expect_bytes(sum, yoke_bytes(0, BYTES), PIECES + 2 * PIECES);
  yoke_mpi_totals totals = totals_of(runtime);
  CHECK(totals.owned_bytes == (rank == 0 ? (PIECES + 1) * BYTES : rank == 1 ? BYTES : 0));
  CHECK(totals.copy_bytes == (rank == 1 ? 2 * BYTES : 0));
  RELEASE(graph, one, sum);
}

static void swapped_out_buffers_go(void) {
  yoke_mpi_runtime *runtime = plain_runtime();
  yoke_mpi_buffer *input = filled_buffer(runtime, 0, 100, 0),
                  *sum = filled_buffer(runtime, 1, 100, 0);
  yoke_mpi_graph *graph = new_graph(runtime);
  add_sum(graph, sum, input, 0, 100);
  for (int byte = 1; byte <= 5; byte++) {
    yoke_mpi_buffer *next = filled_buffer(runtime, 0, 100, byte);
    OK(yoke_mpi_graph_swap(graph, input, next));
    OK(yoke_mpi_buffer_release(input));
    input = next;
    expect_run_to_bring(graph, 100);
  }
  yoke_mpi_totals totals = totals_of(runtime);
  CHECK(totals.owned_bytes == (rank < 2 ? 100 : 0) && totals.copy_bytes == (rank == 1 ? 100 : 0));
  expect_bytes(sum, yoke_bytes(0, 100), 15);
  RELEASE(graph, input, sum);
}

// As with an MPI that has seven tags. Each run takes three.
static void tags_wrap_around(void) {
  yoke_mpi_runtime *runtime = plain_runtime();
  uint64_t tags = runtime->tag_count;
  runtime->tag_count = 7;
  yoke_mpi_buffer *there = filled_buffer(runtime, 0, 1, 1), *back = filled_buffer(runtime, 1, 1, 0);
  yoke_mpi_graph *graph = new_graph(runtime);
  add_sum(graph, back, there, 0, 1);
  add_sum(graph, there, back, 0, 1);
  for (int i = 0; i < 5; i++)
    OK(yoke_mpi_graph_submit(graph, NULL, NULL));
  OK(yoke_mpi_graph_run(graph));
  expect_bytes(there, yoke_bytes(0, 1), 233); // Fibonacci's 13th.
  for (int i = 0; i < 5; i++)
    add_sum(graph, i % 2 ? there : back, i % 2 ? back : there, 0, 1);
  FAILS(yoke_mpi_graph_run(graph), YOKE_ERROR_INVALID, "7 messages");
  runtime->tag_count = tags;
  RELEASE(graph, there, back);
}

// It goes in several chunks, the first of which ends inside a row.
static void long_strided_message(void) {
  const size_t width = 1000, rows = 300, pitch = 1024;
  yoke_mpi_buffer *source = filled_buffer(plain_runtime(), 0, rows * pitch, 9);
  yoke_mpi_buffer *target = filled_buffer(plain_runtime(), 1, rows * width, 0);
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  write_bytes(source, yoke_rows(7, width, rows, pitch), 5);
  OK(yoke_mpi_graph_copy(graph, target, yoke_all(), source, yoke_rows(7, width, rows, pitch),
                         NULL));
  expect_run_to_bring(graph, rows * width);
  expect_bytes(target, yoke_bytes(0, rows * width), 5);
  RELEASE(graph, source, target);
}

static atomic_bool has_arrived;

static yoke_status note_arrival(void *user, void *const *args) {
  (void)user, (void)args;
  has_arrived = true;
  return YOKE_OK;
}

static yoke_status await_arrival(void *user, void *const *args) {
  (void)user, (void)args;
  while (!has_arrived)
    uv_sleep(1);
  return YOKE_OK;
}

// On each of two ranks, the first node lasts until a later one has had the other rank's bytes.
static void overlap(void) {
  enum {
    BYTES = 1 << 20
  };
  yoke_mpi_runtime *runtime = plain_runtime();
  yoke_mpi_buffer *buffers[] = {filled_buffer(runtime, 0, BYTES, 0),
                                filled_buffer(runtime, 1, BYTES, 0)};
  yoke_mpi_graph *graph = new_graph(runtime);
  for (int i = 0; i < 4; i++) {
    yoke_arg args[] = {yoke_mpi_whole(buffers[i % 2], YOKE_READ),
                       yoke_mpi_whole(buffers[1 - i % 2], YOKE_READ)};
    OK(yoke_mpi_graph_host(graph, i < 2 ? await_arrival : note_arrival, NULL, args, i < 2 ? 1 : 2,
                           NULL));
  }
  OK(yoke_mpi_graph_run(graph));
  CHECK(has_arrived == (rank < 2));
  RELEASE(graph, buffers[0], buffers[1]);
}

// The owner sends nothing else until the last message has come and been answered.
static void last_of_many_messages_first(void) {
  const size_t count = 1000;
  yoke_mpi_buffer *source = filled_buffer(plain_runtime(), 0, count + 1, 1);
  yoke_mpi_buffer *sum = filled_buffer(plain_runtime(), 1, 1, 0),
                  *answer = filled_buffer(plain_runtime(), 1, 1, 0);
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  has_arrived = false;
  yoke_arg held = yoke_mpi_part(source, yoke_bytes(0, count), YOKE_READ_WRITE);
  yoke_arg last[] = {yoke_mpi_part(source, yoke_bytes(count, 1), YOKE_READ_WRITE),
                     yoke_mpi_whole(answer, YOKE_READ)};
  OK(yoke_mpi_graph_host(graph, await_arrival, NULL, &held, 1, NULL));
  for (size_t i = 0; i <= count; i++)
    add_sum(graph, i < count ? sum : answer, source, i, 1);
  OK(yoke_mpi_graph_host(graph, note_arrival, NULL, last, 2, NULL));
  OK(yoke_mpi_graph_run(graph));
  expect_bytes(sum, yoke_bytes(0, 1), (int)(count % 256));
  RELEASE(graph, source, sum, answer);
}

// Rank 1 has no room for the messages until the last, which is larger, has come.
static void send_ahead(size_t count, size_t bytes) {
  yoke_mpi_buffer *source = filled_buffer(plain_runtime(), 0, 4 * bytes, 1), *piece;
  yoke_mpi_buffer *sum = filled_buffer(plain_runtime(), 1, 1, 0),
                  *answer = filled_buffer(plain_runtime(), 1, 1, 0);
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  yoke_arg args[] = {yoke_mpi_whole(sum, YOKE_READ_WRITE), yoke_mpi_whole(source, YOKE_READ_WRITE)};
  OK(yoke_mpi_graph_host(graph, await_arrival, NULL, args, 1, NULL));
  for (size_t i = 0; i < count; i++) {
    OK(yoke_mpi_buffer_create(plain_runtime(), 0, bytes, NULL, &piece));
    yoke_arg made[] = {yoke_mpi_whole(piece, YOKE_DISCARD), yoke_mpi_whole(source, YOKE_READ)};
    OK(yoke_mpi_graph_host(graph, NULL, NULL, made, 2, NULL));
    OK(yoke_mpi_graph_host(graph, NULL, NULL,
                           (yoke_arg[]){args[0], yoke_mpi_whole(piece, YOKE_READ)}, 2, NULL));
    OK(yoke_mpi_buffer_release(piece));
  }
  OK(yoke_mpi_graph_host(graph, NULL, NULL, args + 1, 1, NULL));
  yoke_arg last[] = {yoke_mpi_whole(answer, YOKE_READ_WRITE), yoke_mpi_whole(source, YOKE_READ)};
  OK(yoke_mpi_graph_host(graph, note_arrival, NULL, last, 2, NULL));
  has_arrived = false;
  expect_run_to_bring(graph, (count + 4) * bytes);
  RELEASE(graph, source, sum, answer);
}

static void last_of_many_sends_first(void) {
  send_ahead(1100, 64 << 10);
}

// More than Open MPI can keep in order, if they pile up at the sender.
static void flood(void) {
  send_ahead(200000, 8);
}

static void sparse_room(void) {
  const size_t rows = 128, pitch = 1 << 20;
  yoke_mpi_buffer *source, *edge = filled_buffer(plain_runtime(), 1, 1, 0);
  OK(yoke_mpi_buffer_create(plain_runtime(), 0, rows * pitch, NULL, &source));
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  yoke_arg args[] = {yoke_mpi_part(source, yoke_rows(0, 1, rows, pitch), YOKE_READ_WRITE),
                     yoke_mpi_whole(edge, YOKE_READ_WRITE)};
  OK(yoke_mpi_graph_host(graph, NULL, NULL, args, 1, NULL));
  args[0].mode = YOKE_READ;
  OK(yoke_mpi_graph_host(graph, NULL, NULL, args, 2, NULL));
  size_t before = 0, after = 0;
  uv_resident_set_memory(&before);
  expect_run_to_bring(graph, rows);
  uv_resident_set_memory(&after);
  CHECK(rank != 1 || after < before + rows * pitch / 2);
  RELEASE(graph, source, edge);
}

// The application's receive would match any of yoke's messages.
static void own_communicator(void) {
  int word = 0;
  MPI_Request request;
  MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  yoke_mpi_buffer *source = filled_buffer(plain_runtime(), 0, 4, 7),
                  *sum = filled_buffer(plain_runtime(), 1, 4, 0);
  yoke_mpi_graph *graph = new_graph(plain_runtime());
  add_sum(graph, sum, source, 0, 4);
  expect_run_to_bring(graph, 4);
  MPI_Send(&(int){42}, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(word == 42);
  RELEASE(graph, source, sum);
}

static yoke_status count_in_halves(void *kernel, yoke_graph *local, const yoke_arg *args) {
  yoke_launch launch = {
      .kernel = kernel, .range.global = {64}, .args = args, .arg_count = 2, .split = YOKE_SPLIT_X};
  CHECK(args[0].reduction && args[1].slices && args[1].slices->bytes == 1);
  return yoke_graph_launch(local, &launch, NULL);
}

static void split_launch(void) {
  yoke_mpi_runtime *runtime = discrete_runtime();
  yoke_kernel *count;
  OK(yoke_kernel_create(yoke_mpi_runtime_local(runtime),
                        "kernel void count(global int *total, global const uchar *bytes) {"
                        "  atomic_add(total, bytes[get_global_id(0)]); }",
                        "count", NULL, &count));
  yoke_mpi_buffer *bytes = filled_buffer(runtime, 0, 64, 1),
                  *total = filled_buffer(runtime, 1, 4, 0);
  yoke_mpi_graph *graph = new_graph(runtime);
  yoke_arg args[] = {yoke_mpi_whole(total, YOKE_READ_WRITE), yoke_mpi_whole(bytes, YOKE_READ)};
  yoke_reduction reduction = {.type = YOKE_TYPE_INT32};
  yoke_slices slices = {.bytes = 1};
  args[0].reduction = &reduction;
  args[1].slices = &slices;
  yoke_launch launch = {
      .kernel = count, .range.global = {64}, .args = args, .arg_count = 2, .split = YOKE_SPLIT_X};
  OK(yoke_mpi_graph_launch(graph, &launch, NULL));
  OK(yoke_mpi_graph_subgraph(graph, count_in_halves, count, args, 2, NULL));
  slices.bytes = 99;
  OK(yoke_mpi_graph_run(graph));
  OK(yoke_mpi_node_set_range(graph, 0, &(yoke_range){.global = {32}}));
  OK(yoke_mpi_graph_run(graph));
  expect_bytes(total, yoke_bytes(0, 1), 64 + 64 + 32 + 64);
  yoke_kernel_release(count);
  RELEASE(graph, bytes, total);
}

static uint64_t *word_at(void *const *args, size_t index) {
  const yoke_region *region = args[1];
  size_t byte = index * sizeof(uint64_t);
  return (uint64_t *)((char *)args[0] + byte / region->row_bytes * region->pitch +
                      byte % region->row_bytes);
}

static yoke_status number_words(void *user, void *const *args) {
  const yoke_region *region = args[1];
  for (size_t i = 0; i < region->rows * region->row_bytes / sizeof(uint64_t); i++)
    if (!user)
      *word_at(args, i) = i + region->rows;
    else if (*word_at(args, i) != i + region->rows)
      return yoke_fail(YOKE_ERROR_HOST, "word %zu is wrong", i);
  return YOKE_OK;
}

// As one row, as long rows with gaps, and as short ones.
static void huge_messages(void) {
  const size_t mebibyte = 1 << 20, size = 2200 * mebibyte;
  const yoke_region regions[] = {yoke_rows(8, size - 8, 1, size),
                                 yoke_rows(0, 700 * mebibyte, 3, 730 * mebibyte),
                                 yoke_rows(0, mebibyte - 8, 2200, mebibyte)};
  yoke_mpi_buffer *huge, *tiny = filled_buffer(plain_runtime(), 1, 1, 0);
  OK(yoke_mpi_buffer_create(plain_runtime(), 0, size, NULL, &huge));
  for (const yoke_region *region = regions; region < regions + 3; region++) {
    yoke_mpi_graph *graph = new_graph(plain_runtime());
    yoke_arg args[] = {yoke_mpi_part(huge, *region, YOKE_DISCARD),
                       yoke_value(region, sizeof *region), yoke_mpi_whole(tiny, YOKE_READ_WRITE)};
    OK(yoke_mpi_graph_host(graph, number_words, NULL, args, 2, NULL));
    args[0].mode = YOKE_READ;
    OK(yoke_mpi_graph_host(graph, number_words, tiny, args, 3, NULL));
    uint64_t messages = totals_of(plain_runtime()).messages_sent;
    CHECK(region->rows * region->row_bytes > (size_t)1 << 31);
    expect_run_to_bring(graph, region->rows * region->row_bytes);
    CHECK(totals_of(plain_runtime()).messages_sent == messages + (rank == 0));
    yoke_mpi_graph_release(graph);
  }
  RELEASE(NULL, huge, tiny);
}

const rank_case traffic_cases[] = {
    {"traffic: a value is sent once until it changes", sent_once_until_changed},
    {"traffic: a write elsewhere in its buffer does not change a value",
     constants_beside_variables},
    {"traffic: the room of a copy is reused", copies_are_reused},
    {"traffic: a buffer that is swapped out is let go", swapped_out_buffers_go},
    {"traffic: a long message may have gaps", long_strided_message},
    {"traffic: tags wrap around", tags_wrap_around},
    {"traffic: messages move while nodes run", overlap},
    {"traffic: the last of many messages may come first", last_of_many_messages_first},
    {"traffic: sends that must wait hold up no later one", last_of_many_sends_first},
    {"traffic: the gaps of a copy take no memory", sparse_room},
    {"traffic: the application's messages are apart", own_communicator},
    {"traffic: a launch may be split on its rank", split_launch},
    {"flood", flood},
    {"huge messages", huge_messages},
    {0}};
