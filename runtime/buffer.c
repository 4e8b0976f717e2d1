#include "base/checks.h"
#include "base/process.h"
#include "runtime/runtime.h"

typedef struct hold {
  yk_item item;
  struct hold *twin; // An earlier one with the same region and mode.
  yk_job *job;
} hold;

static yoke_status create_access(const yoke_buffer *buffer, yk_job_description job,
                                 yoke_region region, yoke_mode mode, yk_job **out_job) {
  yk_node node = {.kind = job.kind == YK_JOB_HOLD ? YK_NODE_HOLD : YK_NODE_HOST};
  job.graph = yk_graph_create_compact(1, false, 0);
  job.data = &buffer->data;
  job.data_count = 1;
  yoke_status status = job.graph && yk_graph_add_access(job.graph, node, 0, region, mode)
                           ? yk_job_create(buffer->runtime->engine, &job, out_job)
                           : YK_OUT_OF_MEMORY();
  yk_graph_release(job.graph);
  return status;
}

// As a writer, the write-back also waits for those that only read.
static yoke_status prepare_wrapped(yoke_buffer *buffer, const yoke_buffer_options *options) {
  yk_job_description job = {.kind = YK_JOB_WRITE_BACK,
                            .options = {.callback = options->released, .user = options->user}};
  buffer->has_callback = options->released;
  YK_TRY(create_access(buffer, job, yk_range(0, buffer->data->size), YOKE_READ_WRITE,
                       &buffer->write_back));
  return yk_wraps_add(buffer->data);
}

static yoke_status create(yoke_runtime *runtime, bool is_wrapped, void *memory, size_t size,
                          const yoke_buffer_options *given, yoke_buffer **out_buffer) {
  yoke_buffer_options options;
  YK_TRY(yk_process_check());
  YK_TRY(YK_READ_SIZED(&options, given, reserved));
  if (options.reserved || options.padding)
    return YK_FAIL(YOKE_ERROR_INVALID, "`reserved` or `padding` is not 0");
  if (is_wrapped ? options.temporary : options.released != NULL)
    return YK_FAIL(YOKE_ERROR_INVALID, is_wrapped
                                           ? "wrapped memory cannot be temporary"
                                           : "only wrapped memory has a `released` callback");
  if (options.name)
    YK_TRY(yk_check_name(options.name));
  if (size > PTRDIFF_MAX / YOKE_MAX_ARGS)
    return YK_FAIL(YOKE_ERROR_MEMORY, "no buffer can have %zu bytes", size);
  yoke_buffer *buffer = calloc(1, sizeof *buffer);
  if (!buffer)
    return YK_OUT_OF_MEMORY();
  buffer->runtime = runtime;
  yoke_status status = yk_data_create(&runtime->memory, memory, size, &options, &buffer->data);
  if (status == YOKE_OK && is_wrapped)
    status = prepare_wrapped(buffer, &options);
  if (status != YOKE_OK) {
    yk_job_release(buffer->write_back);
    yk_data_release(buffer->data);
    free(buffer);
    return status;
  }
  uv_mutex_init(&buffer->mutex);
  yoke_runtime_retain(runtime);
  *out_buffer = buffer;
  return YOKE_OK;
}

yoke_status yoke_buffer_create(yoke_runtime *runtime, size_t size,
                               const yoke_buffer_options *options, yoke_buffer **out_buffer) {
  YK_CLEAR_OUT(out_buffer);
  return runtime ? create(runtime, false, NULL, size, options, out_buffer)
                 : YK_NULL_HANDLE("the runtime");
}

yoke_status yoke_buffer_wrap(yoke_runtime *runtime, void *memory, size_t size,
                             const yoke_buffer_options *options, yoke_buffer **out_buffer) {
  YK_CLEAR_OUT(out_buffer);
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  if (!memory && size)
    return YK_FAIL(YOKE_ERROR_INVALID, "the memory to wrap is NULL");
  return create(runtime, true, memory, size, options, out_buffer);
}

size_t yoke_buffer_size(const yoke_buffer *buffer) {
  return buffer ? buffer->data->size : 0;
}

void yoke_buffer_retain(yoke_buffer *buffer) {
  if (buffer)
    yk_retain(&buffer->refcount);
}

static void end_hold(hold *own) {
  yk_job_interrupt(own->job);
  yk_job_release(own->job);
  free(own);
}

static yoke_status await_write_back(const yoke_buffer *buffer) {
  yoke_status status = yk_job_wait_unless_circular(buffer->write_back);
  if (status != YOKE_PENDING)
    return status;
  return YK_FAIL(YOKE_PENDING,
                 "the memory of %s must not be freed yet: its write-back waits for %s. To release "
                 "it from a host function, wrap it with a `released` callback",
                 buffer->data->name, yoke_last_error());
}

