#include "tests/faults/scenario.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// A buffer is a square of words. The even ones are wrapped, and yoke allocates the others.
enum {
  SIDE = 16,
  BUFFERS = 4,
  RUNS = 2,
  MAX_STEPS = 64,
  SPLIT_GROUP = 16,
  SPLIT_WORDS = 3 * SPLIT_GROUP,
  BINS = 4,
  LOOPS = 16,
  READ_WORDS = 64 // Each buffer is read back in parts, since only some may be lost.
};
_Static_assert(SIDE *SIDE == WORDS, "a buffer is a square");

typedef enum step_kind {
  STEP_TILE,
  STEP_MIX,
  STEP_PACKED,
  STEP_HOST,
  STEP_COPY,
  STEP_FILL,
  STEP_COPY_ROW,
  STEP_SPLIT, // Copies words to a temporary, which a split launch adds up into bins.
  STEP_KINDS
} step_kind;

// It writes `rows` rows of `columns` words from word `to` of buffer `target`.
typedef struct step {
  step_kind kind;
  size_t target, source;
  size_t to, from;
  size_t columns, rows;
  uint32_t calls;
} step;

typedef struct play {
  const scenario *played;
  step steps[MAX_STEPS];
  uint32_t states[RUNS + 1][BUFFERS][WORDS]; // Before the first run, and after each.
  uint32_t wrapped[BUFFERS][WORDS];
  yoke_runtime *runtime;
  yoke_kernel *tile, *mix, *tally;
  yoke_buffer *buffers[BUFFERS], *temporary;
  yoke_graph *graph;
  yoke_stream *stream;
  size_t submitted, succeeded;
  const step *streamed[MAX_STEPS + 3 * LOOPS];
  size_t streamed_count;
  driver_counts opened;
  outcome result;
} play;

static const char tally_source[] =
    "kernel void tally(global uint *bins, global const uint *x) {\n"
    "  atomic_add(&bins[get_global_id(0) % 4], x[get_global_id(0)]);\n"
    "}\n";

static char label[256];

void scenario_label(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(label, sizeof label, format, arguments);
  va_end(arguments);
}

static void report_and_die(int number) {
  const char *what = number == SIGALRM ? "\nhung in: " : "\ncrashed in: ";
  if (write(STDERR_FILENO, what, strlen(what)) > 0 &&
      write(STDERR_FILENO, label, strlen(label)) > 0)
    raise(number);
  _exit(1);
}

static void start_watchdog(void) {
  static const int numbers[] = {SIGALRM, SIGABRT, SIGSEGV};
  struct sigaction action = {.sa_handler = report_and_die, .sa_flags = SA_RESETHAND | SA_NODEFER};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    struct sigaction before;
    if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
      sigaction(numbers[i], &action, NULL);
  }
  alarm(2 * (unsigned)PATIENCE);
}

uint64_t random_below(uint64_t *state, uint64_t bound) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (*state >> 33) % bound;
}

static step choose_step(uint64_t *random, size_t index) {
  step chosen = {.kind = index < STEP_KINDS ? index : random_below(random, STEP_KINDS)};
  chosen.target = random_below(random, BUFFERS);
  chosen.source = (chosen.target + 1 + random_below(random, BUFFERS - 1)) % BUFFERS;
  bool one_row = chosen.kind == STEP_MIX || chosen.kind == STEP_COPY_ROW;
  chosen.columns = 1 + random_below(random, one_row ? WORDS : SIDE);
  chosen.rows = one_row ? 1 : 1 + random_below(random, SIDE);
  if (chosen.kind == STEP_SPLIT) {
    chosen.columns = SPLIT_WORDS;
    chosen.rows = 1;
  }
  size_t span = (chosen.rows - 1) * SIDE + chosen.columns;
  chosen.to = random_below(random, WORDS - span + 1);
  chosen.from = random_below(random, WORDS - span + 1);
  return chosen;
}

// `to` and `from` address the first words of the step's regions.
static void compute(const step *done, uint32_t *to, const uint32_t *from) {
  for (size_t row = 0; row < done->rows; row++) {
    for (size_t at = row * SIDE; at < row * SIDE + done->columns; at++) {
      if (done->kind == STEP_FILL)
        to[at] = (uint32_t)done->from;
      else if (done->kind == STEP_SPLIT)
        to[at % BINS] += from[at];
      else if (done->kind == STEP_COPY || done->kind == STEP_COPY_ROW)
        to[at] = from[at];
      else
        to[at] =
            advanced(to[at]) + (done->kind == STEP_MIX || done->kind == STEP_HOST ? from[at] : 0);
    }
  }
}

