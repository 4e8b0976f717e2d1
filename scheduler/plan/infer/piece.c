#include "scheduler/plan/infer/piece.h"

#include "scheduler/plan/fit.h"

#include <math.h>

static bool is_declared(const yk_parts *parts, size_t index, const yk_region_set *set) {
  yk_region_set declared = {.kind = YK_SET_INNER};
  for (size_t i = index; i < parts->count; i++)
    if (yk_arg_parameter(parts->args, i) == index)
      yk_set_add(&declared, parts->args[i].region);
  for (size_t i = 0; i < set->count; i++)
    if (!yk_set_contains(&declared, set->regions[i]))
      return false;
  return true;
}

// An access with no bounds is taken to keep to them.
static bool slices_hold(const yk_launch *launch, const yk_parts *parts, size_t index,
                        const yk_touches *touches) {
  const yk_arg *slice = &parts->args[index];
  return touches->unbounded ||
         (is_declared(parts, index, &touches->read) &&
          is_declared(parts, index, &touches->written) &&
          (slice->mode != YOKE_DISCARD || !slice->region.rows ||
           yk_launch_is_temporary(launch, index) || yk_discard_holds(touches, slice->region)));
}

static void drop_parts(yk_parts *parts, size_t index) {
  size_t kept = 0;
  for (size_t i = 0; i < parts->count; i++)
    if (parts->args[i].owner != index + 1) {
      parts->windows[kept] = parts->windows[i];
      parts->args[kept++] = parts->args[i];
    }
  parts->count = kept;
}

// A buffer should have one replica whether it is read with a halo or written without, so its window
// is widened to the launches' reach, in whole rows.
static void set_window(const yk_launch *launch, yk_parts *parts, size_t index, yoke_region piece,
                       yoke_region chunk, size_t reach) {
  const yk_rule *rule = &yk_node_rules(launch->inferrer->graph, launch->node)[index];
  yoke_region all = launch->args[index].region;
  size_t start = chunk.rows ? YK_MIN(piece.offset, chunk.offset) : piece.offset,
         end = YK_MAX(yk_region_end(piece), yk_region_end(chunk));
  if (rule->kind == YK_RULE_INFERRED && rule->is_sliced) {
    size_t row = YK_MAX((size_t)round(rule->bytes_per_index), 1),
           more = (reach - YK_MIN(reach, rule->halo)) * row;
    start = (start - YK_MIN(start - all.offset, more) - all.offset) / row * row + all.offset;
    end = (end + more - all.offset + row - 1) / row * row + all.offset;
  }
  yk_parts_set_window(parts, index, start / YK_VECTOR_ALIGNMENT * YK_VECTOR_ALIGNMENT,
                      YK_MIN(end, yk_region_end(all)));
}

bool yk_infer_piece(const yk_launch *launch, yk_stretch stretch, yk_parts *parts) {
  const yk_node *node = launch->node;
  size_t dimension = yk_split_dimension(node);
  bool is_chunk = stretch.first == stretch.chunk_first && stretch.end == stretch.chunk_end,
       is_whole = stretch.end - stretch.first == node->range.global[dimension];
  YK_SCOPED_FREE yk_touched *own =
      yk_launch_evaluate(launch, dimension, stretch.first, stretch.end);
  YK_SCOPED_FREE yk_touched *chunk =
      is_chunk || is_whole
          ? NULL
          : yk_launch_evaluate(launch, dimension, stretch.chunk_first, stretch.chunk_end);
  if (!own || (!is_chunk && !is_whole && !chunk))
    return false;
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_arg *arg = &launch->args[i];
    size_t kind = yk_node_rules(launch->inferrer->graph, node)[i].kind;
    const yk_touches *touches = &own[i].touches;
    if (!yk_arg_touches(node, arg) || !own[i].is_known || kind == YK_RULE_REDUCED ||
        (kind == YK_RULE_SLICED
             ? slices_hold(launch, parts, i, touches)
             : is_whole && arg->mode == YOKE_DISCARD &&
                   (yk_launch_is_temporary(launch, i) || yk_discard_holds(touches, arg->region))))
      continue;
    drop_parts(parts, i);
    yk_parts_narrow(parts, launch, i, *touches);
    yoke_region hull = yk_touches_hull(touches);
    if (!hull.rows || touches->is_astray || arg->image_type || (is_whole && !node->is_oversize))
      yk_parts_set_window(parts, i, arg->region.offset, yk_region_end(arg->region));
    else
      set_window(launch, parts, i, hull, chunk ? yk_touches_hull(&chunk[i].touches) : hull,
                 stretch.reach);
  }
  return true;
}
