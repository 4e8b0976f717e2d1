#include "devices/command.h"

#include <string.h>

struct order {
  cl_command_queue queue;
  cl_uint wait_count;
  const cl_event *waits;
  cl_event *out_event;
};

// An image that has a buffer behind it is copied as that, which is simpler and spares PoCL a crash.
static cl_mem handle_of(const yk_rows *side) {
  return !side->storage          ? NULL
         : side->storage->pixels ? side->storage->pixels
                                 : side->storage->handle;
}

static yoke_status enqueue_range(const yk_copy *copy, struct order order) {
  const yk_rows *from = &copy->from, *to = &copy->to;
  if (!from->storage)
    return YK_CL(clEnqueueWriteBuffer, order.queue, handle_of(to), CL_FALSE, to->offset,
                 copy->row_bytes, from->host + from->offset, order.wait_count, order.waits,
                 order.out_event);
  if (!to->storage)
    return YK_CL(clEnqueueReadBuffer, order.queue, handle_of(from), CL_FALSE, from->offset,
                 copy->row_bytes, to->host + to->offset, order.wait_count, order.waits,
                 order.out_event);
  return YK_CL(clEnqueueCopyBuffer, order.queue, handle_of(from), handle_of(to), from->offset,
               to->offset, copy->row_bytes, order.wait_count, order.waits, order.out_event);
}

static yoke_status enqueue_copy(const yk_copy *copy, struct order order) {
  if (copy->rows == 1)
    return enqueue_range(copy, order);
  const yk_rows *from = &copy->from, *to = &copy->to;
  size_t shape[] = {copy->row_bytes, copy->rows, 1}, corner[] = {0, 0, 0};
  size_t source[] = {from->offset % from->pitch, from->offset / from->pitch, 0};
  size_t target[] = {to->offset % to->pitch, to->offset / to->pitch, 0};
  if (!from->storage)
    return YK_CL(clEnqueueWriteBufferRect, order.queue, handle_of(to), CL_FALSE, target, corner,
                 shape, to->pitch, 0, from->pitch, 0, from->host + from->offset, order.wait_count,
                 order.waits, order.out_event);
  if (!to->storage)
    return YK_CL(clEnqueueReadBufferRect, order.queue, handle_of(from), CL_FALSE, source, corner,
                 shape, from->pitch, 0, to->pitch, 0, to->host + to->offset, order.wait_count,
                 order.waits, order.out_event);
  return YK_CL(clEnqueueCopyBufferRect, order.queue, handle_of(from), handle_of(to), source, target,
               shape, from->pitch, 0, to->pitch, 0, order.wait_count, order.waits, order.out_event);
}

// Takes the rows from `row` on, or else the columns from `column` on, off the copy.
static yk_copy split_off(yk_copy *copy, size_t row, size_t column) {
  yk_copy rest = *copy;
  rest.from.offset += row * rest.from.pitch + column;
  rest.to.offset += row * rest.to.pitch + column;
  rest.rows -= row;
  rest.row_bytes -= column;
  *(row ? &copy->rows : &copy->row_bytes) = row + column;
  return rest;
}

// The parts go to one in-order queue, so the first takes the waits and the last gives the event.
static yoke_status enqueue_inner(yk_copy copy, struct order order) {
  const yk_rows *sides[] = {&copy.from, &copy.to};
  for (size_t i = 0; i < 2 && copy.rows > 1; i++) {
    const yk_rows *side = sides[i];
    size_t room = side->pitch - side->offset % side->pitch;
    bool wraps = copy.row_bytes > room;
    if (!side->storage ||
        (!wraps && side->offset / side->pitch + copy.rows <= side->storage->size / side->pitch))
      continue;
    yk_copy rest = wraps ? split_off(&copy, 0, room) : split_off(&copy, copy.rows - 1, 0);
    YK_TRY(enqueue_inner(rest, (struct order){order.queue, order.wait_count, order.waits, NULL}));
    return enqueue_inner(copy, (struct order){order.queue, 0, NULL, order.out_event});
  }
  return enqueue_copy(&copy, order);
}

