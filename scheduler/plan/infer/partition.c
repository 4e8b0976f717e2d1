#include "scheduler/plan/infer/partition.h"

#include "compiler/piece.h"
#include "scheduler/graph/geometry.h"
#include "scheduler/plan/infer/parts.h"

#include <math.h>
#include <stdio.h>

enum {
  THOROUGH_SAMPLES = 32,
  FEW_CUTS = 8
};

typedef struct cut_search {
  const yk_launch *launch;
  const yk_touched *whole;
  const yk_rule *declared; // NULL unless the launch names its dimension.
  yk_partition *result;
  bool is_out_of_memory;
  // Of the dimension that is being tried:
  size_t dimension, length, granule;
  bool is_reduced[YOKE_MAX_ARGS];
} cut_search;

#define GIVE_REASON(self, ...)                                                                     \
  (snprintf((self)->result->why.text, sizeof(self)->result->why.text, __VA_ARGS__), true)

static bool is_inferred(const cut_search *self, size_t index) {
  return yk_arg_touches(self->launch->node, &self->launch->args[index]) &&
         (!self->declared || self->declared[index].kind == YK_RULE_WHOLE);
}

static yk_name name_of(const cut_search *self, size_t index) {
  return yk_parameter_describe(self->launch->node->kernel, index);
}

// Copies are merged after all the pieces, so no other argument may have the same bytes.
static bool is_reducible(const cut_search *self, size_t index) {
  const yk_launch *launch = self->launch;
  const yk_arg *args = launch->args;
  if (!yk_launch_use(launch, index).is_reducible || !self->whole[index].is_known ||
      args[index].mode == YOKE_READ || args[index].region.rows > 1 ||
      yk_launch_is_temporary(launch, index))
    return false;
  for (size_t i = 0; i < launch->node->arg_count; i++)
    if (i != index && yk_arg_touches(launch->node, &args[i]) && args[i].slot == args[index].slot &&
        yk_regions_overlap(yk_touches_hull(&self->whole[i].touches),
                           yk_touches_hull(&self->whole[index].touches)))
      return false;
  return true;
}

static bool find_obstacle(cut_search *self) {
  const yk_launch *launch = self->launch;
  if (launch->node->kernel->why_uncut)
    return GIVE_REASON(self, "%s", launch->node->kernel->why_uncut);
  YK_EACH_FORM (devices, launch) {
    const yk_footprint *own = yk_launch_footprint(launch, devices);
    if (own->atomic && !self->declared)
      return GIVE_REASON(self, "it has an atomic operation at %s that is no reduction",
                         yk_footprint_note(own, own->atomic->note));
  }
  for (size_t i = 0; i < launch->node->arg_count; i++) {
    const yk_touches *own = &self->whole[i].touches;
    const char *escape = is_inferred(self, i) ? yk_launch_use(launch, i).escape : NULL;
    if (is_inferred(self, i) && own->written.count && !self->whole[i].is_known)
      return GIVE_REASON(self, "%.100s may be written, and %.180s", name_of(self, i).text,
                         escape ? escape : "it is packed");
  }
  return false;
}

static yk_touched *evaluate(cut_search *self, size_t first, size_t end) {
  yk_touched *all = yk_launch_evaluate(self->launch, self->dimension, first, end);
  self->is_out_of_memory |= !all;
  return all;
}

static bool writes_into(const yk_touches *writer, const yk_touches *other) {
  for (size_t i = 0; i < writer->written.count; i++)
    if (yk_set_overlaps(&other->written, writer->written.regions[i]) ||
        yk_set_overlaps(&other->read, writer->written.regions[i]))
      return true;
  return false;
}

static void explain_conflict(cut_search *self, size_t writer, size_t other) {
  const yk_touches *own = &self->whole[writer].touches, *second = &self->whole[other].touches;
  const char *place = own->write ? own->write : own->unbounded ? own->unbounded : "some line";
  if (own->unbounded || second->unbounded)
    (void)GIVE_REASON(self, "%.100s is written at %.60s, and where it is touched depends on %.100s",
                      name_of(self, writer).text, place,
                      own->unbounded ? own->cause : second->cause);
  else
    (void)GIVE_REASON(self,
                      "what one work-group writes to %.80s at %.60s, another may touch%s%.80s",
                      name_of(self, writer).text, place, writer == other ? "" : " as ",
                      writer == other ? "" : name_of(self, other).text);
}

// Whether the two sides conflict, but for the arguments that it notes as reduced.
static bool conflict_at(cut_search *self, size_t cut) {
  const yk_arg *args = self->launch->args;
  YK_SCOPED_FREE yk_touched *left = evaluate(self, 0, cut);
  YK_SCOPED_FREE yk_touched *right = evaluate(self, cut, self->length);
  for (size_t i = 0; left && right && i < self->launch->node->arg_count; i++)
    for (size_t j = 0; self->whole[i].touches.written.count && j < self->launch->node->arg_count;
         j++) {
      if (!yk_arg_touches(self->launch->node, &args[j]) || args[i].slot != args[j].slot ||
          (!is_inferred(self, i) && !is_inferred(self, j)) ||
          (!writes_into(&left[i].touches, &right[j].touches) &&
           !writes_into(&right[i].touches, &left[j].touches)))
        continue;
      if (!(self->is_reduced[i] = i == j && is_reducible(self, i))) {
        explain_conflict(self, i, j);
        return true;
      }
    }
  return !left || !right;
}

// An odd multiple, so that a coarser pattern does not pass by luck.
static size_t cut_near(const cut_search *self, size_t index) {
  size_t cut = (index / self->granule | 1) * self->granule;
  return cut < self->length ? cut : self->granule;
}

