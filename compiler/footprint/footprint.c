#include "compiler/footprint/footprint.h"

#include <yoke.h>

void yk_footprint_destroy(yk_footprint *footprint) {
  if (!footprint)
    return;
  free(footprint->parameters);
  free(footprint->expressions.items);
  free(footprint->traits);
  free(footprint->accesses.items);
  free(footprint->scalars.items);
  free(footprint);
}

static int64_t number_at(const json_t *numbers, size_t index) {
  return json_integer_value(json_array_get(numbers, index));
}

static bool is_below(int64_t number, size_t limit) {
  return number >= 0 && (uint64_t)number < limit;
}

static bool has_valid_number(const yk_footprint *self, yk_expression own, size_t count) {
  switch (own.op) {
  case YK_SCALAR:
    return own.width % 8 == 0 && own.parameter < self->parameter_count;
  case YK_IS_GIVEN:
  case YK_IMAGE:
    return is_below(own.number, 4) && own.parameter < self->parameter_count;
  case YK_COUNTER:
    return is_below(own.number, count);
  case YK_UNKNOWN:
  case YK_LOAD:
  case YK_BETWEEN:
    return yk_footprint_note(self, (size_t)own.number) &&
           (own.op != YK_LOAD || own.parameter < self->parameter_count);
  default:
    return own.op < YK_GLOBAL_ID || own.op > YK_GLOBAL_OFFSET || is_below(own.number, 3);
  }
}

static void note_dependencies(yk_footprint *self, yk_expression own, uint8_t *traits) {
  if (own.op == YK_UNKNOWN || own.op == YK_LOAD)
    *traits |= YK_HAS_DATA;
  if ((own.op >= YK_GLOBAL_ID && own.op <= YK_GROUP_ID) || own.op == YK_BETWEEN ||
      (own.op >= YK_COUNTER && own.op <= YK_LOAD))
    *traits |= YK_VARIES;
  if (own.op == YK_LOCAL_ID || own.op == YK_GROUP_ID || own.op == YK_LOCAL_SIZE ||
      own.op == YK_GROUP_COUNT)
    self->uses_groups[own.number] = true;
  if (own.op == YK_SCALAR && is_below(own.number, YOKE_MAX_VALUE_BYTES))
    self->scalars.items[self->scalars.count++] =
        (yk_scalar){own.parameter, (uint32_t)own.number, own.width / 8u};
}

static bool read_expressions(yk_footprint *self, const json_t *all, uint8_t *depths) {
  for (size_t i = 0; i < json_array_size(all); i++) {
    const json_t *given = json_array_get(all, i);
    yk_expression own = {number_at(given, 4), .op = (uint8_t)number_at(given, 0),
                         .width = (uint8_t)number_at(given, 1),
                         .parameter = (uint8_t)number_at(given, 2), .flag = number_at(given, 3)};
    if (own.op >= YK_OPERATOR_COUNT || !own.width || own.width > 64 ||
        !has_valid_number(self, own, json_array_size(all)))
      return false;
    for (size_t j = 0; j < yk_operand_count(own.op); j++) {
      if (!is_below(number_at(given, 5 + j), i))
        return false;
      own.operands[j] = (yk_expression_id)number_at(given, 5 + j);
      self->traits[i] |= self->traits[own.operands[j]];
      depths[i] = YK_MAX(depths[i], depths[own.operands[j]]);
    }
    if (depths[i]++ == YK_DEEPEST_EXPRESSION)
      return false;
    note_dependencies(self, own, &self->traits[i]);
    self->expressions.items[self->expressions.count++] = own;
  }
  return true;
}

static bool reduces_like(const yk_kernel_access *access, const yk_kernel_access *first) {
  uint8_t telling = access->kind == YK_ACCESS_WRITE ? YK_ACCESS_IS_CONSTANT
                    : access->kind == YK_ACCESS_MINIMUM || access->kind == YK_ACCESS_MAXIMUM
                        ? YK_ACCESS_IS_SIGNED
                        : 0;
  return (access->kind > YK_ACCESS_ATOMIC || access->flags & YK_ACCESS_IS_CONSTANT) &&
         access->kind == first->kind && access->size == first->size &&
         access->stored == first->stored && !((access->flags ^ first->flags) & telling);
}

