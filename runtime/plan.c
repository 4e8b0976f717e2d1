// The plan handle, and its drawing for Graphviz.
#include "base/checks.h"
#include "base/file.h"
#include "base/process.h"
#include "runtime/run.h"

struct yoke_plan {
  yk_refcount refcount;
  yoke_runtime *runtime;
  yk_graph *ir;
  yk_plan *plan;
};

yoke_status yoke_graph_plan(yoke_graph *graph, yoke_plan **out_plan) {
  YK_CLEAR_OUT(out_plan);
  if (!graph)
    return YK_NULL_HANDLE("the graph");
  YK_TRY(yk_process_check());
  yoke_plan *plan = calloc(1, sizeof *plan);
  if (!plan)
    return YK_OUT_OF_MEMORY();
  yoke_runtime_retain(plan->runtime = graph->runtime);
  yk_job *job = NULL;
  uv_mutex_lock(&graph->mutex);
  yoke_status status =
      yk_recorder_create_job(graph, (yk_job_description){.kind = YK_JOB_PLAN}, &job);
  if (status == YOKE_OK) {
    yk_retain(&(plan->ir = graph->ir)->refcount);
    yk_job_submit(job);
  }
  uv_mutex_unlock(&graph->mutex);
  if (status == YOKE_OK && (status = yk_job_wait(job, YK_NEVER)) == YOKE_OK) {
    plan->plan = yk_job_plan(job);
    *out_plan = plan;
  } else {
    yoke_plan_release(plan);
  }
  yk_job_release(job); // NOLINT(clang-analyzer-unix.Malloc): it cannot count references.
  return status;
}

void yoke_plan_retain(yoke_plan *plan) {
  if (plan)
    yk_retain(&plan->refcount);
}

void yoke_plan_release(yoke_plan *plan) {
  if (!plan || yk_process_is_forked() || !yk_release(&plan->refcount))
    return;
  yoke_runtime *runtime = plan->runtime;
  yk_plan_release(plan->plan);
  yk_graph_release(plan->ir);
  free(plan);
  yoke_runtime_release(runtime);
}

// `node` is of the graph that was planned, in which split launches have been expanded.
static yoke_plan_step step_of(const yk_plan *plan, yoke_node node) {
  size_t device = plan->schedule.device[node];
  double start = plan->schedule.start[node];
  return (yoke_plan_step){.device = device + 1 == plan->device_count ? YOKE_HOST : device,
                          .start = start,
                          .end = start + yk_plan_node_seconds(plan, node),
                          .piece_count = 1};
}

static yoke_plan_step step_of_piece(const yk_plan *plan, yoke_node node, size_t index) {
  const yk_cut *cut = yk_cuts_find(&plan->rewrite.cuts, node);
  if (!cut)
    return step_of(plan, plan->rewrite.graph ? plan->rewrite.first_parts[node] : node);
  const yk_piece *piece = &plan->rewrite.cuts.pieces.items[cut->first_piece + index];
  yoke_plan_step step = step_of(plan, piece->node);
  step.piece_count = cut->piece_count;
  step.first_index = piece->first;
  step.index_count = piece->end - piece->first;
  step.why_whole = cut->why_whole;
  return step;
}

static yoke_status check_node(const yoke_plan *plan, yoke_node node) {
  if (!plan)
    return YK_NULL_HANDLE("the plan");
  if (node >= plan->ir->nodes.count)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no node %u: the plan has %zu", node,
                   plan->ir->nodes.count);
  return YOKE_OK;
}

yoke_status yoke_plan_node(const yoke_plan *plan, yoke_node node, yoke_plan_step *out_step) {
  YK_TRY(check_node(plan, node));
  yoke_plan_step step = step_of_piece(plan->plan, node, 0);
  for (size_t i = 1; i < step.piece_count; i++) {
    yoke_plan_step piece = step_of_piece(plan->plan, node, i);
    step.device = step.device == piece.device ? step.device : YOKE_SEVERAL_DEVICES;
    step.start = YK_MIN(step.start, piece.start);
    step.end = YK_MAX(step.end, piece.end);
    step.index_count += piece.index_count;
  }
  return YK_WRITE_SIZED(out_step, &step, why_whole);
}

