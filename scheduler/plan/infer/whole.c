#include "scheduler/plan/infer/whole.h"

#include "base/tuning.h"
#include "scheduler/plan/infer/partition.h"

#include <math.h>

typedef enum question {
  PARTS,
  PARTITION
} question;

// An argument or a part, wherever in its buffer the argument lies.
typedef struct change {
  uint16_t index; // Of its parameter.
  uint8_t mode;
  bool is_part;
  yoke_region region; // From the argument's first byte.
} change;

typedef struct memo {
  yk_key key;
  bool can_cut, is_checked;
  size_t count;
  change changes[]; // Or a remark.
} memo;

enum {
  KEY_WORDS = 128,
  WAYS = 8
};

typedef struct hasher {
  yk_key key;
  size_t count;
  uint64_t words[KEY_WORDS];
} hasher;

static uint64_t *take_words(hasher *self, size_t count) {
  if (self->count + count > KEY_WORDS) {
    self->key = yk_key_add(self->key, self->words, self->count * sizeof *self->words);
    self->count = 0;
  }
  return self->words + (self->count += count) - count;
}

static void add_buffer(hasher *self, const yk_launch *launch, size_t index, question asked) {
  const yk_arg *arg = &launch->args[index];
  uint64_t *words = take_words(self, 5);
  words[0] = arg->mode | arg->layout << 4 | (unsigned)yk_launch_is_temporary(launch, index) << 8;
  words[1] = yk_plain_window(arg).lead;
  words[2] = arg->region.row_bytes;
  words[3] = arg->region.rows;
  words[4] = arg->region.pitch;
  if (arg->image_type) {
    const yoke_image *image = &launch->inferrer->origins[arg->slot].image;
    memcpy(take_words(self, 3), (uint64_t[]){image->width, image->height, image->depth},
           3 * sizeof *words);
  }
  for (size_t i = 0; asked == PARTITION && i < index; i++)
    if (launch->args[i].kind == YOKE_ARG_BUFFER && launch->args[i].slot == arg->slot)
      memcpy(take_words(self, 2),
             (uint64_t[]){i, arg->region.offset - launch->args[i].region.offset},
             2 * sizeof *words);
}

static yk_key key_of(const yk_launch *launch, question asked) {
  const yoke_range *range = &launch->node->range;
  hasher self;
  self.key = (yk_key){0};
  self.count = 0;
  *take_words(&self, 1) = asked | range->dimensions << 8 | (uint64_t)launch->node->split << 16;
  memcpy(take_words(&self, 3), range->global, sizeof range->global);
  memcpy(take_words(&self, 3), range->local, sizeof range->local);
  memcpy(take_words(&self, 3), range->offset, sizeof range->offset);
  for (size_t i = 0; i < launch->node->arg_count; i++)
    if (launch->args[i].kind == YOKE_ARG_BUFFER)
      add_buffer(&self, launch, i, asked);
  YK_EACH_FORM (devices, launch)
    YK_EACH (scalar, yk_launch_footprint(launch, devices)->scalars) {
      const yk_arg *arg = &launch->args[scalar->parameter];
      const char *value = arg->kind == YOKE_ARG_VALUE && scalar->offset + scalar->size <= arg->size
                              ? yk_launch_value(launch, scalar->parameter)
                              : NULL;
      uint64_t *words = take_words(&self, 2);
      words[0] = value != NULL;
      words[1] = 0;
      if (value)
        memcpy(&words[1], value + scalar->offset, scalar->size);
    }
  size_t size = self.count * sizeof *self.words;
  return self.key.low ? yk_key_add(self.key, self.words, size) : yk_key_of(self.words, size);
}

// A key has a set of neighbouring places, in which the latest comes first.
static void **set_of(yk_kernel *kernel, yk_key key) {
  return &kernel->memos.items[key.low % (YK_COUNT(kernel->memos.items) / WAYS) * WAYS];
}

// On success the kernel is locked.
static const memo *recall(yk_kernel *kernel, yk_key key) {
  yk_lock(&kernel->monitor);
  void **set = set_of(kernel, key);
  for (size_t i = 0; i < WAYS && set[i]; i++) {
    const memo *found = set[i];
    if (found->key.low == key.low && found->key.high == key.high) {
      kernel->memos.hits++;
      return found;
    }
  }
  yk_unlock(&kernel->monitor);
  return NULL;
}