static bool read_accesses(yk_footprint *self, const json_t *all, size_t parameter) {
  yk_parameter_use *use = &self->parameters[parameter];
  use->first = use->end = self->accesses.items + self->accesses.count;
  for (size_t i = 0; i < json_array_size(all); i++) {
    const json_t *given = json_array_get(all, i);
    if (number_at(given, 0) != (int64_t)parameter)
      continue;
    for (size_t j = 3; j <= 5; j++)
      if (!is_below(number_at(given, j), self->expressions.count))
        return false;
    yk_kernel_access *own = &self->accesses.items[self->accesses.count++];
    *own = (yk_kernel_access){(uint32_t)number_at(given, 3),
                              (uint32_t)number_at(given, 4),
                              (uint32_t)number_at(given, 5),
                              (uint32_t)number_at(given, 6),
                              (uint8_t)parameter,
                              (uint8_t)number_at(given, 1),
                              (uint8_t)number_at(given, 2),
                              number_at(given, 7)};
    if (own->kind >= YK_ACCESS_KIND_COUNT || !yk_footprint_note(self, own->note))
      return false;
    use->is_reducible = (use->is_reducible || own == use->first) && reduces_like(own, use->first);
    use->is_indirect |= self->traits[own->offset] & YK_HAS_DATA;
    use->write = use->write || own->kind == YK_ACCESS_READ ? use->write : own;
    self->atomic = self->atomic || own->kind != YK_ACCESS_ATOMIC ? self->atomic : own;
    use->end++;
  }
  return true;
}

static bool read_all(yk_footprint *self, const json_t *kernel, uint8_t *depths) {
  if (!read_expressions(self, json_object_get(kernel, "expressions"), depths))
    return false;
  for (size_t i = 0; i < self->parameter_count; i++) {
    const json_t *given = json_array_get(json_object_get(kernel, "parameters"), i);
    self->parameters[i] =
        (yk_parameter_use){json_string_value(json_object_get(given, "name")),
                           json_string_value(json_object_get(given, "escape")),
                           .is_buffer = json_is_true(json_object_get(given, "buffer")),
                           .is_compared = json_is_true(json_object_get(given, "compared"))};
    if (!self->parameters[i].name || !read_accesses(self, json_object_get(kernel, "accesses"), i))
      return false;
  }
  return self->accesses.count == json_array_size(json_object_get(kernel, "accesses"));
}

static yk_footprint *failed(const char *why) {
  yk_footprint *self = calloc(1, sizeof *self);
  if (self)
    self->failure = why;
  return self;
}

yk_footprint *yk_footprint_read(const json_t *result, const char *name) {
  const json_t *kernel = json_object_get(json_object_get(result, "kernels"), name);
  const char *failure = json_string_value(json_object_get(kernel ? kernel : result, "failure"));
  if (failure || !kernel)
    return failed(failure ? failure : "the analyser did not find the kernel");
  size_t count = json_array_size(json_object_get(kernel, "expressions"));
  yk_footprint *self = failed(NULL);
  YK_SCOPED_FREE uint8_t *depths = yk_allocate(count, 1);
  if (!self)
    return NULL;
  self->private_bytes = (uint32_t)json_integer_value(json_object_get(kernel, "private"));
  self->notes = json_object_get(kernel, "notes");
  self->parameter_count = json_array_size(json_object_get(kernel, "parameters"));
  bool has_memory =
      depths && (self->traits = yk_allocate(count, 1)) &&
      (self->parameters = yk_allocate(self->parameter_count, sizeof *self->parameters)) &&
      YK_RESERVE(self->expressions, count + 1) && YK_RESERVE(self->scalars, count + 1) &&
      YK_RESERVE(self->accesses, json_array_size(json_object_get(kernel, "accesses")) + 1);
  if (has_memory && self->parameter_count <= YOKE_MAX_ARGS && read_all(self, kernel, depths))
    return self;
  yk_footprint_destroy(self);
  return has_memory ? failed("the analyser's result is damaged") : NULL;
}