static bool is_image(const yk_rows *side) {
  return side->storage && side->storage->image.type && !side->storage->pixels;
}

// `other` is where the box's first row lies on the other side. Its pitch is 0 if it has no gaps.
static yoke_status enqueue_box(const yk_copy *copy, yk_box box, yk_rows other, struct order order) {
  cl_mem from = handle_of(&copy->from), to = handle_of(&copy->to);
  if (!from)
    return YK_CL(clEnqueueWriteImage, order.queue, to, CL_FALSE, box.origin, box.size, other.pitch,
                 0, other.host + other.offset, order.wait_count, order.waits, order.out_event);
  if (!to)
    return YK_CL(clEnqueueReadImage, order.queue, from, CL_FALSE, box.origin, box.size, other.pitch,
                 0, other.host + other.offset, order.wait_count, order.waits, order.out_event);
  if (is_image(&copy->from))
    return YK_CL(clEnqueueCopyImageToBuffer, order.queue, from, to, box.origin, box.size,
                 other.offset, order.wait_count, order.waits, order.out_event);
  return YK_CL(clEnqueueCopyBufferToImage, order.queue, from, to, other.offset, box.origin,
               box.size, order.wait_count, order.waits, order.out_event);
}

// One side is an image. Rows that lie above each other in it go together, and others in as few
// boxes each as may be.
static yoke_status enqueue_pixels(const yk_copy *copy, struct order order) {
  const yk_rows *own = is_image(&copy->from) ? &copy->from : &copy->to;
  const yk_rows *other = own == &copy->from ? &copy->to : &copy->from;
  const yoke_image *image = &own->storage->image;
  size_t pixel = yk_image_pixel(image), total = copy->row_bytes * copy->rows;
  bool is_tight = other->pitch == copy->row_bytes;
  bool may_stack = own->pitch == image->width * pixel &&
                   own->offset % own->pitch + copy->row_bytes <= own->pitch &&
                   (is_tight || (!other->storage && image->type != YOKE_IMAGE_1D_ARRAY));
  for (size_t done = 0; done < total; order.wait_count = 0, order.waits = NULL) {
    size_t row = done / copy->row_bytes, column = done % copy->row_bytes;
    yk_box box = yk_image_leading_box(image, own->offset + row * own->pitch + column,
                                      copy->row_bytes - column);
    yk_rows place = {other->storage, other->host, other->offset + row * other->pitch + column, 0};
    if (may_stack) {
      box.size[1] = YK_MIN(copy->rows - row, image->height - box.origin[1]);
      place.pitch = is_tight || box.size[1] == 1 ? 0 : other->pitch;
    }
    done += box.size[0] * box.size[1] * box.size[2] * pixel;
    YK_TRY(enqueue_box(copy, box, place,
                       (struct order){order.queue, order.wait_count, order.waits,
                                      done == total ? order.out_event : NULL}));
  }
  return YOKE_OK;
}

static void release_event(const cl_event *event) {
  if (*event)
    clReleaseEvent(*event);
}

// The copy keeps its place in the order of its own queue. See YK_QUIRK_ROOT_IMAGES.
static yoke_status enqueue_pixels_on(cl_command_queue root, const yk_copy *copy,
                                     struct order order) {
  YK_SCOPED(release_event) cl_event before = NULL, copied = NULL;
  YK_TRY(YK_CL(clEnqueueMarkerWithWaitList, order.queue, order.wait_count, order.waits, &before));
  YK_TRY(YK_CL(clFlush, order.queue));
  YK_TRY(enqueue_pixels(copy, (struct order){root, 1, &before, &copied}));
  YK_TRY(YK_CL(clFlush, root));
  YK_TRY(YK_CL(clEnqueueBarrierWithWaitList, order.queue, 1, &copied, NULL));
  if (order.out_event) {
    *order.out_event = copied;
    copied = NULL;
  }
  return YOKE_OK;
}

