#include "tests/split/fixture.h"

#include <stdio.h>
#include <stdlib.h>

extern const char split_source[];

enum {
  CAPACITY = 128
};

yoke_runtime *runtime;
yoke_graph *graph;
const yoke_slices each_word = {.bytes = WORD};
const yoke_reduction word_sum = {.combine = YOKE_COMBINE_SUM, .type = YOKE_TYPE_UINT32};

static struct owned {
  yoke_buffer *buffers[CAPACITY];
  yoke_kernel *kernels[CAPACITY];
  const char *names[CAPACITY]; // Of the kernels from kernels.cl.
  size_t buffer_count, kernel_count;
  void *copy;
} owned;

void begin(yoke_runtime_options options) {
  const char *devices = options.devices ? options.devices : getenv("YOKE_TEST_DEVICES");
  options.devices = devices ? devices : "portable/2";
  options.policy = options.policy ? options.policy : YOKE_POLICY_ROUND_ROBIN;
  options.cache_path = "off";
  load_drivers_for(options.devices);
  OK(yoke_runtime_create(&options, &runtime));
  clear_graph();
}

void begin_discrete(void) {
  begin((yoke_runtime_options){.discrete = 1});
}

void end(void) {
  yoke_graph_release(graph);
  for (size_t i = 0; i < CAPACITY; i++) {
    yoke_buffer_release(owned.buffers[i]);
    yoke_kernel_release(owned.kernels[i]);
  }
  yoke_runtime_release(runtime);
  free(owned.copy);
  owned = (struct owned){0};
  graph = NULL;
  runtime = NULL;
}

void clear_graph(void) {
  yoke_graph_release(graph);
  OK(yoke_graph_create(runtime, &graph));
}

static yoke_buffer *create(yoke_buffer_options options, size_t count) {
  cr_assert_lt(owned.buffer_count, CAPACITY);
  yoke_buffer **buffer = &owned.buffers[owned.buffer_count++];
  OK(yoke_buffer_create(runtime, count * WORD, &options, buffer));
  return *buffer;
}

yoke_buffer *new_words(const char *name, size_t count) {
  yoke_buffer *buffer = create((yoke_buffer_options){.name = name}, count);
  void *words;
  OK(yoke_host_acquire(buffer, yoke_all(), YOKE_DISCARD, &words));
  for (size_t i = 0; i < count; i++)
    ((uint32_t *)words)[i] = initial(i);
  OK(yoke_host_release(buffer, yoke_all(), YOKE_DISCARD));
  return buffer;
}

yoke_buffer *new_temporary(const char *name, size_t count) {
  return create((yoke_buffer_options){.name = name, .temporary = 1}, count);
}

yoke_kernel *keep_kernel(yoke_kernel *kernel) {
  cr_assert_lt(owned.kernel_count, CAPACITY);
  return owned.kernels[owned.kernel_count++] = kernel;
}

yoke_kernel *compile(const char *source, const char *name, const char *options) {
  yoke_kernel *kernel;
  OK(yoke_kernel_create(runtime, source, name, options, &kernel));
  return keep_kernel(kernel);
}

yoke_kernel *kernel_of(const char *name) {
  for (size_t i = 0; i < owned.kernel_count; i++)
    if (owned.names[i] && strcmp(owned.names[i], name) == 0)
      return owned.kernels[i];
  yoke_kernel *kernel = compile(split_source, name, NULL);
  owned.names[owned.kernel_count - 1] = name;
  return kernel;
}

const void *contents(yoke_buffer *buffer) {
  void *bytes;
  free(owned.copy);
  if (!(owned.copy = malloc(yoke_buffer_size(buffer))))
    abort();
  OK(yoke_host_acquire(buffer, yoke_all(), YOKE_READ, &bytes));
  memcpy(owned.copy, bytes, yoke_buffer_size(buffer));
  OK(yoke_host_release(buffer, yoke_all(), YOKE_READ));
  return owned.copy;
}

void store(yoke_buffer *buffer, const void *bytes) {
  void *data;
  OK(yoke_host_acquire(buffer, yoke_all(), YOKE_DISCARD, &data));
  memcpy(data, bytes, yoke_buffer_size(buffer));
  OK(yoke_host_release(buffer, yoke_all(), YOKE_DISCARD));
}

