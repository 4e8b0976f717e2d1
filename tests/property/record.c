#include "tests/property/record.h"

#include "tests/property/model_split.h"

#define ADD(self, what, ...)                                                                       \
  ((self).stream ? yoke_stream_##what((self).stream, __VA_ARGS__)                                  \
                 : yoke_graph_##what((self).graph, __VA_ARGS__, NULL))

static yoke_status mix_on_host(void *user, void *const *args) {
  (void)user;
  mix_in_order(args[0], args[1], *(const mix_shape *)args[2], *(const unsigned *)args[3]);
  return YOKE_OK;
}

static yoke_arg arg_of(recorder self, operand own, yoke_mode mode) {
  yoke_arg arg = yoke_part(self.buffers[own.buffer], own.region, mode);
  arg.layout = own.layout;
  return arg;
}

static yoke_range range_of(const step *own) {
  size_t groups = (own->out.region.rows * own->out.region.row_bytes + MIX_GROUP - 1) / MIX_GROUP;
  if (own->kind == STEP_SERIAL)
    return (yoke_range){.global = {1}};
  if (own->kind == STEP_LOCAL)
    return (yoke_range){.global = {groups * MIX_GROUP}, .local = {MIX_GROUP}};
  return (yoke_range){.global = {4, 2 * groups, 2}, .local = {4, 2, 2}, .offset = {1, 2, 3}};
}

static yoke_slices slices_of(sliced_rule rule, mix_view view) {
  if (rule.pitch) // The origin is then a column.
    rule.origin -= (int)view.start / rule.pitch * rule.pitch;
  return (yoke_slices){.bytes = (size_t)rule.bytes,
                       .indices = rule.indices ? (size_t)rule.indices : YOKE_EACH_GROUP,
                       .origin = rule.origin,
                       .step = rule.step == rule.bytes ? 0 : (size_t)rule.step,
                       .halo = (size_t)rule.halo,
                       .pitch = (size_t)rule.pitch};
}

static yoke_reduction reduction_of(recorder self, const sliced_shape *shape) {
  static const unsigned one = 1;
  static const yoke_type types[2][2] = {{YOKE_TYPE_UINT32, YOKE_TYPE_INT32},
                                        {YOKE_TYPE_UINT64, YOKE_TYPE_INT64}};
  if (shape->use == SLICED_PRODUCT)
    return (yoke_reduction){.combine = YOKE_COMBINE_KERNEL,
                            .kernel = self.kernels->mixers[SCENARIO_MULTIPLY],
                            .identity = &one,
                            .element_size = sizeof one};
  return (yoke_reduction){.combine = shape->use == SLICED_MINIMUM   ? YOKE_COMBINE_MINIMUM
                                     : shape->use == SLICED_MAXIMUM ? YOKE_COMBINE_MAXIMUM
                                                                    : YOKE_COMBINE_SUM,
                          .type = types[shape->is_wide][shape->is_signed]};
}

static void record_split(recorder self, const step *own) {
  sliced_shape shape = split_shape(own);
  yoke_slices out = slices_of(shape.out, shape.views.out), in = slices_of(shape.in, shape.views.in);
  yoke_reduction reduction = reduction_of(self, &shape);
  bool reduces = shape.use != SLICED_READ;
  yoke_arg args[] = {arg_of(self, own->out, step_mode(own)), arg_of(self, own->in, YOKE_READ),
                     yoke_value(&shape, sizeof shape), yoke_value(&own->salt, sizeof own->salt),
                     arg_of(self, own->words, reduces ? YOKE_READ_WRITE : YOKE_READ)};
  args[0].slices = &out;
  args[1].slices = &in;
  args[4].reduction = reduces ? &reduction : NULL;
  yoke_launch launch = {.kernel = self.kernels->mixers[STEP_SPLIT],
                        .range = own->range,
                        .args = args,
                        .arg_count = 5,
                        .split = (yoke_split)(YOKE_SPLIT_X + shape.dimension)};
  ADD(self, launch, &launch);
}

void record_step(recorder self, const step *own) {
  mix_shape shape = step_shape(own);
  unsigned char pattern[MODEL_PATTERN_BYTES];
  step_pattern(own, pattern);
  yoke_arg args[] = {arg_of(self, own->out, step_mode(own)), arg_of(self, own->in, YOKE_READ),
                     yoke_value(&shape, sizeof shape), yoke_value(&own->salt, sizeof own->salt),
                     yoke_local(MIX_GROUP * sizeof(unsigned))};
  if (own->kind == STEP_SPLIT)
    record_split(self, own);
  else if (own->kind == STEP_COPY)
    ADD(self, copy, args[0].buffer, args[0].region, args[1].buffer, args[1].region);
  else if (own->kind == STEP_FILL)
    ADD(self, fill, args[0].buffer, args[0].region, pattern, own->pattern_size);
  else if (own->kind == STEP_HOST)
    ADD(self, host, mix_on_host, NULL, args, 4);
  else
    ADD(self, launch,
        &(yoke_launch){.kernel = self.kernels->mixers[own->kind],
                       .range = range_of(own),
                       .args = args,
                       .arg_count = own->kind == STEP_LOCAL ? 5 : 4});
}

void record_input(recorder self, yoke_node node, const step *own) {
  sliced_shape shape = split_shape(own);
  yoke_slices slices = slices_of(shape.in, shape.views.in);
  yoke_arg in = arg_of(self, own->in, YOKE_READ);
  in.slices = own->kind == STEP_SPLIT ? &slices : NULL;
  yoke_node_set_arg(self.graph, node, 1, in);
  if (own->kind == STEP_SPLIT)
    yoke_node_set_arg(self.graph, node, 2, yoke_value(&shape, sizeof shape));
  else if (own->kind != STEP_COPY)
    yoke_node_set_arg(self.graph, node, 2, yoke_value(&shape.views, sizeof shape.views));
}
