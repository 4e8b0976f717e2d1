#include "scheduler/plan/infer/measures.h"

enum {
  BLOCK = 4096
};

typedef struct range {
  int64_t least, most;
} range;

#define SCAN(type)                                                                                 \
  for (type own; start < end; start += sizeof own) {                                               \
    memcpy(&own, bytes + start, sizeof own);                                                       \
    all = (range){YK_MIN(all.least, own), YK_MAX(all.most, own)};                                  \
  }

static range scan(range all, const char *bytes, size_t start, size_t end, size_t size) {
  if (size == sizeof(int16_t))
    SCAN(int16_t)
  else if (size == sizeof(int32_t))
    SCAN(int32_t)
  else
    SCAN(int64_t)
  return all;
}

// A range for each whole block. NULL when out of memory.
static const range *summary_of(yk_measures *self, uint32_t slot, size_t size) {
  const yk_origin *origin = &self->origins[slot];
  size_t facts[] = {origin->id, origin->version, size}, count = origin->size / BLOCK;
  bool is_used = false;
  YK_EACH (used, self->used)
    is_used |= used->slot == slot;
  if (!is_used && !YK_PUSH(self->used, (yk_measured){slot, origin->id, origin->version}))
    return NULL;
  yk_key key = yk_key_of(facts, sizeof facts);
  range *blocks = yk_table_pointer(self->summaries, key);
  if (blocks)
    return blocks;
  blocks = yk_table_record(self->summaries, key, (count + 1) * sizeof *blocks);
  for (size_t i = 0; blocks && i < count; i++)
    blocks[i] =
        scan((range){INT64_MAX, INT64_MIN}, origin->fixed_bytes, i * BLOCK, (i + 1) * BLOCK, size);
  return blocks;
}

bool yk_measures_find(yk_measures *self, uint32_t slot, size_t start, size_t end, size_t size,
                      yk_interval *out_range) {
  const char *bytes = self->origins[slot].fixed_bytes;
  const range *blocks =
      bytes && (size == 2 || size == 4 || size == 8) ? summary_of(self, slot, size) : NULL;
  start = (start + size - 1) / size * size;
  end = end / size * size;
  if (!blocks || start >= end)
    return false;
  size_t first = YK_MIN((start + BLOCK - 1) / BLOCK * BLOCK, end),
         last = YK_MAX(end / BLOCK * BLOCK, first);
  range all =
      scan(scan((range){INT64_MAX, INT64_MIN}, bytes, start, first, size), bytes, last, end, size);
  for (size_t i = first / BLOCK; first < last && i < last / BLOCK; i++)
    all = (range){YK_MIN(all.least, blocks[i].least), YK_MAX(all.most, blocks[i].most)};
  *out_range = (yk_interval){all.least, all.most};
  return true;
}
