#include "scheduler/engine/stream/period.h"

#include <math.h>

enum {
  CONTEXT_SHIFT = 4 // A context is the hash of the last 64 / 4 jobs.
};

static uint64_t hash_of(const yk_period *period, const yk_job *job, const yk_node *node) {
  const yk_arg *args = yk_node_args(job->source, node);
  uint64_t words[8 + 7 * YOKE_MAX_ARGS], *next = words;
  *next++ = (uintptr_t)node->kernel + node->kind;
  for (size_t i = 0; node->kernel && i < 3; i++)
    *next++ = node->range.global[i] + (node->range.local[i] << 44);
  *next++ = node->kernel ? (uint64_t)fmin(node->range.work, 1e18) : 0;
  for (size_t i = 0; i < node->arg_count; i++) {
    if (args[i].kind != YOKE_ARG_BUFFER)
      continue;
    yk_data *data = job->uses[args[i].slot].own;
    uint64_t age = period->position - data->in_stream.position;
    bool is_known = data->in_stream.sequence == period->serial && age <= YK_LONGEST_PERIOD;
    *next++ = is_known ? (age + 1) * YOKE_MAX_ARGS + data->in_stream.arg : 0;
    *next++ = data->size * 4 + args[i].mode;
    memcpy(next, &args[i].region, sizeof args[i].region);
    next += sizeof args[i].region / sizeof *next;
    data->in_stream.sequence = period->serial;
    data->in_stream.position = period->position;
    data->in_stream.arg = (uint32_t)i;
  }
  return yk_key_of(words, (size_t)(next - words) * sizeof *words).low;
}

// When a job breaks the period, the next one to try is the distance to its context's last
// occurrence.
bool yk_period_add(yk_period *period, const yk_job *job, const yk_node *node) {
  uint64_t position = ++period->position, hash = hash_of(period, job, node);
  period->context = period->context << CONTEXT_SHIFT ^ hash;
  uint64_t *seen =
      &period->positions[(period->context * 0x9e3779b97f4a7c15u >> 40) % YK_PERIOD_RING];
  bool matches =
      period->length && period->hashes[(position - period->length) % YK_PERIOD_RING] == hash;
  period->matches = matches ? period->matches + 1 : 0;
  if (!matches)
    period->length = *seen && position - *seen <= YK_LONGEST_PERIOD ? position - *seen : 0;
  *seen = position;
  period->hashes[position % YK_PERIOD_RING] = hash;
  return matches;
}