yoke_status yoke_buffer_release(yoke_buffer *buffer) {
  if (!buffer || !yk_release(&buffer->refcount))
    return YOKE_OK;
  YK_TRY(yk_process_check());
  yoke_runtime *runtime = buffer->runtime;
  YK_LIST_EACH (own, buffer->holds, hold, item)
    end_hold(own);
  yk_table_clear(&buffer->latest_holds);
  yk_error error = {0};
  if (buffer->write_back) {
    yk_job_submit(buffer->write_back);
    if (!buffer->has_callback)
      yk_error_keep(&error, await_write_back(buffer));
    yk_job_release(buffer->write_back);
  }
  yk_data_release(buffer->data);
  uv_mutex_destroy(&buffer->mutex);
  free(buffer);
  yoke_runtime_release(runtime);
  return yk_error_take(&error);
}

yoke_status yk_data_resolve(const yk_data *data, yoke_region given, yoke_region *out_region) {
  if (yk_region_resolve(given, data->size, out_region) != YOKE_OK)
    return YK_FAIL(YOKE_ERROR_INVALID, "%s: %s", data->name, yoke_last_error());
  size_t pixel = data->image.type && out_region->rows ? yk_image_pixel(&data->image) : 1;
  if ((out_region->offset | out_region->row_bytes | out_region->pitch) & (pixel - 1))
    return YK_FAIL(YOKE_ERROR_INVALID, "%s: the region is not whole pixels of %zu bytes",
                   data->name, pixel);
  return YOKE_OK;
}

void *yoke_buffer_address(yoke_buffer *buffer) {
  return buffer && !buffer->data->is_temporary ? buffer->data->bytes : NULL;
}

static yoke_status resolve(const yoke_buffer *buffer, yoke_region *region, yoke_mode mode) {
  if (!buffer)
    return YK_NULL_HANDLE("the buffer");
  YK_TRY(yk_process_check());
  if (buffer->data->is_temporary)
    return YK_FAIL(YOKE_ERROR_INVALID, "%s is a temporary, which the host cannot acquire",
                   buffer->data->name);
  if ((unsigned)mode > YOKE_DISCARD)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no mode %d", mode);
  return yk_data_resolve(buffer->data, *region, region);
}

static yk_key key_of(yoke_region region, yoke_mode mode) {
  size_t identity[] = {region.offset, region.row_bytes, region.rows, region.pitch, mode};
  return yk_key_of(identity, sizeof identity);
}

static yoke_status list_hold(yoke_buffer *buffer, yk_key key, hold *own) {
  uv_mutex_lock(&buffer->mutex);
  const yk_table_value *twin = yk_table_find(&buffer->latest_holds, key);
  own->twin = twin ? twin->pointer : NULL;
  bool is_listed = yk_table_set(&buffer->latest_holds, key, (yk_table_value){own});
  if (is_listed)
    yk_list_append(&buffer->holds, &own->item);
  uv_mutex_unlock(&buffer->mutex);
  return is_listed ? YOKE_OK : YK_OUT_OF_MEMORY();
}

// NULL if there is none.
static hold *take_hold(yoke_buffer *buffer, yk_key key) {
  uv_mutex_lock(&buffer->mutex);
  yk_table_value *latest = yk_table_find(&buffer->latest_holds, key);
  hold *own = latest ? latest->pointer : NULL;
  if (own && !(latest->pointer = own->twin))
    yk_table_remove(&buffer->latest_holds, key);
  if (own)
    yk_list_remove(&buffer->holds, &own->item);
  uv_mutex_unlock(&buffer->mutex);
  return own;
}

yoke_status yoke_host_acquire(yoke_buffer *buffer, yoke_region region, yoke_mode mode,
                              void **out_data) {
  if (out_data)
    *out_data = NULL;
  YK_TRY(resolve(buffer, &region, mode));
  if (mode != YOKE_READ && region.rows)
    YK_TRY(yk_wraps_check_write(buffer->data));
  hold *own = calloc(1, sizeof *own);
  if (!own)
    return YK_OUT_OF_MEMORY();
  yoke_status status =
      create_access(buffer, (yk_job_description){.kind = YK_JOB_HOLD}, region, mode, &own->job);
  if (status == YOKE_OK)
    status = yk_job_run(own->job, NULL);
  if (status == YOKE_OK && (status = list_hold(buffer, key_of(region, mode), own)) != YOKE_OK)
    yk_job_interrupt(own->job);
  if (status != YOKE_OK) {
    yk_job_release(own->job);
    free(own);
    return status;
  }
  yk_wraps_lend(buffer->data);
  if (out_data)
    *out_data = buffer->data->bytes + region.offset;
  return YOKE_OK;
}

yoke_status yoke_host_release(yoke_buffer *buffer, yoke_region region, yoke_mode mode) {
  YK_TRY(resolve(buffer, &region, mode));
  hold *found = take_hold(buffer, key_of(region, mode));
  if (!found)
    return YK_FAIL(YOKE_ERROR_INVALID, "the host has not acquired that region of %s in that mode",
                   buffer->data->name);
  yoke_status status = yk_wraps_end_loan(buffer->data);
  end_hold(found);
  return status;
}
