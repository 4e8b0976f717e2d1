// Maps. The program gets the buffer's own host memory, unless it gave a host pointer of which the
// buffer is only a copy. A map holds nothing, so one that is never ended stalls nothing.
#include "icd/image.h"
#include "icd/transfer.h"

static bool is_copy(cl_mem memory) {
  return memory->host_pointer && !memory->root->is_wrapped;
}

static icd_mapping place_mapping(icd_place place, cl_map_flags flags) {
  cl_mem memory = place.memory;
  icd_box host =
      is_copy(memory) && memory->pixel ? icd_image_in_host_pointer(memory, place.box) : place.box;
  char *start = memory->host_pointer;
  if (!start) {
    icd_memory_claim(memory->root);
    start = (char *)yoke_buffer_address(memory->buffer) + memory->origin;
  }
  icd_mapping mapping = {start + host.offset, place.box, host, flags != CL_MAP_READ};
  mapping.host_box.offset = 0;
  return mapping;
}

static bool add_mapping(cl_mem memory, icd_mapping mapping) {
  pthread_mutex_lock(&memory->context->mutex);
  bool has_room = YK_PUSH(memory->mappings, mapping);
  pthread_mutex_unlock(&memory->context->mutex);
  return has_room;
}

// The latest one at that address.
static bool take_mapping(cl_mem memory, const void *address, icd_mapping *out_mapping) {
  pthread_mutex_lock(&memory->context->mutex);
  size_t after = memory->mappings.count;
  while (after && memory->mappings.items[after - 1].address != address)
    after--;
  if (after) {
    icd_mapping *found = &memory->mappings.items[after - 1];
    *out_mapping = *found;
    memmove(found, found + 1, (memory->mappings.count-- - after) * sizeof *found);
  }
  pthread_mutex_unlock(&memory->context->mutex);
  return after;
}

static cl_int map(cl_command_queue queue, icd_exchange own, cl_map_flags flags, icd_events events,
                  icd_mapping *out_mapping) {
  cl_mem memory = own.place.memory;
  bool discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
  if ((!discards && flags & ~(cl_map_flags)(CL_MAP_READ | CL_MAP_WRITE)) ||
      icd_box_end(own.place.box) > memory->size)
    return CL_INVALID_VALUE;
  ICD_TRY(icd_check_host_access(memory, flags & CL_MAP_READ, flags & ~(cl_map_flags)CL_MAP_READ));
  icd_mapping mapping = place_mapping(own.place, flags);
  if (!add_mapping(memory, mapping))
    return CL_OUT_OF_HOST_MEMORY;
  own.host = mapping.address;
  own.host_box = mapping.host_box;
  own.mode = is_copy(memory) || !mapping.is_written ? YOKE_READ
             : discards                             ? YOKE_DISCARD
                                                    : YOKE_READ_WRITE;
  cl_int error = icd_enqueue_exchange(queue, &own, events);
  if (error)
    take_mapping(memory, mapping.address, &mapping);
  else
    *out_mapping = mapping;
  return error;
}

void *icd_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking,
                             cl_map_flags flags, size_t offset, size_t size, cl_uint count,
                             const cl_event *waits, cl_event *out_event, cl_int *out_error) {
  icd_exchange own = {CL_COMMAND_MAP_BUFFER, is_blocking,
                      .place = {buffer, icd_line(offset, size)}};
  icd_mapping mapping = {0};
  cl_int error = icd_check_buffer(queue, buffer);
  if (!error)
    error = map(queue, own, flags, (icd_events){count, waits, out_event}, &mapping);
  icd_store(out_error, error);
  return mapping.address;
}

void *icd_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool is_blocking,
                            cl_map_flags flags, const size_t *origin, const size_t *extent,
                            size_t *out_row_pitch, size_t *out_slice_pitch, cl_uint count,
                            const cl_event *waits, cl_event *out_event, cl_int *out_error) {
  icd_exchange own = {CL_COMMAND_MAP_IMAGE, is_blocking, .place.memory = image};
  icd_mapping mapping = {0};
  cl_int error = icd_check_image(queue, image);
  if (!error)
    error = icd_image_box(image, origin, extent, &own.place.box);
  if (!error &&
      (!out_row_pitch || (!out_slice_pitch && icd_image_slice_pitch(image, own.place.box))))
    error = CL_INVALID_VALUE;
  if (!error &&
      !(error = map(queue, own, flags, (icd_events){count, waits, out_event}, &mapping))) {
    *out_row_pitch = mapping.host_box.row_pitch;
    if (out_slice_pitch)
      *out_slice_pitch = icd_image_slice_pitch(image, mapping.host_box);
  }
  icd_store(out_error, error);
  return mapping.address;
}

// After a map for reading there is nothing to do, but to wait for commands that read from it.
static cl_int unmap(cl_command_queue queue, cl_mem memory, icd_mapping mapping, icd_events events) {
  static const icd_command_kind waiting = {.size = sizeof(icd_command)};
  icd_command wait = {&waiting, CL_COMMAND_UNMAP_MEM_OBJECT,
                      .host = {mapping.address, icd_box_end(mapping.host_box), true}};
  icd_exchange write = {wait.type,        false,       {memory, mapping.box}, mapping.address,
                        mapping.host_box, YOKE_DISCARD};
  return mapping.is_written ? icd_enqueue_exchange(queue, &write, events)
                            : icd_enqueue(queue, &wait, events);
}

cl_int icd_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *address,
                                   cl_uint count, const cl_event *waits, cl_event *out_event) {
  icd_mapping mapping;
  ICD_TRY(icd_check_memory(queue, memory));
  if (!take_mapping(memory, address, &mapping))
    return CL_INVALID_VALUE;
  cl_int error = unmap(queue, memory, mapping, (icd_events){count, waits, out_event});
  if (error)
    add_mapping(memory, mapping);
  return error;
}
