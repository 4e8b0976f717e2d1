#include "icd/image.h"

#include <yoke_opencl.h>

// A limit of 0 stands for a dimension that the type lacks.
static const struct icd_image_kind {
  cl_mem_object_type type;
  yoke_image_type own;
  cl_device_info limits[3];
} kinds[] = {
    {CL_MEM_OBJECT_IMAGE1D, YOKE_IMAGE_1D, {CL_DEVICE_IMAGE2D_MAX_WIDTH}},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, YOKE_IMAGE_1D_BUFFER, {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE}},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY,
     YOKE_IMAGE_1D_ARRAY,
     {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}},
    {CL_MEM_OBJECT_IMAGE2D,
     YOKE_IMAGE_2D,
     {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT}},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY,
     YOKE_IMAGE_2D_ARRAY,
     {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}},
    {CL_MEM_OBJECT_IMAGE3D,
     YOKE_IMAGE_3D,
     {CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH}},
};

static const struct icd_image_kind *kind_of(cl_mem_object_type type) {
  for (size_t i = 0; i < YK_COUNT(kinds); i++)
    if (kinds[i].type == type)
      return &kinds[i];
  return NULL;
}

// ---- Boxes

static icd_box all_of(cl_mem image) {
  size_t row = image->image.width * image->pixel;
  return (icd_box){0, row, image->image.height, image->image.depth, row, row * image->image.height};
}

cl_int icd_image_box(cl_mem image, const size_t *origin, const size_t *extent, icd_box *out_box) {
  const size_t sizes[] = {image->image.width, image->image.height, image->image.depth};
  for (size_t i = 0; i < YK_COUNT(sizes); i++)
    if (!origin || !extent || !extent[i] || extent[i] > sizes[i] ||
        origin[i] > sizes[i] - extent[i])
      return CL_INVALID_VALUE;
  icd_box all = all_of(image);
  *out_box =
      (icd_box){origin[0] * image->pixel + origin[1] * all.row_pitch + origin[2] * all.slice_pitch,
                extent[0] * image->pixel,
                extent[1],
                extent[2],
                all.row_pitch,
                all.slice_pitch};
  return CL_SUCCESS;
}

cl_int icd_image_host_box(cl_mem image, icd_box box, size_t row_pitch, size_t slice_pitch,
                          icd_box *out_box) {
  if (row_pitch && row_pitch < box.row_bytes)
    return CL_INVALID_VALUE;
  if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY && slice_pitch)
    row_pitch = slice_pitch;
  return icd_box_read((size_t[3]){0}, (size_t[]){box.row_bytes, box.rows, box.slices}, row_pitch,
                      kind_of(image->type)->limits[2] ? slice_pitch : 0, out_box);
}

size_t icd_image_slice_pitch(cl_mem image, icd_box box) {
  if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
    return box.row_pitch;
  return kind_of(image->type)->limits[2] ? box.slice_pitch : 0;
}

icd_box icd_image_in_host_pointer(cl_mem image, icd_box box) {
  size_t slice = box.offset / box.slice_pitch, row = box.offset % box.slice_pitch / box.row_pitch;
  box.offset = box.offset % box.row_pitch + row * image->row_pitch + slice * image->slice_pitch;
  box.row_pitch = image->row_pitch;
  box.slice_pitch = image->slice_pitch;
  return box;
}

// ---- Formats

typedef YK_ARRAY(cl_image_format) icd_formats;

// Those of the best member that yoke takes.
static cl_int list_formats(cl_mem_flags flags, cl_mem_object_type type, icd_formats *formats) {
  cl_context context = yoke_runtime_opencl_context(icd_machine.runtime, icd_machine.best);
  cl_uint count = 0;
  if (!icd_best_number(CL_DEVICE_IMAGE_SUPPORT))
    return CL_SUCCESS;
  ICD_TRY(clGetSupportedImageFormats(context, flags, type, 0, NULL, &count));
  if (!YK_RESERVE(*formats, count + 1))
    return CL_OUT_OF_HOST_MEMORY;
  ICD_TRY(clGetSupportedImageFormats(context, flags, type, count + 1, formats->items, NULL));
  for (const cl_image_format *format = formats->items; count--; format++)
    if (yoke_pixel_size(format->image_channel_order, format->image_channel_data_type))
      formats->items[formats->count++] = *format;
  return CL_SUCCESS;
}

cl_int icd_clGetSupportedImageFormats(cl_context context, cl_mem_flags flags,
                                      cl_mem_object_type type, cl_uint capacity,
                                      cl_image_format *out_formats, cl_uint *out_count) {
  if (!icd_is(context, ICD_CONTEXT))
    return CL_INVALID_CONTEXT;
  if (!kind_of(type) || (out_formats && !capacity))
    return CL_INVALID_VALUE;
  YK_SCOPED_FREE icd_formats formats = {0};
  ICD_TRY(list_formats(flags, type, &formats));
  for (size_t i = 0; out_formats && i < YK_MIN(capacity, formats.count); i++)
    out_formats[i] = formats.items[i];
  if (out_count)
    *out_count = (cl_uint)formats.count;
  return CL_SUCCESS;
}

