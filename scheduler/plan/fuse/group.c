#include "scheduler/plan/fuse/group.h"

#include "base/tuning.h"

enum {
  ALL_WORDS = 128,     // Every device takes parameters of 1,024 bytes,
  MEMBERS_WORDS = 104, // of which some are kept for variables.
  MOST_CONSTANTS = 8,  // Every device takes this many.
  MOST_UNITS = 16,
  // A CPU's driver may keep every member's variables for a whole work-group on a thread's stack.
  MOST_STACK_BYTES = 1 << 20
};

void yk_fusable_clear(yk_fusable *self) {
  yk_fused_form *form = &self->form;
  form->member_count = form->arg_count = form->pointer_count = 0;
  self->fixed_size = self->words = self->constants = self->shared_count = self->local_bytes =
      self->private_bytes = 0;
}

static yk_key key_after(yk_key before, const yk_joiner *joiner) {
  const size_t *local = joiner->geometry.local;
  uint64_t words[] = {before.low, before.high, joiner->key.low, joiner->key.high,
                      local[0],   local[1],    local[2]};
  return yk_key_of(words, sizeof words);
}

yk_key yk_fusable_first_key(const yk_joiner *joiner) {
  return key_after((yk_key){0}, joiner);
}

static const yk_arg *args_of(const yk_joiner *joiner) {
  return yk_node_args(joiner->launch.graph, joiner->launch.node);
}

static size_t find_shared(const yk_shared *all, size_t count, const void *data) {
  size_t index = 0;
  while (index < count && all[index].data != data)
    index++;
  return index;
}

size_t yk_fusable_common_bytes(const yk_fusable *self, const yk_joiner *joiner) {
  size_t bytes = 0;
  for (size_t i = 0; i < joiner->member->parameter_count; i++)
    if (find_shared(self->shared, self->shared_count, joiner->uses[i].data) < self->shared_count)
      bytes += yk_region_bytes(args_of(joiner)[i].region);
  return bytes;
}

// ---- Whether a launch can join

static bool suits_geometry(const yk_fusable *self, const yk_joiner *joiner) {
  const yk_geometry *all = &self->geometry, *own = &joiner->geometry;
  for (size_t i = 0; i < 3; i++)
    if (own->global[i] % own->local[i] ||
        (self->form.member_count &&
         (own->local[i] != all->local[i] || own->offset[i] != all->offset[i] ||
          (i && own->global[i] != all->global[i]))))
      return false;
  return !self->form.member_count ||
         (own->dimensions == all->dimensions &&
          (!self->fixed_size || own->global[0] <= self->fixed_size) &&
          (!joiner->member->needs_its_size || own->global[0] >= all->global[0]) &&
          yk_dialects_agree(&joiner->member->dialect, self->dialect));
}

static uint8_t kind_of(const yk_formal *formal) {
  return formal->kind == YOKE_ARG_VALUE                 ? YK_FUSED_VALUE
         : formal->kind == YOKE_ARG_LOCAL               ? YK_FUSED_LOCAL
         : formal->qualifiers & YOKE_QUALIFIER_CONSTANT ? YK_FUSED_CONSTANT
                                                        : YK_FUSED_GLOBAL;
}

// It writes beyond the group's counts.
static bool add_args(yk_fusable *self, const yk_joiner *joiner, yk_joining *out) {
  const yk_function *function = joiner->launch.command->launch.function;
  const yk_binding *binding = yk_first_binding(joiner->launch.command);
  for (size_t i = 0; i < function->formal_count; i++) {
    yk_fused_arg *arg = &self->form.args[self->form.arg_count + i];
    *arg = (yk_fused_arg){kind_of(&function->formals[i]), .writes = joiner->uses[i].writes};
    size_t words = arg->kind == YK_FUSED_VALUE ? yk_padded((size_t)binding->number) / 8
                                               : arg->kind != YK_FUSED_LOCAL;
    if ((out->words += words) + out->pointer_count >= MEMBERS_WORDS)
      return false;
    size_t index = arg->kind == YK_FUSED_LOCAL ? out->pointer_count : 0;
    while (arg->kind != YK_FUSED_VALUE && index < out->pointer_count &&
           (self->pointers[index].binding.storage != binding->storage ||
            self->pointers[index].kind != arg->kind))
      index++;
    arg->number = (uint8_t)(arg->kind == YK_FUSED_VALUE ? words : index);
    if (arg->kind != YK_FUSED_VALUE && index == out->pointer_count) {
      int64_t bytes = arg->kind == YK_FUSED_LOCAL ? binding->number : 0;
      self->pointers[index].binding = (yk_binding){binding->storage, bytes};
      self->pointers[out->pointer_count++].kind = arg->kind;
      out->constants += arg->kind == YK_FUSED_CONSTANT;
      out->local_bytes += bytes ? (uint64_t)bytes + sizeof(cl_long16) : 0;
    }
    binding = yk_binding_next(binding, arg->kind == YK_FUSED_VALUE);
  }
  return true;
}