static void predict(play *self) {
  uint64_t random = self->played->seed;
  for (size_t i = 0; i < self->played->nodes; i++)
    self->steps[i] = choose_step(&random, i);
  for (size_t i = 0; i < BUFFERS; i += 2)
    for (size_t word = 0; word < WORDS; word++)
      self->states[0][i][word] = self->wrapped[i][word] = random_below(&random, UINT32_MAX);
  for (size_t run = 1; run <= RUNS; run++) {
    memcpy(self->states[run], self->states[run - 1], sizeof self->states[run]);
    for (const step *done = self->steps; done < self->steps + self->played->nodes; done++)
      compute(done, &self->states[run][done->target][done->to],
              &self->states[run][done->source][done->from]);
  }
}

// Keeps the first error, and says whether the call succeeded.
static bool note(play *self, yoke_status status) {
  cr_assert(status == YOKE_OK || yoke_last_error()[0], "%s: an error has no message", label);
  if (status && !self->result.status) {
    self->result.status = status;
    snprintf(self->result.message, sizeof self->result.message, "%s", yoke_last_error());
  }
  return status == YOKE_OK;
}

static yoke_status host_step(void *user, void *const *args) {
  step *done = user;
  done->calls++;
  compute(done, args[0], args[1]);
  return YOKE_OK;
}

static yoke_region region_at(const step *added, size_t first) {
  const size_t word = sizeof(uint32_t);
  return yoke_rows(first * word, added->columns * word, added->rows,
                   added->rows > 1 ? SIDE * word : 0);
}