static cl_int check_format(const cl_image_format *format, cl_mem_flags flags,
                           cl_mem_object_type type) {
  YK_SCOPED_FREE icd_formats formats = {0};
  ICD_TRY(list_formats(flags & ICD_KERNEL_ACCESS ? flags & ICD_KERNEL_ACCESS : CL_MEM_READ_WRITE,
                       type, &formats));
  YK_EACH (other, formats)
    if (memcmp(other, format, sizeof *format) == 0)
      return CL_SUCCESS;
  return CL_IMAGE_FORMAT_NOT_SUPPORTED;
}

// Whether OpenCL defines it.
static bool is_format(const cl_image_format *format) {
  if (!format)
    return false;
  cl_channel_order order = format->image_channel_order;
  cl_channel_type type = format->image_channel_data_type;
  bool is_packed =
      type == CL_UNORM_SHORT_565 || type == CL_UNORM_SHORT_555 || type == CL_UNORM_INT_101010;
  return order >= CL_R && order <= CL_ABGR && type >= CL_SNORM_INT8 &&
         type <= CL_UNORM_INT_101010_2 && (!is_packed || order == CL_RGB || order == CL_RGBx);
}

// ---- Creation

static cl_int read_description(const cl_image_format *format, const cl_image_desc *given,
                               yoke_image *out_image) {
  const struct icd_image_kind *kind = given ? kind_of(given->image_type) : NULL;
  if (!is_format(format))
    return CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
  if (!kind || given->num_mip_levels || given->num_samples)
    return CL_INVALID_IMAGE_DESCRIPTOR;
  size_t sizes[] = {
      given->image_width,
      kind->own == YOKE_IMAGE_1D_ARRAY ? given->image_array_size : given->image_height,
      kind->own == YOKE_IMAGE_2D_ARRAY ? given->image_array_size : given->image_depth};
  for (size_t i = 0; i < YK_COUNT(sizes); i++) {
    if (!kind->limits[i])
      sizes[i] = 1;
    else if (!sizes[i] || sizes[i] > icd_best_number(kind->limits[i]))
      return CL_INVALID_IMAGE_SIZE;
  }
  *out_image = (yoke_image){.type = kind->own,
                            .channel_order = format->image_channel_order,
                            .channel_type = format->image_channel_data_type,
                            .width = sizes[0],
                            .height = sizes[1],
                            .depth = sizes[2]};
  return CL_SUCCESS;
}

static cl_int check_parent(cl_context context, const cl_image_desc *given) {
  cl_mem parent = given->buffer;
  if (given->image_type != CL_MEM_OBJECT_IMAGE1D_BUFFER)
    return parent ? CL_INVALID_OPERATION : CL_SUCCESS;
  return icd_is(parent, ICD_MEMORY) && !parent->pixel && parent->context == context
             ? CL_SUCCESS
             : CL_INVALID_IMAGE_DESCRIPTOR;
}

static cl_int open_image(cl_mem image, const cl_image_desc *given, char *host_pointer) {
  icd_box all = all_of(image), host;
  bool has_pitch = given->image_row_pitch || given->image_slice_pitch;
  if (icd_image_host_box(image, all, given->image_row_pitch, given->image_slice_pitch, &host) ||
      host.row_pitch % image->pixel || (has_pitch && !host_pointer && !image->parent))
    return CL_INVALID_IMAGE_DESCRIPTOR;
  if (image->parent && image->size > image->parent->size)
    return CL_INVALID_IMAGE_SIZE;
  if (!image->parent && image->flags & CL_MEM_USE_HOST_PTR)
    image->host_pointer = host_pointer;
  image->row_pitch = image->host_pointer ? host.row_pitch : all.row_pitch;
  image->slice_pitch = image->host_pointer ? host.slice_pitch : all.slice_pitch;
  yoke_buffer_options options = icd_memory_options(image);
  yoke_status status = yoke_image_create(icd_machine.runtime, &image->image, &options,
                                         image->parent ? &image->twin : &image->buffer);
  if (status == YOKE_OK && host_pointer)
    status = icd_memory_initialize(image, all, host_pointer, host);
  return status == YOKE_ERROR_NO_DEVICE ? icd_explain(image->context, CL_IMAGE_FORMAT_NOT_SUPPORTED)
                                        : icd_report(image->context, status);
}