static yoke_region hull_of(yoke_region a, yoke_region b) {
  return !a.rows ? yk_range(b.offset, yk_region_end(b))
                 : yk_range(YK_MIN(a.offset, b.offset), YK_MAX(yk_region_end(a), yk_region_end(b)));
}

static bool meets(yoke_region range, yoke_region other) {
  return range.rows && range.offset < yk_region_end(other) && other.offset < yk_region_end(range);
}

static size_t group_count(const yk_geometry *geometry) {
  return geometry->global[0] / geometry->local[0] * (geometry->global[1] / geometry->local[1]) *
         (geometry->global[2] / geometry->local[2]);
}

// `usage` is NULL unless the argument could be a variable.
static void note_element(yk_shared *own, const yk_usage *usage, yk_binding binding,
                         size_t alignment) {
  if (usage && !own->touched.rows) {
    own->element = usage->element;
    own->first = usage->first;
    own->end = usage->end;
    own->is_overwritten = usage->overwrites;
    own->binding = binding;
    own->alignment = alignment;
  } else if (!usage || usage->element != own->element || usage->first != own->first ||
             usage->end != own->end || binding.storage != own->binding.storage ||
             binding.number != own->binding.number) {
    own->element = 0;
  } else if (own->users == 1) { // Another parameter of the first member may read it.
    own->is_overwritten &= usage->overwrites;
  }
}

static void note_arg(const yk_fusable *self, const yk_joiner *joiner, size_t index,
                     yk_binding binding, yk_shared *own) {
  const yk_arg *arg = &args_of(joiner)[index];
  const yk_formal *formal = &joiner->launch.command->launch.function->formals[index];
  const yk_usage *usage =
      joiner->usages && arg->layout != YOKE_LAYOUT_PACKED ? &joiner->usages[index] : NULL;
  size_t base = arg->region.offset - yk_arg_window(joiner->launch.graph, arg).lead;
  own->users += !own->users || own->last_user != self->form.member_count;
  own->last_user = self->form.member_count;
  own->is_constant |= kind_of(formal) == YK_FUSED_CONSTANT;
  own->has_several_groups |= group_count(&joiner->geometry) > 1;
  static const yk_pattern unknown = {.is_unknown = true};
  yk_pattern_add(&own->items, usage ? &usage->items : &unknown, base);
  yk_pattern_add(&own->groups, usage ? &usage->groups : &unknown, base);
  bool is_element = usage && joiner->member->parameters[index].element.bytes.count &&
                    !own->is_constant && arg->region.rows == 1 &&
                    (arg->mode != YOKE_READ || !joiner->uses[index].writes);
  note_element(own, is_element ? usage : NULL, binding, formal->alignment);
}

static void add_buffers(yk_fusable *self, const yk_joiner *joiner, yk_joining *out) {
  const yk_node *node = joiner->launch.node;
  const yk_arg *args = args_of(joiner);
  const yk_binding *binding = yk_first_binding(joiner->launch.command);
  for (size_t i = 0; i < node->arg_count; i++) {
    size_t parameter = yk_arg_parameter(args, i);
    yk_binding own_binding = args[i].owner ? (yk_binding){0} : *binding;
    if (!args[i].owner) {
      self->shared_of[self->form.arg_count + i] = 0;
      binding = yk_binding_next(binding, args[i].kind == YOKE_ARG_VALUE);
    }
    if (!yk_arg_touches(node, &args[i]))
      continue;
    const void *data = joiner->uses[parameter].data;
    size_t at = find_shared(out->shared, out->count, data),
           place = find_shared(self->shared, self->shared_count, data);
    static const yk_shared unused;
    const yk_shared *before = place < self->shared_count ? &self->shared[place] : &unused;
    if (at == out->count) {
      memcpy(&out->shared[out->count++], before, yk_hidden_size(sizeof *before));
      out->shared[at].data = data;
      out->places[at] = (uint8_t)(before->users ? place : self->shared_count + out->new_count++);
      out->conflicts[at] = out->writes[at] = false;
    }
    yk_shared *own = &out->shared[at];
    bool writes = joiner->uses[parameter].writes;
    out->writes[at] |= writes;
    out->conflicts[at] |= meets(writes ? before->touched : before->written, args[i].region);
    self->shared_of[self->form.arg_count + parameter] = (uint8_t)(out->places[at] + 1);
    if (args[i].owner)
      own->element = 0;
    else
      note_arg(self, joiner, i, own_binding, own);
    own->touched = hull_of(own->touched, args[i].region);
    own->written = writes ? hull_of(own->written, args[i].region) : own->written;
  }
}