#define ADD(self, what, ...)                                                                       \
  ((self)->played->streams ? yoke_stream_##what((self)->stream, __VA_ARGS__)                       \
                           : yoke_graph_##what((self)->graph, __VA_ARGS__, NULL))

static yoke_status record_split(play *self, yoke_arg to, yoke_arg from) {
  note(self, ADD(self, copy, self->temporary, yoke_all(), from.buffer, from.region));
  yoke_slices word = {.bytes = sizeof(uint32_t)};
  yoke_reduction sum = {.combine = YOKE_COMBINE_SUM, .type = YOKE_TYPE_UINT32};
  yoke_arg args[] = {yoke_reduced(to.buffer, &sum), yoke_sliced(self->temporary, YOKE_READ, &word)};
  args[0].region = yoke_bytes(to.region.offset, BINS * sizeof(uint32_t));
  yoke_launch launch = {.kernel = self->tally,
                        .range = {.global = {SPLIT_WORDS}, .local = {SPLIT_GROUP}},
                        .args = args,
                        .arg_count = 2,
                        .split = YOKE_SPLIT_X};
  return ADD(self, launch, &launch);
}

static yoke_status record(play *self, step *added) {
  yoke_arg to =
      yoke_part(self->buffers[added->target], region_at(added, added->to), YOKE_READ_WRITE);
  yoke_arg from = yoke_part(self->buffers[added->source], region_at(added, added->from), YOKE_READ);
  uint32_t pitch = added->kind == STEP_PACKED ? added->columns : SIDE, pattern = added->from;
  yoke_arg args[] = {to, from};
  yoke_launch launch = {.kernel = self->mix,
                        .range.global = {added->columns, added->rows},
                        .args = args,
                        .arg_count = 2};
  switch (added->kind) {
  case STEP_HOST:
    return ADD(self, host, host_step, added, args, 2);
  case STEP_FILL:
    return ADD(self, fill, to.buffer, to.region, &pattern, sizeof pattern);
  case STEP_COPY:
  case STEP_COPY_ROW:
    return ADD(self, copy, to.buffer, to.region, from.buffer, from.region);
  case STEP_SPLIT:
    return record_split(self, to, from);
  case STEP_MIX:
    return ADD(self, launch, &launch);
  default:
    args[0].layout = added->kind == STEP_PACKED ? YOKE_LAYOUT_PACKED : YOKE_LAYOUT_REGION;
    args[1] = yoke_value(&pitch, sizeof pitch);
    launch.kernel = self->tile;
    return ADD(self, launch, &launch);
  }
}

// Goes on after a failure, as an application with one error check does.
static void build(play *self) {
  note(self, yoke_runtime_create(&self->played->options, &self->runtime));
  self->opened = driver_count();
  self->result.strikes_opening = self->opened.strikes;
  if (self->played->fault_once_open)
    driver_arm(*self->played->fault_once_open);
  note(self, yoke_kernel_create(self->runtime, kernel_source, "tile", NULL, &self->tile));
  note(self, yoke_kernel_create(self->runtime, kernel_source, "mix_in", NULL, &self->mix));
  note(self, yoke_kernel_create(self->runtime, tally_source, "tally", NULL, &self->tally));
  note(self, yoke_buffer_create(self->runtime, SPLIT_WORDS * sizeof(uint32_t),
                                &(yoke_buffer_options){.temporary = !self->played->streams},
                                &self->temporary));
  const size_t size = sizeof self->wrapped[0];
  yoke_buffer_options named = {.name = "square"};
  for (size_t i = 0; i < BUFFERS; i++)
    note(self, i % 2 ? yoke_buffer_create(self->runtime, size, NULL, &self->buffers[i])
                     : yoke_buffer_wrap(self->runtime, self->wrapped[i], size, &named,
                                        &self->buffers[i]));
  note(self, yoke_graph_create(self->runtime, &self->graph));
}

static void record_graph(play *self) {
  for (size_t i = 0; i < self->played->nodes; i++)
    note(self, record(self, &self->steps[i]));
  note(self, yoke_node_set_name(self->graph, 0, "opening"));
}

static void run_twice(play *self) {
  yoke_run_options options = {.recoverable = self->played->recoverable};
  for (yoke_run *run; self->succeeded == self->submitted && self->submitted < RUNS;) {
    if (!note(self, yoke_graph_submit(self->graph, &options, &run)))
      break;
    self->submitted++;
    self->succeeded += note(self, yoke_run_wait(run, YOKE_FOREVER));
    yoke_run_release(run);
  }
  for (const step *done = self->steps; done < self->steps + self->played->nodes; done++)
    cr_assert(done->kind != STEP_HOST ||
                  (self->succeeded <= done->calls && done->calls <= self->submitted),
              "%s: %u calls of a host function in %zu runs", label, done->calls, self->submitted);
}

// Unlike a graph, a stream is given nothing more after its first error, since what came later would
// start from the bytes of before a refusal. `states[1]` follows the steps.
static void stream_step(play *self, step *added) {
  if (self->result.status || !note(self, record(self, added)))
    return;
  self->streamed[self->streamed_count++] = added;
  compute(added, &self->states[1][added->target][added->to],
          &self->states[1][added->source][added->from]);
}

// Reads the step's first word in one of two ways, or writes it back as it is, or finishes.
static void wait_for_step(play *self, const step *done, size_t way) {
  yoke_buffer *buffer = self->buffers[done->target];
  yoke_region first = yoke_bytes(done->to * sizeof(uint32_t), sizeof(uint32_t));
  uint32_t expected = self->states[1][done->target][done->to], word = expected;
  yoke_run *run = NULL;
  if (self->result.status)
    return;
  if (way == 0)
    note(self, yoke_stream_write(self->stream, buffer, first, &word));
  else if (way == 1)
    note(self, yoke_stream_finish(self->stream));
  else if (way > 2)
    note(self, yoke_stream_read(self->stream, buffer, first, &word));
  else if (note(self, yoke_stream_start_read(self->stream, buffer, first, &word, &run)))
    note(self, yoke_run_wait(run, YOKE_FOREVER));
  yoke_run_release(run);
  cr_assert(self->result.status || word == expected, "%s: a read is wrong", label);
}

static void play_stream(play *self) {
  memcpy(self->states[1], self->states[0], sizeof self->states[0]);
  note(self, yoke_stream_create(self->runtime, &self->stream));
  note(self, yoke_stream_record(self->stream, self->graph));
  for (size_t i = 0; i < self->played->nodes; i++)
    stream_step(self, &self->steps[i]);
  wait_for_step(self, &self->steps[STEP_TILE], 0);
  note(self, yoke_stream_record(self->stream, NULL));
  for (size_t loop = 0; loop < LOOPS; loop++) {
    for (size_t i = 0; i < 3; i++)
      stream_step(self, &self->steps[STEP_TILE]);
    wait_for_step(self, &self->steps[STEP_TILE], loop % 4);
  }
  note(self, yoke_stream_finish(self->stream));
  for (const step *done = self->steps; done < self->steps + self->played->nodes; done++)
    cr_assert(done->calls <= 1, "%s: %u calls of a host function", label, done->calls);
}

// After an error, a word that can be read has a value that it had after some step.
static void compare_streamed(const play *self, size_t buffer, size_t first, size_t count,
                             const uint32_t *words) {
  uint32_t state[BUFFERS][WORDS];
  bool has_matched[WORDS] = {0};
  memcpy(state, self->states[0], sizeof state);
  for (size_t steps = 0; steps <= self->streamed_count; steps++) {
    const step *done = steps ? self->streamed[steps - 1] : NULL;
    if (done)
      compute(done, &state[done->target][done->to], &state[done->source][done->from]);
    for (size_t i = 0; i < count; i++)
      has_matched[i] =
          (has_matched[i] && self->result.status) || words[i] == state[buffer][first + i];
  }
  for (size_t i = 0; i < count; i++)
    cr_assert(has_matched[i], "%s: word %zu of buffer %zu is wrong, after \"%s\"", label, first + i,
              buffer, self->result.message);
}

// A run that failed was either refused, and changed nothing, or lost what it did not compute.
// Clears the bit of each of those two states that these words rule out.
static void compare(const play *self, size_t buffer, size_t first, size_t count,
                    const uint32_t *words, unsigned *possible) {
  if (self->played->streams) {
    compare_streamed(self, buffer, first, count, words);
    return;
  }
  for (size_t run = self->succeeded; run <= self->submitted; run++)
    if (memcmp(words, &self->states[run][buffer][first], count * sizeof *words) != 0)
      *possible &= ~(1U << (run - self->succeeded));
  cr_assert(*possible, "%s: buffer %zu is wrong from word %zu on, after \"%s\"", label, buffer,
            first, self->result.message);
}

static void read_back_and_release(play *self) {
  unsigned possible = self->succeeded < self->submitted ? 3 : 1;
  for (size_t i = 0; i < BUFFERS; i++) {
    // The first buffer's results come only with its write-back.
    for (size_t first = 0; i > 0 && first < WORDS; first += READ_WORDS) {
      yoke_region part = yoke_bytes(first * sizeof(uint32_t), READ_WORDS * sizeof(uint32_t));
      void *words;
      if (!note(self, yoke_host_acquire(self->buffers[i], part, YOKE_READ, &words)))
        continue;
      compare(self, i, first, READ_WORDS, words, &possible);
      note(self, yoke_host_release(self->buffers[i], part, YOKE_READ));
    }
    if (note(self, yoke_buffer_release(self->buffers[i])) && i % 2 == 0)
      compare(self, i, 0, WORDS, self->wrapped[i], &possible);
  }
}

static void inspect_devices(play *self) {
  outcome *result = &self->result;
  driver_counts counts = driver_count();
  result->strikes_running = counts.strikes;
  for (size_t i = 0; i < DRIVER_MOMENTS; i++)
    result->own_calls[i] = counts.own_moments[i] - self->opened.own_moments[i];
  if (!self->runtime)
    return;
  result->device_count = yoke_runtime_device_count(self->runtime);
  for (size_t i = 0; i < result->device_count; i++) {
    yoke_device_info info = {0};
    OK(yoke_runtime_device(self->runtime, i, &info));
    result->lost_count += info.lost != 0;
  }
  const char *reason = yoke_runtime_skipped(self->runtime, 0);
  snprintf(result->skipped, sizeof result->skipped, "%s", reason ? reason : "");
}

outcome scenario_play(const scenario *played) {
  cr_assert_leq(played->nodes, MAX_STEPS);
  play self = {.played = played};
  start_watchdog();
  predict(&self);
  build(&self);
  if (played->streams) {
    play_stream(&self);
  } else {
    record_graph(&self);
    run_twice(&self);
  }
  read_back_and_release(&self);
  yoke_profile *profile;
  note(&self, yoke_runtime_profile(self.runtime, &profile));
  yoke_profile_release(profile);
  inspect_devices(&self);
  yoke_runtime_release(self.runtime);
  yoke_kernel_release(self.tile);
  yoke_kernel_release(self.mix);
  yoke_kernel_release(self.tally);
  yoke_buffer_release(self.temporary);
  yoke_graph_release(self.graph);
  yoke_stream_release(self.stream);
  alarm(0);
  driver_wake();
  if (driver_await_no_objects(PATIENCE) || driver_count().misuses)
    cr_log_error("in: %s", label);
  expect_driver_clean(0);
  return self.result;
}