// It takes the memo, whose making began at `start`.
static void keep(yk_kernel *kernel, memo *own, uint64_t start) {
  yk_lock(&kernel->monitor);
  void **set = set_of(kernel, own->key), *old = set[WAYS - 1];
  memmove(set + 1, set, (WAYS - 1) * sizeof *set);
  *set = own;
  kernel->memos.misses++;
  kernel->memos.seconds = yk_seconds(uv_hrtime() - start);
  yk_unlock(&kernel->monitor);
  free(old);
}

// ---- Parts

static bool has_checks(const yk_launch *launch) {
  for (size_t i = 0;
       launch->node->kernel->analysis_time == YK_ANALYSED_IN_BUILD && i < launch->node->arg_count;
       i++) {
    const yk_arg *arg = &launch->args[i];
    if (yk_arg_touches(launch->node, arg) &&
        (arg->mode == YOKE_DISCARD ? !yk_launch_is_temporary(launch, i)
                                   : arg->mode == YOKE_READ && yk_launch_use(launch, i).write))
      return true;
  }
  return false;
}

static bool is_affordable(const yk_node *node) {
  yk_kernel *kernel = node->kernel;
  yk_lock(&kernel->monitor);
  bool is_free =
      kernel->memos.misses < YK_FREE_EVALUATIONS + kernel->memos.hits / YK_FREE_EVALUATIONS;
  double seconds = kernel->memos.seconds;
  yk_unlock(&kernel->monitor);
  size_t device = (size_t)__builtin_ctzll(kernel->representatives);
  return is_free ||
         seconds <
             YK_PLANNING_SHARE * yk_cost_of_kernel(kernel->costs, device, node->range.work).seconds;
}

// What holds for any range and values.
static bool narrow_modes(const yk_launch *launch, yk_parts *parts) {
  bool is_changed = false;
  for (size_t i = 0; i < launch->node->arg_count; i++) {
    const yk_arg *arg = &launch->args[i];
    if (arg->kind != YOKE_ARG_BUFFER || arg->mode != YOKE_READ_WRITE)
      continue;
    yk_parameter_use use = yk_launch_use(launch, i);
    if (use.write || use.escape)
      continue;
    if (!is_changed)
      yk_parts_copy(parts, launch->inferrer->graph, launch->node);
    parts->args[i].mode = YOKE_READ;
    is_changed = true;
  }
  return is_changed;
}

static void apply(const memo *own, const yk_launch *launch, yk_parts *parts) {
  if (own->count)
    yk_parts_copy(parts, launch->inferrer->graph, launch->node);
  for (const change *each = own->changes; each < own->changes + own->count; each++) {
    yoke_region region = each->region;
    region.offset += launch->args[each->index].region.offset;
    if (each->is_part)
      yk_parts_add(parts, each->index, region, each->mode);
    else
      yk_parts_move(parts, each->index, region, each->mode);
  }
}

static memo *record(const yk_launch *launch, const yk_parts *parts) {
  memo *own = calloc(1, sizeof *own + parts->count * sizeof(change));
  for (size_t i = 0; own && i < parts->count; i++) {
    size_t index = yk_arg_parameter(parts->args, i);
    yk_arg found = parts->args[i], declared = launch->args[index];
    if (found.kind != YOKE_ARG_BUFFER || (!found.owner && found.mode == declared.mode &&
                                          yk_region_equal(found.region, declared.region)))
      continue;
    found.region.offset -= declared.region.offset;
    own->changes[own->count++] = (change){(uint16_t)index, found.mode, found.owner, found.region};
  }
  return own;
}

