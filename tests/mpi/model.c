#include "tests/mpi/model.h"

#include <stdlib.h>
#include <string.h>

size_t model_below(model *self, size_t limit) {
  return (size_t)rand_r(&self->random) % limit;
}

void model_start(model *self, unsigned seed, int ranks, int observer) {
  memset(self, 0, sizeof *self);
  self->random = seed * 7919;
  self->observer = observer;
  for (model_buffer *twins = self->buffers; twins < self->buffers + MODEL_BUFFERS; twins += 2) {
    twins[0].owner = twins[1].owner = (int)model_below(self, (size_t)ranks);
    twins[0].size = twins[1].size = 100 + model_below(self, MODEL_BYTES - 100);
    twins[0].pitch = twins[1].pitch = 8 + model_below(self, 80);
  }
}

// The whole, a range, a tile, or rows of another pitch.
operand model_operand(model *self, size_t buffer) {
  size_t size = self->buffers[buffer].size, choice = model_below(self, 6);
  size_t offset = choice ? model_below(self, size) : 0, room = size - offset;
  size_t pitch = choice < 2   ? room
                 : choice < 5 ? self->buffers[buffer].pitch
                              : 2 + model_below(self, 300);
  size_t width = choice ? 1 + model_below(self, pitch < room ? pitch : room) : size;
  size_t rows = 1 + model_below(self, (room - width) / pitch + 1);
  return (operand){buffer, yoke_rows(offset, width, rows, pitch), YOKE_LAYOUT_REGION};
}

size_t step_operand_count(const step *own) {
  return own->kind == STEP_FILL ? 1 : own->kind == STEP_COPY ? 2 : 3;
}

static size_t bytes_in(operand which) {
  return which.region.rows * which.region.row_bytes;
}

step model_step(model *self, size_t writable) {
  step own = {(step_kind)model_below(self, STEP_KINDS), .salt = (unsigned)model_below(self, 1000)};
  size_t target = model_below(self, writable);
  own.keeps = own.kind < STEP_COPY && model_below(self, 2);
  for (size_t i = 0; i < step_operand_count(&own); i++) {
    size_t buffer =
        i ? (target + 1 + model_below(self, MODEL_BUFFERS - 1)) % MODEL_BUFFERS : target;
    own.operands[i] = model_operand(self, buffer);
    if (own.kind < STEP_COPY)
      own.operands[i].layout = (yoke_layout)model_below(self, own.kind == STEP_HOST ? 2 : 3);
  }
  if (own.kind != STEP_COPY)
    return own;
  size_t bytes = bytes_in(own.operands[1]), size = self->buffers[target].size;
  if (bytes > size)
    return model_step(self, writable);
  own.operands[0].region = yoke_rows(model_below(self, size - bytes + 1), bytes, 1, bytes);
  return own;
}

blend_shape step_shape(const step *own) {
  blend_shape shape = {.keeps = own->keeps};
  for (size_t i = 0; i < step_operand_count(own); i++) {
    operand which = own->operands[i];
    shape.first[i] = which.layout == YOKE_LAYOUT_BUFFER ? (unsigned)which.region.offset : 0;
    shape.width[i] = (unsigned)which.region.row_bytes;
    shape.count[i] = (unsigned)bytes_in(which);
    shape.pitch[i] =
        which.layout == YOKE_LAYOUT_PACKED ? shape.width[i] : (unsigned)which.region.pitch;
  }
  return shape;
}

static size_t place(operand which, size_t index) {
  size_t width = which.region.row_bytes;
  return which.region.offset + index / width * which.region.pitch + index % width;
}

void model_write(model *self, operand where, int byte) {
  for (size_t i = 0; i < bytes_in(where); i++) {
    self->buffers[where.buffer].bytes[place(where, i)] = (unsigned char)byte;
    self->buffers[where.buffer].is_mirrored[place(where, i)] = false;
  }
}

static void compute(model *self, step own) {
  unsigned char *bytes[3];
  for (size_t i = 0; i < 3; i++) {
    bytes[i] = self->buffers[own.operands[i].buffer].bytes;
    own.operands[i].layout = YOKE_LAYOUT_BUFFER;
  }
  if (own.kind < STEP_COPY)
    blend(bytes[0], bytes[1], bytes[2], step_shape(&own), own.salt);
  for (size_t i = 0; own.kind >= STEP_COPY && i < bytes_in(own.operands[0]); i++)
    bytes[0][place(own.operands[0], i)] =
        own.kind == STEP_COPY ? bytes[1][place(own.operands[1], i)] : (unsigned char)own.salt;
}

// For each buffer, whether the observer reads any byte that the steps write.
static void find_passing(const model *self, const step *steps, size_t count, bool *is_passing) {
  static bool is_written[MODEL_BUFFERS][MODEL_BYTES];
  memset(is_written, 0, sizeof is_written);
  for (const step *own = steps; own < steps + count; own++)
    for (size_t i = 0; i < bytes_in(own->operands[0]); i++)
      is_written[own->operands[0].buffer][place(own->operands[0], i)] = true;
  for (const step *own = steps; own < steps + count; own++) {
    if (self->buffers[own->operands[0].buffer].owner != self->observer)
      continue;
    for (const operand *in = own->operands + 1; in < own->operands + step_operand_count(own); in++)
      for (size_t i = 0; i < bytes_in(*in); i++)
        is_passing[in->buffer] |= is_written[in->buffer][place(*in, i)];
  }
}

traffic model_run(model *self, const step *steps, size_t count) {
  static bool has_come[MODEL_BUFFERS][MODEL_BYTES];
  bool is_passing[MODEL_BUFFERS] = {false};
  traffic bytes = {0};
  memset(has_come, 0, sizeof has_come);
  find_passing(self, steps, count, is_passing);
  for (const step *own = steps; own < steps + count; own++) {
    operand out = own->operands[0];
    for (const operand *in = own->operands + 1; in < own->operands + step_operand_count(own);
         in++) {
      model_buffer *source = &self->buffers[in->buffer];
      if (self->buffers[out.buffer].owner != self->observer || source->owner == self->observer)
        continue;
      for (size_t i = 0; i < bytes_in(*in); i++) {
        size_t at = place(*in, i);
        bytes.most += !has_come[in->buffer][at];
        bytes.least +=
            !has_come[in->buffer][at] && (is_passing[in->buffer] || !source->is_mirrored[at]);
        has_come[in->buffer][at] = true;
        source->is_mirrored[at] |= !is_passing[in->buffer];
      }
    }
    compute(self, *own);
    for (size_t i = 0; i < bytes_in(out); i++)
      has_come[out.buffer][place(out, i)] = self->buffers[out.buffer].is_mirrored[place(out, i)] =
          false;
  }
  return bytes;
}
