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
  size_t submitted, succeeded;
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

static yoke_status record_split(play *self, yoke_arg to, yoke_arg from) {
  note(self,
       yoke_graph_copy(self->graph, self->temporary, yoke_all(), from.buffer, from.region, NULL));
  yoke_slices word = {.bytes = sizeof(uint32_t)};
  yoke_reduction sum = {.combine = YOKE_COMBINE_SUM, .type = YOKE_TYPE_UINT32};
  yoke_arg args[] = {yoke_reduced(to.buffer, &sum), yoke_sliced(self->temporary, YOKE_READ, &word)};
  args[0].region = yoke_bytes(to.region.offset, BINS * sizeof(uint32_t));
  return yoke_graph_launch(
      self->graph,
      &(yoke_launch){.kernel = self->tally,
                     .range = {.global = {SPLIT_WORDS}, .local = {SPLIT_GROUP}},
                     .args = args,
                     .arg_count = 2,
                     .split = YOKE_SPLIT_X},
      NULL);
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
    return yoke_graph_host(self->graph, host_step, added, args, 2, NULL);
  case STEP_FILL:
    return yoke_graph_fill(self->graph, to.buffer, to.region, &pattern, sizeof pattern, NULL);
  case STEP_COPY:
  case STEP_COPY_ROW:
    return yoke_graph_copy(self->graph, to.buffer, to.region, from.buffer, from.region, NULL);
  case STEP_SPLIT:
    return record_split(self, to, from);
  case STEP_MIX:
    return yoke_graph_launch(self->graph, &launch, NULL);
  default:
    args[0].layout = added->kind == STEP_PACKED ? YOKE_LAYOUT_PACKED : YOKE_LAYOUT_REGION;
    args[1] = yoke_value(&pitch, sizeof pitch);
    launch.kernel = self->tile;
    return yoke_graph_launch(self->graph, &launch, NULL);
  }
}

// Goes on after a failure, as an application with one error check does.
static void build(play *self) {
  note(self, yoke_runtime_create(&self->played->options, &self->runtime));
  self->result.strikes_opening = driver_count().strikes;
  if (self->played->fault_once_open)
    driver_arm(*self->played->fault_once_open);
  note(self, yoke_kernel_create(self->runtime, kernel_source, "tile", NULL, &self->tile));
  note(self, yoke_kernel_create(self->runtime, kernel_source, "mix_in", NULL, &self->mix));
  note(self, yoke_kernel_create(self->runtime, tally_source, "tally", NULL, &self->tally));
  note(self, yoke_buffer_create(self->runtime, SPLIT_WORDS * sizeof(uint32_t),
                                &(yoke_buffer_options){.temporary = 1}, &self->temporary));
  const size_t size = sizeof self->wrapped[0];
  yoke_buffer_options named = {.name = "square"};
  for (size_t i = 0; i < BUFFERS; i++)
    note(self, i % 2 ? yoke_buffer_create(self->runtime, size, NULL, &self->buffers[i])
                     : yoke_buffer_wrap(self->runtime, self->wrapped[i], size, &named,
                                        &self->buffers[i]));
  note(self, yoke_graph_create(self->runtime, &self->graph));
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

// A run that failed was either refused, and changed nothing, or lost what it did not compute.
// Clears the bit of each of those two states that these words rule out.
static void compare(const play *self, size_t buffer, size_t first, size_t count,
                    const uint32_t *words, unsigned *possible) {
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
  result->strikes_running = driver_count().strikes;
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
  run_twice(&self);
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
  alarm(0);
  driver_wake();
  if (driver_await_no_objects(PATIENCE) || driver_count().misuses)
    cr_log_error("in: %s", label);
  expect_driver_clean(0);
  return self.result;
}
