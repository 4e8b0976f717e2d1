#include "tests/property/model.h"

#include <stdlib.h>
#include <string.h>

// llvmpipe ends a loop after 65,535 rounds.
enum {
  SERIAL_BYTES = 2000
};

size_t model_below(model *self, size_t limit) {
  uint64_t bits = self->random += 0x9e3779b97f4a7c15u;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
  return (size_t)((bits ^ bits >> 31) % limit);
}

void model_create(model *self, uint64_t seed, bool may_be_large) {
  *self = (model){.random = seed};
  // Now and then large enough to be pinned, and to be copied by workers.
  bool is_large = model_below(self, 12) == 0 && may_be_large;
  self->size = is_large ? 270000 + model_below(self, 9000) : 64 + model_below(self, 6000);
  self->pitch = 8 + model_below(self, is_large ? 900 : 56);
  for (size_t i = 0; i < MODEL_BUFFERS; i++)
    if (!(self->bytes[i] = calloc(self->size, 1)))
      abort();
}

void model_destroy(model *self) {
  for (size_t i = 0; i < MODEL_BUFFERS; i++)
    free(self->bytes[i]);
}

static size_t least(size_t a, size_t b) {
  return a < b ? a : b;
}

yoke_region model_region(model *self, size_t most_bytes) {
  size_t choice = model_below(self, 8), offset = model_below(self, self->size);
  size_t room = self->size - offset;
  if (choice == 0 && self->size <= most_bytes)
    return yoke_rows(0, self->size, 1, self->size);
  if (choice < 3) {
    size_t size = 1 + model_below(self, least(room, most_bytes));
    return yoke_rows(offset, size, 1, size);
  }
  // Mostly tiles of one matrix, and otherwise a multiple of its pitch or any other.
  size_t pitch = choice < 6    ? self->pitch
                 : choice == 6 ? 2 * self->pitch
                               : 2 + model_below(self, 200);
  size_t row_bytes = 1 + model_below(self, least(least(pitch, room), most_bytes));
  size_t most_rows = least((room - row_bytes) / pitch + 1, most_bytes / row_bytes);
  return yoke_rows(offset, row_bytes, 1 + model_below(self, most_rows), pitch);
}

size_t region_position(yoke_region region, size_t index) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the model makes no empty region.
  return region.offset + index / region.row_bytes * region.pitch + index % region.row_bytes;
}

static size_t bytes_of(yoke_region region) {
  return region.rows * region.row_bytes;
}

// As many bytes as `other`, in its shape with another pitch or in one row.
static yoke_region equally_large(model *self, yoke_region other) {
  yoke_region region =
      yoke_rows(0, other.row_bytes, other.rows, other.row_bytes + model_below(self, 9));
  if (model_below(self, 2) || region_position(region, bytes_of(region) - 1) >= self->size)
    region = yoke_rows(0, bytes_of(other), 1, bytes_of(other));
  region.offset = model_below(self, self->size - region_position(region, bytes_of(region) - 1));
  return region;
}

static step any_step(model *self) {
  step own = {.kind = (step_kind)model_below(self, STEP_KIND_COUNT)};
  own.style = (unsigned)model_below(self, 3);
  own.salt = (unsigned)model_below(self, 1 << 20);
  operand *operands[] = {&own.out, &own.in};
  for (size_t i = 0; i < 2; i++) {
    operands[i]->buffer = model_below(self, MODEL_BUFFERS);
    operands[i]->region = model_region(self, own.kind == STEP_SERIAL ? SERIAL_BYTES : self->size);
    operands[i]->layout = (yoke_layout)model_below(self, own.kind < STEP_HOST    ? 3
                                                         : own.kind == STEP_HOST ? 2
                                                                                 : 1);
  }
  if (own.kind == STEP_COPY) {
    size_t shaped = model_below(self, 2);
    operands[shaped]->region = equally_large(self, operands[!shaped]->region);
  }
  own.pattern_size = 1 + model_below(self, MODEL_PATTERN_BYTES);
  while (own.out.region.row_bytes % own.pattern_size)
    own.pattern_size--;
  return own;
}

static bool overlap(const model *self, const step *own) {
  unsigned char *is_written = calloc(self->size, 1);
  if (!is_written)
    abort();
  bool shares = false;
  for (size_t i = 0; i < bytes_of(own->out.region); i++)
    is_written[region_position(own->out.region, i)] = 1;
  for (size_t i = 0; i < bytes_of(own->in.region); i++)
    shares |= is_written[region_position(own->in.region, i)];
  free(is_written);
  return shares;
}

bool model_allows(const model *self, const step *own) {
  bool may_alias = own->kind == STEP_FILL ||
                   ((own->kind == STEP_SERIAL || own->kind == STEP_HOST) &&
                    own->out.layout != YOKE_LAYOUT_PACKED && own->in.layout != YOKE_LAYOUT_PACKED);
  return may_alias || own->out.buffer != own->in.buffer || !overlap(self, own);
}

step model_step(model *self) {
  step own;
  do
    own = any_step(self);
  while (!model_allows(self, &own));
  return own;
}

static mix_view view_of(yoke_region region, yoke_layout layout) {
  return (mix_view){layout == YOKE_LAYOUT_BUFFER ? (unsigned)region.offset : 0,
                    (unsigned)region.row_bytes, (unsigned)region.rows,
                    (unsigned)(layout == YOKE_LAYOUT_PACKED ? region.row_bytes : region.pitch)};
}

mix_shape step_shape(const step *own) {
  return (mix_shape){view_of(own->out.region, own->out.layout),
                     view_of(own->in.region, own->in.layout), own->style};
}

void step_pattern(const step *own, unsigned char out_pattern[MODEL_PATTERN_BYTES]) {
  for (unsigned i = 0; i < MODEL_PATTERN_BYTES; i++)
    out_pattern[i] = (unsigned char)(own->salt + 37 * i);
}

void model_apply(model *self, const step *own) {
  unsigned char *out = self->bytes[own->out.buffer], *in = self->bytes[own->in.buffer];
  unsigned char pattern[MODEL_PATTERN_BYTES];
  step_pattern(own, pattern);
  if (own->kind != STEP_COPY && own->kind != STEP_FILL) {
    mix_shape shape = {view_of(own->out.region, YOKE_LAYOUT_BUFFER),
                       view_of(own->in.region, YOKE_LAYOUT_BUFFER), own->style};
    mix_in_order(out, in, shape, own->salt);
    return;
  }
  for (size_t i = 0; i < bytes_of(own->out.region); i++)
    out[region_position(own->out.region, i)] = own->kind == STEP_COPY
                                                   ? in[region_position(own->in.region, i)]
                                                   : pattern[i % own->pattern_size];
}
