#include "scheduler/plan/pass.h"

#include <stdlib.h>
#include <string.h>

static bool describe_slots(yk_plan_request *request, const yk_origin *given,
                           const yk_rewrite *rewrite) {
  size_t first = rewrite->first_temporary;
  free(request->origins);
  request->slot_count = first + rewrite->temporary_sizes.count;
  request->origins = calloc(request->slot_count + 1, sizeof(yk_origin));
  for (size_t slot = 0; request->origins && slot < request->slot_count; slot++)
    request->origins[slot] = slot < first
                                 ? given[slot]
                                 : (yk_origin){.size = rewrite->temporary_sizes.items[slot - first],
                                               .is_temporary = true};
  return request->origins;
}

yoke_status yk_passes_run(yk_pass *const *passes, yk_plan_request *request, yk_rewrite *rewrite) {
  const yk_origin *given = request->origins;
  size_t count = request->graph->nodes.count;
  rewrite->first_temporary = request->slot_count;
  for (request->origins = NULL; describe_slots(request, given, rewrite) && *passes; passes++) {
    yk_graph *before = rewrite->graph;
    yoke_status status = (*passes)(request, rewrite);
    if (rewrite->graph != before) {
      yk_graph_release(before);
      request->graph = rewrite->graph;
    }
    YK_TRY(status);
  }
  if (!request->origins ||
      (rewrite->graph && !(rewrite->first_parts = calloc(count + 1, sizeof(yoke_node)))))
    return YK_OUT_OF_MEMORY();
  for (yoke_node part = 0; rewrite->graph && part < rewrite->graph->nodes.count; part++)
    rewrite->first_parts[rewrite->graph->nodes.items[part].origin + 1] = part + 1;
  return YOKE_OK;
}

void yk_rewrite_destroy(yk_rewrite *rewrite) {
  yk_graph_release(rewrite->graph);
  yk_cuts_destroy(&rewrite->cuts);
  free(rewrite->temporary_sizes.items);
  free(rewrite->assumed_args.items);
  free(rewrite->assumed_bytes.items);
  free(rewrite->first_parts);
  free(rewrite->measures.used.items);
}

const char *yk_rewrite_assume(yk_rewrite *rewrite, const yk_plan_request *request,
                              const yk_arg *arg) {
  const char *value = yk_values_find(request->values, request->graph, arg);
  return YK_PUSH(rewrite->assumed_args, *arg) && YK_APPEND(rewrite->assumed_bytes, value, arg->size)
             ? value
             : NULL;
}

bool yk_rewrite_holds(const yk_rewrite *rewrite, const yk_graph *graph, const yk_values *values) {
  const char *assumed = rewrite->assumed_bytes.items;
  YK_EACH (arg, rewrite->assumed_args) {
    if (memcmp(assumed, yk_values_find(values, graph, arg), arg->size) != 0)
      return false;
    assumed += arg->size;
  }
  return true;
}

bool yk_rewrite_find_changes(const yk_rewrite *rewrite, const yk_graph *graph,
                             const yk_values *values, yk_starts *starts) {
  const char *assumed = rewrite->assumed_bytes.items;
  if (!YK_RESERVE(*starts, starts->count + rewrite->assumed_args.count + 1))
    return false;
  YK_EACH (arg, rewrite->assumed_args) {
    if (memcmp(assumed, yk_values_find(values, graph, arg), arg->size) != 0)
      starts->items[starts->count++] = arg->start;
    assumed += arg->size;
  }
  qsort(starts->items, starts->count, sizeof *starts->items, yk_compare_sizes);
  return true;
}