static cl_int create(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                     const cl_image_format *format, const cl_image_desc *given, void *host_pointer,
                     cl_mem *out_image) {
  if (!icd_is(context, ICD_CONTEXT))
    return CL_INVALID_CONTEXT;
  if (!icd_best_number(CL_DEVICE_IMAGE_SUPPORT))
    return CL_INVALID_OPERATION;
  if (properties && *properties)
    return CL_INVALID_PROPERTY;
  yoke_image own;
  ICD_TRY(read_description(format, given, &own));
  ICD_TRY(check_parent(context, given));
  ICD_TRY(icd_memory_read_flags(&flags, host_pointer, given->buffer));
  ICD_TRY(check_format(format, flags, given->image_type));
  size_t pixel = yoke_pixel_size(own.channel_order, own.channel_type);
  cl_mem image = icd_memory_create(context, flags, own.width * own.height * own.depth * pixel,
                                   given->buffer, 0);
  if (!image)
    return CL_OUT_OF_HOST_MEMORY;
  image->type = given->image_type;
  image->has_properties = properties;
  image->image = own;
  image->pixel = pixel;
  cl_int error = open_image(image, given, host_pointer);
  if (error)
    icd_clReleaseMemObject(image);
  else
    *out_image = image;
  return error;
}

cl_mem icd_clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                       cl_mem_flags flags, const cl_image_format *format,
                                       const cl_image_desc *given, void *host_pointer,
                                       cl_int *out_error) {
  cl_mem image = NULL;
  icd_store(out_error, create(context, properties, flags, format, given, host_pointer, &image));
  return image;
}

cl_mem icd_clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                         const cl_image_desc *given, void *host_pointer, cl_int *out_error) {
  return icd_clCreateImageWithProperties(context, NULL, flags, format, given, host_pointer,
                                         out_error);
}

// The functions of OpenCL 1.1 have no descriptor to blame.
static cl_mem create_as_of_old(cl_context context, cl_mem_flags flags,
                               const cl_image_format *format, cl_image_desc given,
                               void *host_pointer, cl_int *out_error) {
  cl_mem image = NULL;
  cl_int error = create(context, NULL, flags, format, &given, host_pointer, &image);
  icd_store(out_error, error == CL_INVALID_IMAGE_DESCRIPTOR ? CL_INVALID_IMAGE_SIZE : error);
  return image;
}

cl_mem icd_clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           size_t width, size_t height, size_t row_pitch, void *host_pointer,
                           cl_int *out_error) {
  cl_image_desc given = {CL_MEM_OBJECT_IMAGE2D, width, height, .image_row_pitch = row_pitch};
  return create_as_of_old(context, flags, format, given, host_pointer, out_error);
}

cl_mem icd_clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           size_t width, size_t height, size_t depth, size_t row_pitch,
                           size_t slice_pitch, void *host_pointer, cl_int *out_error) {
  cl_image_desc given = {
      CL_MEM_OBJECT_IMAGE3D,           width, height, depth, .image_row_pitch = row_pitch,
      .image_slice_pitch = slice_pitch};
  return create_as_of_old(context, flags, format, given, host_pointer, out_error);
}

cl_int icd_clGetImageInfo(cl_mem image, cl_image_info what, size_t capacity, void *out_bytes,
                          size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(image, ICD_MEMORY) || !image->pixel)
    return CL_INVALID_MEM_OBJECT;
  const yoke_image *own = &image->image;
  cl_image_format format = {own->channel_order, own->channel_type};
  switch (what) {
  case CL_IMAGE_FORMAT:
    return icd_reply_bytes(reply, &format, sizeof format);
  case CL_IMAGE_ELEMENT_SIZE:
    return ICD_REPLY(reply, size_t, image->pixel);
  case CL_IMAGE_ROW_PITCH:
    return ICD_REPLY(reply, size_t, image->row_pitch);
  case CL_IMAGE_SLICE_PITCH:
    return ICD_REPLY(reply, size_t,
                     icd_image_slice_pitch(image, icd_image_in_host_pointer(image, all_of(image))));
  case CL_IMAGE_WIDTH:
    return ICD_REPLY(reply, size_t, own->width);
  case CL_IMAGE_HEIGHT:
    return ICD_REPLY(reply, size_t, own->type >= YOKE_IMAGE_2D ? own->height : 0);
  case CL_IMAGE_DEPTH:
    return ICD_REPLY(reply, size_t, own->type == YOKE_IMAGE_3D ? own->depth : 0);
  case CL_IMAGE_ARRAY_SIZE:
    return ICD_REPLY(reply, size_t,
                     own->type == YOKE_IMAGE_1D_ARRAY   ? own->height
                     : own->type == YOKE_IMAGE_2D_ARRAY ? own->depth
                                                        : 0);
  case CL_IMAGE_BUFFER:
    return ICD_REPLY(reply, cl_mem, image->parent);
  case CL_IMAGE_NUM_MIP_LEVELS:
  case CL_IMAGE_NUM_SAMPLES:
    return ICD_REPLY(reply, cl_uint, 0);
  default:
    return CL_INVALID_VALUE;
  }
}
