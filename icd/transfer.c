#include "icd/transfer.h"

#include "base/parallel_copy.h"
#include "base/region.h"
#include "base/status.h"
#include "base/tuning.h"

// The boxes are in the objects' buffers.
typedef struct icd_transfer {
  icd_command command;
  icd_place places[2]; // The target of a copy is the first.
  char *host;
  yoke_mode mode;
  unsigned char pattern[ICD_MAX_PATTERN];
  size_t pattern_size;
} icd_transfer;

static bool keep(icd_command *command) {
  const icd_transfer *transfer = (icd_transfer *)command;
  icd_clRetainMemObject(transfer->places[0].memory);
  icd_clRetainMemObject(transfer->places[1].memory);
  return true;
}

static void drop(icd_command *command) {
  const icd_transfer *transfer = (icd_transfer *)command;
  icd_clReleaseMemObject(transfer->places[0].memory);
  icd_clReleaseMemObject(transfer->places[1].memory);
}

static cl_int locate(icd_place place, icd_place *out_place) {
  if (!place.box.row_bytes || icd_box_end(place.box) > place.memory->size)
    return CL_INVALID_VALUE;
  *out_place = place;
  out_place->box.offset += place.memory->origin;
  return CL_SUCCESS;
}

// ---- Between an object and the host

typedef struct icd_rows {
  char *host;
  size_t host_pitch;
  yoke_region region;
  bool is_read;
} icd_rows;

// They last until the process ends, as the runtime does.
static yk_workers copiers;
static size_t copying_threads = 1;

static void start_copiers(void) {
  if (yk_workers_start(&copiers, "yoke-copy", YK_MOST_COPYING_THREADS - 1) == YOKE_OK)
    copying_threads = uv_available_parallelism();
}

static size_t threads_for(yoke_region region) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (yk_region_bytes(region) / YK_BYTES_PER_COPYING_THREAD < 2)
    return 1;
  pthread_once(&once, start_copiers);
  return copying_threads;
}

static yoke_status copy_rows(void *unused, void *const *args) {
  (void)unused;
  icd_rows rows;
  memcpy(&rows, args[1], sizeof rows);
  yoke_region own = rows.region;
  size_t threads = threads_for(own);
  if (rows.is_read)
    yk_parallel_copy(&copiers, threads, rows.host, rows.host_pitch, args[0], own.pitch,
                     own.row_bytes, own.rows);
  else
    yk_parallel_copy(&copiers, threads, args[0], own.pitch, rows.host, rows.host_pitch,
                     own.row_bytes, own.rows);
  return YOKE_OK;
}

static yoke_status start_read(yoke_stream *stream, yoke_buffer *buffer, const icd_rows *rows) {
  yoke_run *run;
  YK_TRY(yoke_stream_start_read(stream, buffer, rows->region, rows->host, &run));
  yoke_status status = yoke_stream_follow(stream, run);
  yoke_run_release(run);
  return status;
}

// Sets `is_open` if the host's memory is still in use afterwards.
static yoke_status exchange_rows(const icd_transfer *transfer, cl_command_queue queue,
                                 const icd_rows *rows, bool *is_open) {
  yoke_stream *stream = queue->stream;
  yoke_buffer *buffer = icd_memory_use(transfer->places[0].memory);
  yoke_region region = rows->region;
  bool is_in_place = rows->host == (char *)yoke_buffer_address(buffer) + region.offset &&
                     (region.rows == 1 || rows->host_pitch == region.pitch);
  bool is_dense = !is_in_place && (region.rows == 1 || rows->host_pitch == region.row_bytes);
  // What the caller copies by itself is not timed.
  bool may_wait = transfer->command.is_blocking && !transfer->command.is_timed;
  if (is_dense && rows->is_read && may_wait)
    return yoke_stream_read(stream, buffer, region, rows->host);
  if (is_dense && !rows->is_read && (may_wait || yk_region_bytes(region) <= YOKE_MAX_QUEUED_WRITE))
    return yoke_stream_write(stream, buffer, region, rows->host);
  *is_open |= !is_in_place || transfer->command.type != CL_COMMAND_UNMAP_MEM_OBJECT;
  if (is_dense && rows->is_read)
    return start_read(stream, buffer, rows);
  yoke_arg args[] = {yoke_part(buffer, region, transfer->mode), yoke_value(rows, sizeof *rows)};
  return yoke_stream_host(stream, is_in_place ? NULL : copy_rows, NULL, args, is_in_place ? 1 : 2);
}