// A device may keep constant memory in a cache that stores do not reach.
static bool find_order(const yk_joining *own, const yk_geometry *geometry,
                       bool *out_needs_barrier) {
  bool is_one_item = geometry->local[0] * geometry->local[1] * geometry->local[2] == 1;
  for (const yk_shared *each = own->shared; each < own->shared + own->count; each++) {
    if (!own->conflicts[each - own->shared])
      continue;
    if (each->is_constant)
      return false;
    if (yk_pattern_is_disjoint(&each->items))
      continue;
    if (each->has_several_groups && !yk_pattern_is_disjoint(&each->groups))
      return false;
    *out_needs_barrier = !is_one_item;
  }
  return true;
}

bool yk_fusable_add(yk_fusable *self, const yk_joiner *joiner, const yk_device *device) {
  yk_fused_form *form = &self->form;
  const yk_function *function = joiner->launch.command->launch.function;
  size_t index = form->member_count;
  yk_joining *own = &self->joining;
  own->words = self->words + 1;
  own->constants = self->constants;
  own->pointer_count = form->pointer_count;
  own->local_bytes = self->local_bytes + function->local_memory_bytes;
  own->count = own->new_count = 0;
  const size_t *local = joiner->geometry.local;
  uint64_t private_bytes =
      self->private_bytes + joiner->private_bytes * local[0] * local[1] * local[2];
  if (index && device->capabilities & YOKE_DEVICE_CPU && private_bytes > MOST_STACK_BYTES)
    return false;
  if (index == YK_MOST_MEMBERS || form->arg_count + function->formal_count > YK_MOST_FUSED_ARGS ||
      !suits_geometry(self, joiner) || !add_args(self, joiner, own) ||
      own->constants > MOST_CONSTANTS || own->local_bytes > device->local_memory_bytes)
    return false;
  bool needs_barrier = false;
  add_buffers(self, joiner, own);
  if (!find_order(own, &joiner->geometry, &needs_barrier))
    return false;
  for (size_t i = 0; joiner->is_regridded && i < own->count;
       i++) // Two arguments may share a buffer.
    if (own->writes[i] && !yk_pattern_is_disjoint(&own->shared[i].items))
      return false;
  for (size_t i = 0; i < own->count; i++)
    memcpy(&self->shared[own->places[i]], &own->shared[i], yk_hidden_size(sizeof *own->shared));
  self->shared_count += own->new_count;
  self->words = own->words;
  self->constants = own->constants;
  self->local_bytes = own->local_bytes;
  self->private_bytes = private_bytes;
  size_t size = joiner->geometry.global[0];
  if (!index || size > self->geometry.global[0])
    self->geometry = joiner->geometry;
  self->fixed_size = joiner->member->needs_its_size ? size : self->fixed_size;
  const yk_dialect *dialect = &joiner->member->dialect;
  if (!index || !self->dialect->key.high ||
      (dialect->key.high && dialect->version > self->dialect->version))
    self->dialect = dialect;
  self->members[index] = joiner->member;
  self->sizes[index] = size;
  self->keys[index] = key_after(index ? self->keys[index - 1] : (yk_key){0}, joiner);
  form->steps[form->member_count++] =
      (yk_fused_step){.follows_barrier = needs_barrier, .is_regridded = joiner->is_regridded};
  form->arg_count += (uint8_t)function->formal_count;
  form->pointer_count = (uint8_t)own->pointer_count;
  return true;
}

// ---- The fused launch

// One more than its index, or 0 if the buffer stays in memory.
static uint8_t add_variable(yk_fusable *self, size_t index) {
  const yk_shared *own = &self->shared[index];
  yk_fused_form *form = &self->form;
  size_t unit = YK_MIN(YK_MIN(own->element & -own->element, own->alignment), sizeof(cl_uint4));
  if (!unit || own->users < 2 || own->element / unit > MOST_UNITS ||
      self->words + form->pointer_count +
              YK_WORDS_PER_VARIABLE * ((size_t)form->variable_count + 1) >
          ALL_WORDS)
    return 0;
  self->variables[form->variable_count] = (uint8_t)index;
  form->variables[form->variable_count] = (yk_fused_variable){
      (uint8_t)unit, (uint8_t)(own->element / unit), !own->is_overwritten, own->written.rows};
  return ++form->variable_count;
}