// The indices of a work-group on every device, or 0 if the launch cannot be cut there.
static size_t group_length(const cut_search *self) {
  const yk_node *node = self->launch->node;
  size_t length = 1;
  YK_EACH_FORM (devices, self->launch) {
    const yk_instance *instance = &node->kernel->instances[__builtin_ctzll(devices)];
    const size_t *local = yk_geometry_fixed_local(instance, node),
                 *block = instance->variant->block;
    for (size_t i = 0; local[0] && !block[0] && i < 3; i++)
      if (node->range.global[i] % local[i])
        return 0;
    size_t own = YK_MAX(local[self->dimension], 1) * YK_MAX(block[self->dimension], 1);
    length *= own / yk_common_divisor(length, own);
  }
  return node->range.global[self->dimension] / length < YK_MAX_PIECE_GROUPS ? length : 0;
}

static bool find_granule(cut_search *self) {
  self->length = self->launch->node->range.global[self->dimension];
  for (self->granule = group_length(self);
       self->granule && self->granule < self->length && !self->is_out_of_memory;
       self->granule *= 2) {
    memset(self->is_reduced, 0, self->launch->node->arg_count);
    if (!conflict_at(self, cut_near(self, self->length / 2)) &&
        !conflict_at(self, cut_near(self, self->length / 3)))
      return true;
  }
  return false;
}

static double window_bytes(const yk_touches *touches) {
  return (double)yk_touches_hull(touches).row_bytes;
}

static double touched_bytes(const yk_touches *touches) {
  double bytes[2] = {0};
  for (size_t i = 0; i < touches->read.count; i++)
    bytes[0] += (double)yk_region_bytes(touches->read.regions[i]);
  for (size_t i = 0; i < touches->written.count; i++)
    bytes[1] += (double)yk_region_bytes(touches->written.regions[i]);
  return fmax(bytes[0], bytes[1]);
}

// Raises the rules' sizes to those of a stretch, and of its first granule.
static void sample(cut_search *self, size_t first, size_t end, yk_rule *rules) {
  size_t one = YK_MIN(first + self->granule, end);
  YK_SCOPED_FREE yk_touched *small = evaluate(self, first, one);
  YK_SCOPED_FREE yk_touched *large = evaluate(self, first, end);
  for (size_t i = 0; small && large && i < self->launch->node->arg_count; i++) {
    if (rules[i].kind != YK_RULE_INFERRED)
      continue;
    double least = window_bytes(&small[i].touches), most = window_bytes(&large[i].touches);
    rules[i].fixed_bytes = YK_MAX(rules[i].fixed_bytes, (size_t)least);
    if (end > one)
      rules[i].bytes_per_index =
          fmax(rules[i].bytes_per_index, (most - least) / (double)(end - one));
  }
}

// Returns about the bytes that two halves would need.
static double make_rules(cut_search *self, size_t samples, yk_rule *rules) {
  size_t middle = cut_near(self, self->length / 2),
         granules = (self->length - 1) / self->granule + 1;
  YK_SCOPED_FREE yk_touched *left = evaluate(self, 0, middle);
  YK_SCOPED_FREE yk_touched *right = evaluate(self, middle, self->length);
  double cost = 1;
  for (size_t i = 0; left && right && i < self->launch->node->arg_count; i++) {
    rules[i] = self->declared ? self->declared[i] : (yk_rule){0};
    if (!is_inferred(self, i))
      continue;
    double all = touched_bytes(&self->whole[i].touches),
           halves = touched_bytes(&left[i].touches) + touched_bytes(&right[i].touches);
    rules[i] = self->is_reduced[i] ? (yk_rule){.kind = YK_RULE_REDUCED}
                                   : (yk_rule){YK_RULE_INFERRED, .granule = self->granule,
                                               .is_sliced = halves < 1.5 * all};
    if (!self->is_reduced[i] && rules[i].is_sliced && halves > all)
      rules[i].halo = (size_t)ceil((halves - all) / 2 / all * (double)self->length - 0.25);
    cost += self->is_reduced[i]
                ? 4 * all
                : halves + window_bytes(&left[i].touches) + window_bytes(&right[i].touches);
  }
  samples = left && right ? YK_MIN(samples, granules) : 0;
  for (size_t i = 0; i < samples; i++)
    sample(self, granules * i / samples * self->granule,
           YK_MIN(granules * (i + 1) / samples * self->granule, self->length), rules);
  return granules < FEW_CUTS ? 2 * cost : cost;
}

bool yk_partition_find(const yk_launch *launch, const yk_touched *whole, bool is_thorough,
                       yk_partition *out_partition) {
  const yk_node *node = launch->node;
  cut_search self = {launch, whole,
                     node->split ? yk_node_rules(launch->inferrer->graph, node) : NULL,
                     .result = out_partition};
  out_partition->split = YOKE_SPLIT_NONE;
  (void)GIVE_REASON(&self, "it has one work-group, or a partial one");
  if (find_obstacle(&self))
    return true;
  double least = INFINITY;
  yk_rule rules[YOKE_MAX_ARGS];
  for (self.dimension = node->range.dimensions; self.dimension-- > 0;) {
    if ((node->split && self.dimension != yk_split_dimension(node)) || !find_granule(&self))
      continue;
    double cost = make_rules(&self, is_thorough ? THOROUGH_SAMPLES : 2, rules);
    if (cost < 0.9 * least && !self.is_out_of_memory) {
      least = cost;
      out_partition->split = (yoke_split)(YOKE_SPLIT_X + self.dimension);
      memcpy(out_partition->rules, rules, node->arg_count * sizeof *rules);
    }
  }
  return !self.is_out_of_memory;
}