static yoke_status submit_exchange(icd_command *command, cl_command_queue queue) {
  const icd_transfer *transfer = (icd_transfer *)command;
  icd_box box = transfer->places[0].box, host_box = transfer->places[1].box;
  bool is_open = false;
  for (size_t i = 0, count = icd_box_parts(box, host_box); i < count; i++) {
    yoke_region host = icd_box_part(host_box, i, count);
    icd_rows rows = {transfer->host + host.offset, host.pitch, icd_box_part(box, i, count),
                     transfer->mode == YOKE_READ};
    YK_TRY(exchange_rows(transfer, queue, &rows, &is_open));
  }
  command->host.size = is_open ? command->host.size : 0;
  return YOKE_OK;
}

cl_int icd_enqueue_exchange(cl_command_queue queue, const icd_exchange *exchange,
                            icd_events events) {
  static const icd_command_kind kind = {sizeof(icd_transfer), submit_exchange, keep, drop};
  icd_transfer transfer;
  ICD_TRY(locate(exchange->place, &transfer.places[0]));
  if (!exchange->host)
    return CL_INVALID_VALUE;
  icd_box host = exchange->host_box;
  // Maps and unmaps count as writes, since the buffer's memory is the device's before and after.
  bool is_only_read = exchange->type == CL_COMMAND_WRITE_BUFFER ||
                      exchange->type == CL_COMMAND_WRITE_BUFFER_RECT ||
                      exchange->type == CL_COMMAND_WRITE_IMAGE;
  transfer.command = (icd_command){
      &kind, exchange->type, exchange->is_blocking,
      .host = {exchange->host + host.offset, icd_box_end(host) - host.offset, !is_only_read}};
  transfer.places[1] = (icd_place){NULL, host};
  transfer.host = exchange->host;
  transfer.mode = exchange->mode;
  return icd_enqueue(queue, &transfer.command, events);
}

// ---- Copies and fills

static yoke_status submit_copy(icd_command *command, cl_command_queue queue) {
  const icd_place *target = ((icd_transfer *)command)->places, *source = target + 1;
  for (size_t i = 0, count = icd_box_parts(target->box, source->box); i < count; i++)
    YK_TRY(yoke_stream_copy(queue->stream, icd_memory_use(target->memory),
                            icd_box_part(target->box, i, count), icd_memory_use(source->memory),
                            icd_box_part(source->box, i, count)));
  return YOKE_OK;
}

cl_int icd_enqueue_copy(cl_command_queue queue, cl_command_type type, icd_place target,
                        icd_place source, icd_events events) {
  static const icd_command_kind kind = {sizeof(icd_transfer), submit_copy, keep, drop};
  icd_transfer transfer = {.command = {.kind = &kind, .type = type}};
  ICD_TRY(locate(target, &transfer.places[0]));
  ICD_TRY(locate(source, &transfer.places[1]));
  if (target.memory->root == source.memory->root &&
      icd_boxes_overlap(transfer.places[0].box, transfer.places[1].box))
    return CL_MEM_COPY_OVERLAP;
  return icd_enqueue(queue, &transfer.command, events);
}

static yoke_status submit_fill(icd_command *command, cl_command_queue queue) {
  const icd_transfer *transfer = (icd_transfer *)command;
  const icd_place *target = transfer->places;
  for (size_t i = 0, count = icd_box_parts(target->box, target->box); i < count; i++)
    YK_TRY(yoke_stream_fill(queue->stream, icd_memory_use(target->memory),
                            icd_box_part(target->box, i, count), transfer->pattern,
                            transfer->pattern_size));
  return YOKE_OK;
}

cl_int icd_enqueue_fill(cl_command_queue queue, cl_command_type type, icd_place target,
                        const void *pattern, size_t pattern_size, icd_events events) {
  static const icd_command_kind kind = {sizeof(icd_transfer), submit_fill, keep, drop};
  icd_transfer transfer = {.command = {.kind = &kind, .type = type}, .pattern_size = pattern_size};
  ICD_TRY(locate(target, &transfer.places[0]));
  memcpy(transfer.pattern, pattern, pattern_size);
  return icd_enqueue(queue, &transfer.command, events);
}