yoke_status yk_infer_whole(const yk_launch *launch, yk_parts *out_parts,
                           yk_narrowing *out_outcome) {
  yk_kernel *kernel = launch->node->kernel;
  bool is_checked = has_checks(launch);
  *out_outcome = (yk_narrowing){0};
  if (!is_checked && !launch->inferrer->options->is_useful)
    return YOKE_OK;
  yk_key key = key_of(launch, PARTS);
  const memo *known = recall(kernel, key);
  if (known) {
    apply(known, launch, out_parts);
    out_outcome->is_changed = known->count;
    out_outcome->relies_on_values = known->count || known->is_checked;
    yk_unlock(&kernel->monitor);
    return YOKE_OK;
  }
  if (!is_checked && !is_affordable(launch->node)) {
    *out_outcome = (yk_narrowing){.is_changed = narrow_modes(launch, out_parts)};
    return YOKE_OK;
  }
  uint64_t start = uv_hrtime();
  YK_SCOPED_FREE yk_touched *all = yk_launch_evaluate_all(launch);
  YK_TRY(all ? yk_parts_check(launch, all) : YK_OUT_OF_MEMORY());
  yk_parts_copy(out_parts, launch->inferrer->graph, launch->node);
  yk_parts_narrow_all(out_parts, launch, all);
  memo *own = record(launch, out_parts);
  if (!own)
    return YK_OUT_OF_MEMORY();
  own->key = key;
  own->is_checked = is_checked;
  *out_outcome = (yk_narrowing){own->count, own->count || is_checked};
  keep(kernel, own, start);
  return YOKE_OK;
}

// ---- Partitions

static void write_remark(const yk_launch *launch, const yk_touched *all,
                         const yk_partition *partition, yk_text *text) {
  if (partition->split)
    yk_text_add(text, "can be split along dimension %d", partition->split - YOKE_SPLIT_X);
  else
    yk_text_add(text, "whole, since %s", partition->why.text);
  for (size_t i = 0; i < launch->node->arg_count; i++) {
    if (!yk_arg_touches(launch->node, &launch->args[i]))
      continue;
    const yk_touches *own = &all[i].touches;
    yk_parameter_use use = yk_launch_use(launch, i);
    yk_text_add(text, "\n%s: %s", use.name,
                use.escape                                                        ? "as declared"
                : partition->split && partition->rules[i].kind == YK_RULE_REDUCED ? "reduced"
                : !own->written.count    ? (own->read.count ? "read" : "not touched")
                : own->read.count        ? "read and written"
                : own->overwritten.count ? "overwritten"
                                         : "written");
    if (use.escape)
      yk_text_add(text, ", since %s", use.escape);
    else if (own->unbounded)
      yk_text_add(text, ", at %s, at an address that depends on %s", own->unbounded, own->cause);
  }
}

// False if it cannot be cut, and when out of memory.
static bool ask_partition(const yk_launch *launch, bool remarks) {
  const yk_inference_options *options = launch->inferrer->options;
  yk_kernel *kernel = launch->node->kernel;
  yk_key key = key_of(launch, PARTITION);
  const memo *known = recall(kernel, key);
  if (known) {
    bool can_cut = known->can_cut;
    if (remarks)
      options->remark(options->user, kernel, (const char *)known->changes);
    yk_unlock(&kernel->monitor);
    return can_cut;
  }
  uint64_t start = uv_hrtime();
  yk_node node = yk_node_grouped(launch->node);
  yk_launch grouped = *launch;
  grouped.node = &node;
  YK_SCOPED_FREE yk_touched *all = yk_launch_evaluate_all(&grouped);
  YK_SCOPED_FREE yk_text text = {0};
  yk_partition partition;
  if (!all || !yk_partition_find(&grouped, all, false, &partition))
    return false;
  write_remark(launch, all, &partition, &text);
  if (remarks)
    options->remark(options->user, kernel, yk_text_string(&text));
  memo *own = calloc(1, sizeof *own + text.bytes.count + 1);
  if (own) {
    *own = (memo){key, .can_cut = partition.split};
    memcpy(own->changes, yk_text_string(&text), text.bytes.count);
    keep(kernel, own, start);
  }
  return partition.split;
}

bool yk_infer_can_cut(const yk_launch *launch) {
  return ask_partition(launch, false);
}

void yk_infer_remark(const yk_inferrer *inferrer, const yk_node *node) {
  const yk_inference_options *options = inferrer->options;
  if (!options->remark || node->kind != YK_NODE_LAUNCH || !(node->range.work > 0))
    return;
  if (yk_node_has_footprints(node)) {
    yk_launch launch = yk_launch_of(inferrer, node);
    ask_partition(&launch, true);
    return;
  }
  for (size_t i = 0; node->kernel->is_analysed && i < node->kernel->machine->count; i++) {
    const yk_footprint *footprint = node->kernel->instances[i].footprint;
    if (footprint && footprint->failure) {
      YK_SCOPED_FREE yk_text text = {0};
      yk_text_add(&text, "whole, since %s", footprint->failure);
      options->remark(options->user, node->kernel, yk_text_string(&text));
      return;
    }
  }
}
