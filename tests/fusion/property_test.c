// Random programs give the same bits fused and unfused.
#include "tests/fusion/fixture.h"
#include "tests/support/seed.h"

#include <stdlib.h>

enum {
  BUFFERS = 3,
  ROOM = 2 * FLOATS,
  STEPS = 14
};

static unsigned state;

static size_t below(size_t limit) {
  return (size_t)rand_r(&state) % limit;
}

static yoke_region random_region(size_t count) {
  return yoke_bytes(below(6) ? 0 : (below(2) ? 4 : FLOATS) * WORD, count * WORD);
}

// A kernel's own work-items must not race, so two arguments are on one buffer only if it allows it.
static void add_step(yoke_buffer *const *buffers, bool is_recorded) {
  which kernel = (which)below(KERNEL_COUNT + 2);
  size_t target = below(BUFFERS), source = below(BUFFERS), count = below(4) ? FLOATS : FLOATS / 2;
  yoke_region to = random_region(count), from = random_region(count);
  if (target == source && (kernel == SHIFTED || kernel >= TOTALS || kernel == FIRST_SHAPED))
    source = (target + 1) % BUFFERS;
  from = target == source ? to : from;
  step own;
  const float pattern = 0.25F;
  if (kernel == KERNEL_COUNT)
    OK(is_recorded ? yoke_graph_copy(graph, buffers[target], to, buffers[source], from, NULL)
                   : yoke_stream_copy(stream, buffers[target], to, buffers[source], from));
  else if (kernel > KERNEL_COUNT)
    OK(is_recorded ? yoke_graph_fill(graph, buffers[target], to, &pattern, WORD, NULL)
                   : yoke_stream_fill(stream, buffers[target], to, &pattern, WORD));
  if (kernel >= KERNEL_COUNT)
    return;
  describe(&own, kernel, kernel == STRIDED || kernel == ELEMENTWISE ? 2 * GROUP : count,
           yoke_part(buffers[target], to, YOKE_READ_WRITE),
           yoke_part(buffers[source], from, below(2) ? YOKE_READ_WRITE : YOKE_READ),
           below(4) ? count : count - below(GROUP + 4));
  OK(is_recorded ? yoke_graph_launch(graph, &own.launch, NULL)
                 : yoke_stream_launch(stream, &own.launch));
}

static void run_program(unsigned seed, uint32_t out_words[BUFFERS][ROOM]) {
  yoke_buffer *buffers[] = {new_floats("a", ROOM), new_floats("b", ROOM), new_floats("c", ROOM)};
  state = seed;
  clear_graph();
  for (size_t i = 0; i < STEPS; i++)
    add_step(buffers, seed % 2);
  OK(yoke_graph_run(graph));
  OK(yoke_stream_finish(stream));
  for (size_t i = 0; i < BUFFERS; i++)
    memcpy(out_words[i], contents(buffers[i]), sizeof *out_words);
}

Test(random_programs, give_the_same_bits, .timeout = 14400) {
  enum {
    IN_A_RUNTIME = 2
  };
  size_t fused = 0, count = is_long_run() ? 400 : 2 * IN_A_RUNTIME;
  for (unsigned first = 0; first < count; first += IN_A_RUNTIME) {
    uint32_t words[2][IN_A_RUNTIME][BUFFERS][ROOM];
    unsigned seed = 1000 * (unsigned)seed_offset() + first;
    for (size_t is_fused = 0; is_fused < 2; is_fused++) {
      begin_fusing(
          (yoke_runtime_options){.discrete = first / IN_A_RUNTIME % 2 == 1,
                                 .fusion = is_fused ? YOKE_FUSION_FORCE : YOKE_FUSION_OFF});
      for (unsigned i = 0; i < IN_A_RUNTIME; i++)
        run_program(seed + i, words[is_fused][i]);
      const char *summary = end_fusing();
      cr_assert(!dropped && (is_fused || !built));
      for (unsigned i = 0; is_fused && i < IN_A_RUNTIME; i++)
        cr_assert(memcmp(words[0][i], words[1][i], sizeof **words) == 0, "program %u differs:\n%s",
                  seed + i, summary);
      fused += built;
    }
  }
  cr_assert_geq(fused, count);
}
