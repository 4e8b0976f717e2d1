// The clEnqueue functions for images, which turn their arguments into boxes.
#include "icd/image.h"
#include "icd/pixel.h"
#include "icd/transfer.h"

static cl_int read_place(cl_command_queue queue, cl_mem image, const size_t *origin,
                         const size_t *extent, icd_place *out_place) {
  ICD_TRY(icd_check_image(queue, image));
  out_place->memory = image;
  return icd_image_box(image, origin, extent, &out_place->box);
}

static cl_int exchange(cl_command_queue queue, icd_exchange own, size_t row_pitch,
                       size_t slice_pitch, icd_events events) {
  cl_mem image = own.place.memory;
  ICD_TRY(icd_check_host_access(image, own.mode == YOKE_READ, own.mode != YOKE_READ));
  ICD_TRY(icd_image_host_box(image, own.place.box, row_pitch, slice_pitch, &own.host_box));
  return icd_enqueue_exchange(queue, &own, events);
}

cl_int icd_clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool is_blocking,
                              const size_t *origin, const size_t *extent, size_t row_pitch,
                              size_t slice_pitch, void *host, cl_uint count, const cl_event *waits,
                              cl_event *out_event) {
  icd_exchange own = {CL_COMMAND_READ_IMAGE, is_blocking, .host = host, .mode = YOKE_READ};
  ICD_TRY(read_place(queue, image, origin, extent, &own.place));
  return exchange(queue, own, row_pitch, slice_pitch, (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool is_blocking,
                               const size_t *origin, const size_t *extent, size_t row_pitch,
                               size_t slice_pitch, const void *host, cl_uint count,
                               const cl_event *waits, cl_event *out_event) {
  icd_exchange own = {CL_COMMAND_WRITE_IMAGE, is_blocking, .host = (char *)host,
                      .mode = YOKE_DISCARD};
  ICD_TRY(read_place(queue, image, origin, extent, &own.place));
  return exchange(queue, own, row_pitch, slice_pitch, (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueCopyImage(cl_command_queue queue, cl_mem source, cl_mem target,
                              const size_t *source_origin, const size_t *target_origin,
                              const size_t *extent, cl_uint count, const cl_event *waits,
                              cl_event *out_event) {
  icd_place from, to;
  ICD_TRY(read_place(queue, source, source_origin, extent, &from));
  ICD_TRY(read_place(queue, target, target_origin, extent, &to));
  if (source->image.channel_order != target->image.channel_order ||
      source->image.channel_type != target->image.channel_type)
    return CL_IMAGE_FORMAT_MISMATCH;
  return icd_enqueue_copy(queue, CL_COMMAND_COPY_IMAGE, to, from,
                          (icd_events){count, waits, out_event});
}

// The same pixels in a buffer, with no gaps.
static cl_int pack(cl_command_queue queue, icd_place pixels, cl_mem buffer, size_t offset,
                   icd_place *out_place) {
  ICD_TRY(icd_check_buffer(queue, buffer));
  if (pixels.memory->parent == buffer)
    return CL_INVALID_MEM_OBJECT;
  icd_box box = pixels.box;
  *out_place = (icd_place){
      buffer,
      {offset, box.row_bytes, box.rows, box.slices, box.row_bytes, box.row_bytes * box.rows}};
  return CL_SUCCESS;
}

cl_int icd_clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                      const size_t *origin, const size_t *extent, size_t offset,
                                      cl_uint count, const cl_event *waits, cl_event *out_event) {
  icd_place from, to;
  ICD_TRY(read_place(queue, image, origin, extent, &from));
  ICD_TRY(pack(queue, from, buffer, offset, &to));
  return icd_enqueue_copy(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, to, from,
                          (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                      size_t offset, const size_t *origin, const size_t *extent,
                                      cl_uint count, const cl_event *waits, cl_event *out_event) {
  icd_place from, to;
  ICD_TRY(read_place(queue, image, origin, extent, &to));
  ICD_TRY(pack(queue, to, buffer, offset, &from));
  return icd_enqueue_copy(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, to, from,
                          (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour,
                              const size_t *origin, const size_t *extent, cl_uint count,
                              const cl_event *waits, cl_event *out_event) {
  icd_place target;
  ICD_TRY(read_place(queue, image, origin, extent, &target));
  if (!colour)
    return CL_INVALID_VALUE;
  unsigned char pixel[ICD_MAX_PATTERN];
  icd_pixel_pack(&image->image, colour, pixel);
  return icd_enqueue_fill(queue, CL_COMMAND_FILL_IMAGE, target, pixel, image->pixel,
                          (icd_events){count, waits, out_event});
}