yoke_status yoke_plan_piece(const yoke_plan *plan, yoke_node node, size_t piece,
                            yoke_plan_step *out_step) {
  YK_TRY(check_node(plan, node));
  size_t count = step_of_piece(plan->plan, node, 0).piece_count;
  if (piece >= count)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no piece %zu: node %u has %zu", piece, node,
                   count);
  yoke_plan_step step = step_of_piece(plan->plan, node, piece);
  return YK_WRITE_SIZED(out_step, &step, why_whole);
}

double yoke_plan_seconds(const yoke_plan *plan) {
  return plan ? plan->plan->schedule.makespan : 0;
}

// Inside a quoted label, where Graphviz reads backslash escapes and HTML entities.
static void write_label(FILE *file, const char *text) {
  for (; *text; text++) {
    if (*text == '&')
      fputs("&amp;", file);
    else if (*text == '"' || *text == '\\')
      fprintf(file, "\\%c", *text);
    else
      fputc((unsigned char)*text < ' ' ? ' ' : *text, file);
  }
}

static const yk_graph *planned_graph(const yoke_plan *plan) {
  return plan->plan->rewrite.graph ? plan->plan->rewrite.graph : plan->ir;
}

static void write_piece(FILE *file, const yk_plan *plan, const yk_node *node) {
  const char *why_whole = yk_cuts_find(&plan->rewrite.cuts, node->origin)->why_whole;
  if (why_whole) {
    fputs("\\nwhole: ", file);
    write_label(file, why_whole);
  } else {
    fprintf(file, "\\nindices %zu to %zu", node->first_index,
            node->first_index + node->range.global[yk_split_dimension(node)] - 1);
  }
}

static void write_node(FILE *file, const yoke_plan *plan, yoke_node index) {
  const yk_node *node = &planned_graph(plan)->nodes.items[index];
  yoke_plan_step step = step_of(plan->plan, index);
  bool is_host = step.device == YOKE_HOST;
  fprintf(file, "  n%u [fillcolor=%zu, label=\"%u ", index, is_host ? 9 : step.device % 8 + 1,
          node->origin);
  write_label(file, node->name     ? yk_node_name(planned_graph(plan), node)
                    : node->kernel ? node->kernel->name
                                   : "host");
  if (node->is_piece)
    write_piece(file, plan->plan, node);
  fputs("\\n", file);
  write_label(
      file, yk_device_name(&plan->runtime->machine, is_host ? YK_ON_HOST : (int)step.device).text);
  fprintf(file, "\\n%.3f to %.3f ms\"];\n", step.start * 1e3, step.end * 1e3);
  const yk_dependencies *edges = &plan->plan->dependencies;
  for (size_t i = edges->first_input[index]; i < edges->first_input[index + 1]; i++) {
    const yk_value *value = &edges->values.items[edges->inputs.items[i]];
    if (value->producer == YK_NO_TASK)
      continue;
    fprintf(file, "  n%u -> n%u ", value->producer, index);
    if (value->bytes > 0)
      fprintf(file, "[label=\"%.0f B\"];\n", value->bytes);
    else
      fputs("[style=dashed];\n", file);
  }
}

static bool write_dot(FILE *file, const void *context) {
  const yoke_plan *plan = context;
  fputs("digraph plan {\n  node [shape=box, style=filled, colorscheme=pastel19];\n", file);
  for (yoke_node node = 0; node < planned_graph(plan)->nodes.count; node++)
    write_node(file, plan, node);
  fputs("}\n", file);
  return true;
}

yoke_status yoke_plan_write_dot(const yoke_plan *plan, const char *path) {
  if (!plan)
    return YK_NULL_HANDLE("the plan");
  return path ? yk_file_write(path, write_dot, plan)
              : YK_FAIL(YOKE_ERROR_INVALID, "the path is NULL");
}