// Turns would share local memory. Only a short kernel that loads a few variables gains.
static bool may_be_coarse(const yk_fusable *self) {
  const yk_fused_form *form = &self->form;
  size_t text = 0, loaded = 0;
  for (size_t i = 0; i < form->member_count; i++) {
    const yk_member *own = self->members[i];
    if (own->needs_its_size || own->resists_coarsening || own->variables.bytes.count ||
        form->steps[i].follows_barrier)
      return false;
    text += own->body.bytes.count;
  }
  for (size_t i = 0; i < form->arg_count; i++)
    if (form->args[i].kind == YK_FUSED_LOCAL)
      return false;
  for (size_t i = 0; i < form->variable_count; i++)
    if (form->variables[i].is_loaded)
      loaded += (size_t)form->variables[i].unit * form->variables[i].units;
  return loaded && loaded <= YK_MOST_COARSE_BYTES && text <= YK_MOST_COARSE_TEXT &&
         self->geometry.global[0] % (YK_COARSENING * self->geometry.local[0]) == 0;
}

void yk_fusable_settle(yk_fusable *self, size_t least_coarse_items) {
  yk_fused_form *form = &self->form;
  uint8_t variables[YK_MOST_FUSED_ARGS + 1];
  variables[0] = form->variable_count = 0;
  for (size_t i = 0; i < self->shared_count; i++)
    variables[i + 1] = add_variable(self, i);
  for (size_t i = 0; i < form->arg_count; i++)
    form->args[i].variable = variables[self->shared_of[i]];
  for (size_t i = 0; i < form->member_count; i++)
    form->steps[i].is_shorter = self->sizes[i] < self->geometry.global[0];
  for (size_t i = 0; i < 3; i++)
    form->local[i] = (uint32_t)self->geometry.local[i];
  size_t first = self->geometry.offset[0], end = first + self->geometry.global[0];
  form->is_whole = true;
  for (const uint8_t *i = self->variables; i < self->variables + form->variable_count; i++)
    form->is_whole &= self->shared[*i].first <= first && self->shared[*i].end >= end;
  const size_t *global = self->geometry.global;
  form->is_coarse = global[0] * global[1] * global[2] >= least_coarse_items && may_be_coarse(self);
}

yk_geometry yk_fusable_geometry(const yk_fusable *self) {
  yk_geometry geometry = self->geometry;
  geometry.global[0] /= self->form.is_coarse ? YK_COARSENING : 1;
  return geometry;
}

yk_key yk_fusable_key(const yk_fusable *self) {
  const yk_fused_form *form = &self->form;
  yk_key parts[] = {self->keys[form->member_count - 1],
                    yk_key_of(form->steps, form->member_count * sizeof *form->steps),
                    yk_key_of(form->args, form->arg_count * sizeof *form->args),
                    yk_key_of(form->variables, form->variable_count * sizeof *form->variables),
                    {.low = form->is_whole, .high = form->is_coarse}};
  return yk_key_of(parts, sizeof parts);
}

bool yk_fusable_bind(const yk_fusable *self, const yk_command *first, yk_batch *batch) {
  const yk_fused_form *form = &self->form;
  int64_t words[ALL_WORDS], *next = words;
  const yk_fused_arg *arg = form->args;
  const yk_command *command = first;
  for (size_t i = 0; i < form->member_count; i++, command = yk_command_next(command)) {
    *next++ = (int64_t)self->sizes[i];
    const yk_binding *binding = yk_first_binding(command);
    for (const yk_fused_arg *end = arg + self->members[i]->parameter_count; arg < end; arg++) {
      if (arg->kind == YK_FUSED_VALUE) {
        next[arg->number - 1] = 0;
        next = (int64_t *)memcpy(next, binding + 1, (size_t)binding->number) + arg->number;
      } else if (arg->kind != YK_FUSED_LOCAL) {
        *next++ = binding->number;
      }
      binding = yk_binding_next(binding, arg->kind == YK_FUSED_VALUE);
    }
  }
  for (size_t i = 0; i < form->variable_count; i++) {
    const yk_shared *own = &self->shared[self->variables[i]];
    *next++ = (int64_t)own->first;
    *next++ = (int64_t)own->end;
  }
  size_t bytes = (size_t)(next - words) * sizeof *words;
  for (size_t i = 0; i < form->pointer_count; i++)
    if (!YK_APPEND(*batch, &self->pointers[i].binding, sizeof(yk_binding)))
      return false;
  return YK_APPEND(*batch, &((yk_binding){NULL, (int64_t)bytes}), sizeof(yk_binding)) &&
         YK_APPEND(*batch, words, bytes);
}