static size_t count_of(const yoke_buffer *buffer) {
  return yoke_buffer_size(buffer) / WORD;
}

void expect_advanced(yoke_buffer *buffer, size_t times) {
  const uint32_t *words = contents(buffer);
  uint32_t factor = 1, term = 0;
  for (size_t i = 0; i < times; i++) {
    factor *= 3;
    term = term * 3 + 1;
  }
  size_t right = 0, count = count_of(buffer);
  while (right < count && words[right] == initial(right) * factor + term)
    right++;
  cr_assert_eq(right, count, "word %zu has not advanced %zu times", right, times);
}

void gather_on_host(uint32_t *words, size_t count, size_t reach) {
  uint32_t *padded = calloc(count + 2 * reach, WORD);
  if (!padded)
    abort();
  memcpy(padded + reach, words, count * WORD);
  for (size_t i = 0; i < count; i++)
    words[i] = padded[i] + 3 * padded[i + reach] + 5 * padded[i + 2 * reach];
  free(padded);
}

void expect_tallied(yoke_buffer *bins, size_t count, uint32_t times) {
  uint32_t expected[BINS] = {initial(0), initial(1), initial(2), initial(3)};
  for (size_t i = 0; i < count; i++)
    expected[i % BINS] += times * initial(i);
  cr_assert_arr_eq(contents(bins), expected, sizeof expected, "the bins are wrong");
}

void add_advance(yoke_buffer *words) {
  OK(SPLIT("advance", count_of(words), yoke_sliced(words, YOKE_READ_WRITE, &each_word)));
}

void add_gather(yoke_buffer *source, yoke_buffer *target, size_t reach) {
  size_t count = count_of(target);
  OK(SPLIT("gather", (count + GROUP - 1) / GROUP * GROUP,
           SLICED(source, YOKE_READ, .bytes = WORD, .halo = reach),
           yoke_sliced(target, YOKE_DISCARD, &each_word), NUMBER(count), NUMBER(reach), NUMBER(1)));
}

void add_tally(yoke_buffer *source, yoke_buffer *bins) {
  OK(SPLIT("tally", count_of(source), yoke_sliced(source, YOKE_READ, &each_word),
           yoke_reduced(bins, &word_sum), NUMBER(0)));
}

cut cut_of(yoke_node node) {
  yoke_plan *plan;
  yoke_plan_step whole = {0}, piece = {0};
  OK(yoke_graph_plan(graph, &plan));
  OK(yoke_plan_node(plan, node, &whole));
  cut found = {.device = whole.device, .pieces = whole.piece_count};
  snprintf(found.why_whole, sizeof found.why_whole, "%s", whole.why_whole ? whole.why_whole : "");
  cr_assert_eq(found.pieces == 1, *found.why_whole != 0, "%zu pieces, with the reason '%s'",
               found.pieces, found.why_whole);
  for (size_t i = 0; i < found.pieces; i++) {
    OK(yoke_plan_piece(plan, node, i, &piece));
    cr_assert_lt(piece.device, 2);
    found.indices[piece.device] += piece.index_count;
    found.pieces_on[piece.device]++;
  }
  yoke_plan_release(plan);
  return found;
}

yoke_device_totals totals(size_t device) {
  yoke_profile *profile;
  yoke_device_totals sum = {0}, own = {0};
  OK(yoke_runtime_profile(runtime, &profile));
  for (size_t i = 0; i < yoke_profile_device_count(profile); i++) {
    if (device != i && device != YOKE_ANY_DEVICE)
      continue;
    OK(yoke_profile_device(profile, i, &own));
    sum.nodes += own.nodes;
    sum.bytes_in += own.bytes_in;
    sum.bytes_out += own.bytes_out;
    if (own.peak_bytes > sum.peak_bytes)
      sum.peak_bytes = own.peak_bytes;
    if (own.largest_allocation > sum.largest_allocation)
      sum.largest_allocation = own.largest_allocation;
  }
  yoke_profile_release(profile);
  return sum;
}
