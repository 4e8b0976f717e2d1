#include "runtime/single.h"

#include <stdalign.h>

static size_t room_for(size_t value_size) {
  return value_size + -value_size % alignof(max_align_t);
}

static void add_kernel(yk_graph *graph, yk_kernel *kernel) {
  if (kernel)
    yk_kernel_retain(graph->kernels.items[graph->kernels.count++] = kernel);
}

// Whether the argument's pointer will address the start of its storage, whatever that is.
static bool needs_no_offset(const yk_machine *machine, const yk_draft_arg *own) {
  if (!own->data || !own->arg.region.rows || own->arg.image_type)
    return true;
  for (size_t i = 0; i < machine->count; i++)
    if (machine->contexts[i]->shares_memory &&
        (uintptr_t)own->data->bytes & (machine->contexts[i]->view_alignment - 1))
      return false;
  return !own->arg.region.offset;
}

yk_kernel *yk_draft_kernel(const yk_draft *draft) {
  bool is_direct = draft->direct && !draft->node.split;
  for (size_t i = 0; is_direct && i < draft->node.arg_count; i++)
    is_direct = needs_no_offset(draft->direct->machine, &draft->args[i]);
  yk_kernel *kernel = is_direct ? draft->direct : draft->node.kernel;
  bool is_early = kernel && kernel->early && kernel->unbuilt && !draft->node.split &&
                  !kernel->machine->is_lost[kernel->primary];
  return is_early ? kernel->early : kernel;
}

// Gives each of its data a slot in `job`, whose array is `data`.
static yk_graph *graph_of(const yk_draft *draft, yk_data **data, yk_job_description *job) {
  const yk_node *node = &draft->node;
  size_t bytes = 0;
  for (size_t i = 0; i < node->arg_count; i++)
    bytes += draft->args[i].arg.kind == YOKE_ARG_VALUE ? room_for(draft->args[i].arg.size) : 0;
  yk_graph *graph = yk_graph_create_compact(node->arg_count, node->split, bytes);
  if (!graph)
    return NULL;
  graph->nodes.items[graph->nodes.count++] = *node;
  graph->has_splits = node->split;
  add_kernel(graph, graph->nodes.items->kernel = yk_draft_kernel(draft));
  for (const yk_draft_arg *own = draft->args; own < draft->args + node->arg_count; own++) {
    yk_arg *arg = &graph->args.items[graph->args.count++];
    *arg = own->arg;
    if (arg->kind == YOKE_ARG_BUFFER) {
      data[job->data_count] = own->data;
      for (arg->slot = 0; data[arg->slot] != own->data; arg->slot++) {
      }
      job->data_count += arg->slot == job->data_count;
    } else if (arg->kind == YOKE_ARG_VALUE && arg->size) {
      memcpy(graph->bytes.items + (arg->start = graph->bytes.count), own->value, arg->size);
      graph->bytes.count += room_for(arg->size);
    }
    if (node->split)
      graph->rules.items[graph->rules.count++] = own->rule;
    if (node->split && own->rule.kind == YK_RULE_REDUCED) {
      add_kernel(graph, own->rule.clear);
      add_kernel(graph, own->rule.combine);
    }
  }
  return graph;
}

yoke_status yk_draft_check_data(const yk_draft *draft) {
  for (size_t i = 0; i < draft->node.arg_count; i++) {
    const yk_draft_arg *own = &draft->args[i];
    if (own->data && own->data->is_temporary)
      return YK_FAIL(YOKE_ERROR_INVALID, "%s is a temporary, which lasts for one run of a graph",
                     own->data->name);
    if (yk_arg_touches(&draft->node, &own->arg) && own->arg.mode != YOKE_READ)
      YK_TRY(yk_wraps_check_write(own->data));
  }
  return YOKE_OK;
}

yoke_status yk_single_job(yk_engine *engine, const yk_draft *draft, yk_job *marker, bool is_timed,
                          yk_job **out_job) {
  yk_data *data[YOKE_MAX_ARGS];
  uint8_t kind = draft->node.kind;
  yk_job_description job = {.kind = kind == YK_NODE_HOLD   ? YK_JOB_HOLD
                                    : kind == YK_NODE_READ ? YK_JOB_READ
                                                           : YK_JOB_RUN,
                            .data = data,
                            .marker = marker,
                            .is_timed = is_timed};
  job.graph = graph_of(draft, data, &job);
  yoke_status status = job.graph ? yk_job_create(engine, &job, out_job) : YK_OUT_OF_MEMORY();
  yk_graph_release(job.graph);
  return status;
}
