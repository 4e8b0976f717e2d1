#include "base/parallel_copy.h"
#include "scheduler/engine/steps/steps.h"

// Where a region's byte is, counting along its rows, and how many follow it in its row.
static char *locate(const yk_job *job, const yk_arg *arg, size_t position, size_t *in_out_count) {
  yoke_region region = arg->region;
  size_t column = position % region.row_bytes;
  *in_out_count = YK_MIN(*in_out_count, region.row_bytes - column);
  return job->uses[arg->slot].data->bytes + region.offset +
         position / region.row_bytes * region.pitch + column;
}

static void copy_or_fill(const yk_job *job, const yk_node *node, const yk_arg *args) {
  yk_builtin_shape shape;
  memcpy(&shape, yk_job_value(job, &args[2]), sizeof shape);
  size_t unit = node->split == YOKE_SPLIT_Y ? shape.row_bytes : 1;
  size_t position = node->is_piece ? node->first_index * unit : 0;
  size_t end = position + node->range.global[0] * node->range.global[1];
  for (size_t count; (count = end - position); position += count) {
    const char *source;
    if (node->kind == YK_NODE_COPY) {
      source = locate(job, &args[1], position, &count);
    } else {
      size_t phase = position % shape.pattern_size;
      source = yk_job_value(job, &args[1]) + phase;
      count = YK_MIN(count, args[1].size - phase);
    }
    char *target = locate(job, &args[0], position, &count);
    memcpy(target, source, count);
  }
}

void yk_engine_read(yk_engine *engine, const yk_data *data, yoke_region region, void *out_bytes) {
  yk_parallel_copy(&engine->background, engine->cores, out_bytes, region.row_bytes,
                   data->bytes + region.offset, region.pitch, region.row_bytes, region.rows);
}

void yk_engine_write(yk_engine *engine, yk_data *data, yoke_region region, const void *bytes) {
  yk_parallel_copy(&engine->background, engine->cores, data->bytes + region.offset, region.pitch,
                   bytes, region.row_bytes, region.row_bytes, region.rows);
}

void yk_builtin_run_on_host(const yk_job *job, const yk_node *node) {
  const yk_arg *args = yk_node_args(job->source, &job->source->nodes.items[node->origin]);
  yk_data *data = job->uses[args[0].slot].data;
  if (node->kind == YK_NODE_READ)
    yk_engine_read(job->engine, data, args[0].region, node->user);
  else if (node->kind == YK_NODE_WRITE)
    yk_engine_write(job->engine, data, args[0].region, yk_job_value(job, &args[1]));
  else
    copy_or_fill(job, node, args);
}
