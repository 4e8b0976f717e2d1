#include "scheduler/engine/fusion/candidate.h"

// Work-groups may wait for each other through atomics, in a way that counts on their order.
static bool has_plain_form(const yk_instance *instance) {
  const yk_function *function = instance->function;
  for (const yk_formal *own = function->formals; own < function->formals + function->formal_count;
       own++)
    if (own->image_type || own->qualifiers & YOKE_QUALIFIER_SAMPLER)
      return false;
  return !instance->footprint->atomic && !instance->variant->block[0] && !function->prints &&
         function->formal_count <= YK_MOST_FUSED_ARGS;
}

static yk_known_member *find_member(yk_library *library, yk_kernel *kernel) {
  yk_instance *instance = &kernel->instances[library->device];
  if (!instance->member && !instance->is_never_fused && yk_kernel_request_analysis(kernel)) {
    instance->is_never_fused = !kernel->representatives || !has_plain_form(instance);
    instance->member = instance->is_never_fused ? NULL : yk_library_member(library, kernel);
  }
  return instance->member;
}

// The bound of the member's grid-stride loop, or 0 if the loop's integers might overflow.
static size_t count_turns(const yk_joiner *joiner) {
  const yk_arg *args = yk_node_args(joiner->launch.graph, joiner->launch.node);
  const yk_binding *binding = yk_first_binding(joiner->launch.command);
  for (size_t i = 0; i + 1 < joiner->member->limit; i++)
    binding = yk_binding_next(binding, args[i].kind == YOKE_ARG_VALUE);
  uint64_t turns = 0;
  memcpy(&turns, binding + 1, YK_MIN((size_t)binding->number, sizeof turns));
  return turns < INT32_MAX / 4 && joiner->geometry.global[0] < INT32_MAX / 4 ? turns : 0;
}

// Such loops would pass no data in registers, and a CPU's driver makes them miss its caches.
static bool regrid(yk_joiner *joiner, yk_usages *known, const yk_footprint *footprint) {
  yk_geometry geometry = joiner->geometry;
  size_t local = geometry.local[0], turns = joiner->member->limit ? count_turns(joiner) : 0;
  if (!turns || geometry.dimensions > 1 || geometry.offset[0] || geometry.global[0] % local)
    return false;
  geometry.global[0] = (turns + local - 1) / local * local;
  joiner->usages = yk_usages_find(known, footprint, &joiner->launch, &geometry);
  for (size_t i = 0; joiner->usages && i < footprint->parameter_count; i++)
    if (joiner->uses[i].writes && !yk_pattern_is_disjoint(&joiner->usages[i].items))
      return false;
  joiner->geometry = joiner->usages ? geometry : joiner->geometry;
  return joiner->usages;
}

static bool describe_launch(yk_library *library, yk_joiner *joiner) {
  const yk_node *node = joiner->launch.node;
  const yk_instance *instance = &node->kernel->instances[library->device];
  yk_known_member *known = find_member(library, node->kernel);
  if (!known || !(joiner->member = known->member))
    return false;
  const yk_geometry *geometry = &joiner->launch.command->launch.geometry;
  joiner->key = instance->key;
  joiner->private_bytes = instance->footprint->private_bytes;
  joiner->geometry = *geometry;
  const yk_arg *args = yk_node_args(joiner->launch.graph, node);
  for (size_t i = 0; i < instance->function->formal_count; i++) {
    const yk_parameter_use *use = &instance->footprint->parameters[i];
    joiner->uses[i].writes = use->write || (use->escape && args[i].mode != YOKE_READ);
  }
  if (memcmp(geometry->global, geometry->local, sizeof geometry->local) == 0)
    joiner->usages = NULL;
  else if (!(joiner->is_regridded = regrid(joiner, &known->usages, instance->footprint)))
    joiner->usages = yk_usages_find(&known->usages, instance->footprint, &joiner->launch, geometry);
  return true;
}

// One that starts a group takes the last one's geometry, which in a loop is often the next one's.
static bool describe_builtin(yk_library *library, const yk_fusable *group, yk_joiner *joiner) {
  const yk_node *node = joiner->launch.node;
  size_t element = yk_builtin_element(&joiner->launch, &group->geometry);
  if (!element ||
      !(joiner->member = yk_library_builtin(library, node->kind, element, &joiner->key)))
    return false;
  joiner->geometry = group->geometry;
  joiner->usages = joiner->own_usages;
  for (size_t i = 0; i < YK_COUNT(joiner->own_usages); i++) {
    joiner->own_usages[i] = yk_builtin_usage(&joiner->launch, &group->geometry, element);
    joiner->own_usages[i].overwrites = joiner->uses[i].writes = i == 0;
  }
  return true;
}

// The length of a launch that the application times must be true.
bool yk_candidate_find(yk_library *library, const yk_operation *operation,
                       const yk_command *command, const yk_fusable *group, yk_joiner *out_joiner) {
  const yk_job *job = operation->job;
  const yk_node *node = yk_operation_node(operation);
  out_joiner->launch = (yk_sent_launch){job->graph, node, command};
  out_joiner->is_regridded = false;
  out_joiner->private_bytes = 0;
  if (job->is_timed || job->is_internal || node->is_piece ||
      !(node->kind == YK_NODE_LAUNCH ? describe_launch(library, out_joiner)
                                     : describe_builtin(library, group, out_joiner)))
    return false;
  const yk_arg *args = yk_node_args(job->graph, node);
  for (size_t i = 0; i < out_joiner->member->parameter_count; i++)
    out_joiner->uses[i].data =
        args[i].kind == YOKE_ARG_BUFFER ? job->uses[args[i].slot].data : NULL;
  return true;
}