static yoke_status call_back(const yk_command *command, const yk_context *context,
                             cl_command_queue queue) {
  const yk_function *function = command->launch.function;
  const yk_geometry *geometry = &command->launch.geometry;
  yoke_opencl_arg args[YOKE_MAX_ARGS];
  yoke_range range = {.dimensions = geometry->dimensions};
  memcpy(range.global, geometry->global, sizeof range.global);
  memcpy(range.local, geometry->local, sizeof range.local);
  memcpy(range.offset, geometry->offset, sizeof range.offset);
  yoke_opencl_call call = {
      sizeof call, function->device, context->device->id, context->handle, queue, &range, args, 0};
  for (const char *at = (const char *)(command + 1); at < (const char *)command + command->bytes;) {
    const yk_binding *binding = (const yk_binding *)at;
    size_t size = binding->storage ? 0 : (size_t)binding->number;
    yoke_opencl_arg *arg = &args[call.arg_count++];
    *arg = (yoke_opencl_arg){.value = size ? binding + 1 : NULL, .size = size};
    if (binding->storage) {
      YK_TRY(yk_storage_realize(binding->storage));
      arg->memory = binding->storage->handle;
      arg->offset = binding->number;
    }
    at += sizeof *binding + yk_padded(size);
  }
  yoke_fail(YOKE_ERROR_HOST, "the function gave no message");
  yoke_status status = function->callback(function->user, &call);
  return status == YOKE_OK || status == YOKE_ERROR_NO_DEVICE ? status : YOKE_ERROR_HOST;
}

static yoke_status enqueue_calls(const yk_command *command, const yk_context *context,
                                 struct order order) {
  if (order.wait_count)
    YK_TRY(YK_CL(clEnqueueBarrierWithWaitList, order.queue, order.wait_count, order.waits, NULL));
  YK_TRY(call_back(command, context, order.queue));
  // The calls have been made, so they must not be tried again.
  return !order.out_event || YK_CL(clEnqueueMarkerWithWaitList, order.queue, 0, NULL,
                                   order.out_event) == YOKE_OK
             ? YOKE_OK
             : YOKE_ERROR_HOST;
}

yoke_status yk_command_enqueue(const yk_command *command, const yk_context *context,
                               cl_command_queue queue, cl_uint wait_count, const cl_event *waits,
                               cl_event *out_event) {
  struct order order = {queue, wait_count, wait_count ? waits : NULL, out_event};
  if (!yk_command_is_single(command))
    return enqueue_calls(command, context, order);
  if (command->is_launch) {
    const yk_geometry *geometry = &command->launch.geometry;
    const yk_binding *bindings = (const yk_binding *)(command + 1);
    yk_function *function = yk_function_for(command->launch.function, bindings);
    YK_TRY(yk_function_bind(function, bindings));
    bool is_offset = geometry->offset[0] | geometry->offset[1] | geometry->offset[2];
    return YK_CL(clEnqueueNDRangeKernel, order.queue, function->handle, geometry->dimensions,
                 is_offset ? geometry->offset : NULL, geometry->global, geometry->local,
                 order.wait_count, order.waits, order.out_event);
  }
  if (command->copy.from.storage)
    YK_TRY(yk_storage_realize(command->copy.from.storage));
  if (command->copy.to.storage)
    YK_TRY(yk_storage_realize(command->copy.to.storage));
  if (is_image(&command->copy.from) || is_image(&command->copy.to))
    return context->root ? enqueue_pixels_on(context->root, &command->copy, order)
                         : enqueue_pixels(&command->copy, order);
  return context->quirks.active & YK_QUIRK_INNER_RECTANGLES ? enqueue_inner(command->copy, order)
                                                            : enqueue_copy(&command->copy, order);
}
