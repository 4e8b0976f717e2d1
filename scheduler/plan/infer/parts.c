#include "scheduler/plan/infer/parts.h"

enum {
  MOST_OF_A_KIND = 4
};

void yk_parts_copy(yk_parts *parts, const yk_graph *graph, const yk_node *node) {
  const yk_arg *args = yk_node_args(graph, node);
  parts->count = node->arg_count;
  for (size_t i = 0; i < parts->count; i++) {
    parts->args[i] = args[i];
    parts->windows[i] =
        args[i].kind == YOKE_ARG_BUFFER ? yk_arg_window(graph, &args[i]) : (yk_window){0};
  }
}

bool yk_parts_add(yk_parts *parts, size_t index, yoke_region region, yoke_mode mode) {
  if (parts->count == YOKE_MAX_ARGS)
    return false;
  size_t added = parts->count++;
  parts->args[added] = parts->args[index];
  parts->args[added].owner = (uint8_t)(index + 1);
  parts->windows[added] = parts->windows[index];
  yk_parts_move(parts, added, region, mode);
  return true;
}

void yk_parts_move(yk_parts *parts, size_t index, yoke_region region, yoke_mode mode) {
  yk_arg *arg = &parts->args[index];
  parts->windows[index].lead += region.offset - arg->region.offset;
  arg->region = region;
  arg->mode = (uint8_t)mode;
}

void yk_parts_set_window(yk_parts *parts, size_t index, size_t start, size_t end) {
  for (size_t i = index; i < parts->count; i++)
    if (yk_arg_parameter(parts->args, i) == index) {
      parts->windows[i].start = start;
      parts->windows[i].end = end;
    }
}

bool yk_parts_append(const yk_parts *parts, yk_node node, yk_graph *graph) {
  node.first_arg = graph->args.count;
  node.arg_count = (uint16_t)parts->count;
  return graph->nodes.count < UINT32_MAX / 2 && YK_APPEND(graph->args, parts->args, parts->count) &&
         YK_APPEND(graph->windows, parts->windows, parts->count) && YK_PUSH(graph->nodes, node);
}

yoke_status yk_parts_check(const yk_launch *launch, const yk_touched *all) {
  const yk_node *node = launch->node;
  for (size_t i = 0; node->kernel->analysis_time == YK_ANALYSED_IN_BUILD && i < node->arg_count;
       i++)
    if (yk_arg_touches(node, &launch->args[i]) && launch->args[i].mode == YOKE_READ &&
        all[i].touches.write && (all[i].touches.written.count || !all[i].is_known))
      return YK_FAIL(YOKE_ERROR_INVALID,
                     "%s: %s is declared read-only, and the kernel writes it at %s",
                     yk_node_describe(launch->inferrer->graph, node->origin).text,
                     yk_parameter_describe(node->kernel, i).text, all[i].touches.write);
  return YOKE_OK;
}

bool yk_discard_holds(const yk_touches *touches, yoke_region region) {
  return !touches->is_read_first && (yk_set_contains(&touches->overwritten, region) ||
                                     (touches->has_unsure_write && touches->has_plain_write &&
                                      yk_set_contains(&touches->written, region)));
}

yoke_region yk_touches_hull(const yk_touches *touches) {
  yk_region_set both = {0};
  yk_set_add(&both, yk_set_hull(&touches->read));
  yk_set_add(&both, yk_set_hull(&touches->written));
  return yk_set_hull(&both);
}

void yk_parts_narrow(yk_parts *parts, const yk_launch *launch, size_t index, yk_touches touches) {
  yk_arg declared = launch->args[index];
  if (declared.mode == YOKE_READ) { // Its kernel is trusted, and so these are only read.
    for (size_t i = 0; i < touches.written.count; i++)
      yk_set_add(&touches.read, touches.written.regions[i]);
    touches.written.count = 0;
  }
  yk_set_reduce(&touches.written, MOST_OF_A_KIND);
  yk_set_reduce(&touches.read, MOST_OF_A_KIND);
  yk_arg found[2 * MOST_OF_A_KIND];
  size_t count = 0;
  for (size_t i = 0; i < touches.written.count; i++) {
    yoke_region own = touches.written.regions[i];
    bool is_new =
        yk_set_contains(&touches.overwritten, own) && !yk_set_overlaps(&touches.read, own);
    found[count++] = (yk_arg){.mode = is_new ? YOKE_DISCARD : YOKE_READ_WRITE, .region = own};
  }
  for (size_t i = 0; i < touches.read.count; i++)
    if (!yk_set_contains(&touches.written, touches.read.regions[i]))
      found[count++] = (yk_arg){.mode = YOKE_READ, .region = touches.read.regions[i]};
  if (!count) { // It would get a null pointer, which some must not.
    size_t least = declared.image_type
                       ? declared.region.row_bytes
                       : touches.is_astray || yk_launch_use(launch, index).is_compared;
    found[count++] =
        (yk_arg){.region = yk_range(declared.region.offset, declared.region.offset + least),
                 .mode = YOKE_READ};
  }
  if (parts->count + count - 1 > YOKE_MAX_ARGS) {
    found[0] = (yk_arg){.mode = touches.written.count ? YOKE_READ_WRITE : YOKE_READ,
                        .region = yk_touches_hull(&touches)};
    count = 1;
  }
  yk_parts_move(parts, index, found->region, found->mode);
  for (size_t i = 1; i < count; i++)
    yk_parts_add(parts, index, found[i].region, found[i].mode);
}

// A temporary has no earlier bytes to keep, and later nodes count on the whole discard.
void yk_parts_narrow_all(yk_parts *parts, const yk_launch *launch, const yk_touched *all) {
  for (size_t i = 0; i < launch->node->arg_count; i++) {
    const yk_arg *arg = &launch->args[i];
    if (yk_arg_touches(launch->node, arg) && all[i].is_known &&
        (arg->mode != YOKE_DISCARD ||
         !(yk_launch_is_temporary(launch, i) || yk_discard_holds(&all[i].touches, arg->region))))
      yk_parts_narrow(parts, launch, i, all[i].touches);
  }
}
