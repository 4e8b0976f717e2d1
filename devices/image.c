#include "devices/image.h"

static size_t channel_count(uint32_t order) {
  switch (order) {
  case CL_R:
  case CL_A:
  case CL_INTENSITY:
  case CL_LUMINANCE:
    return 1;
  case CL_RG:
  case CL_RA:
    return 2;
  case CL_RGBA:
  case CL_BGRA:
  case CL_ARGB:
  case CL_ABGR:
  case CL_sRGBA:
  case CL_sBGRA:
    return 4;
  default:
    return 0;
  }
}

size_t yoke_pixel_size(uint32_t channel_order, uint32_t channel_type) {
  bool is_packed = channel_order == CL_RGB || channel_order == CL_RGBx;
  switch (channel_type) {
  case CL_SNORM_INT8:
  case CL_UNORM_INT8:
  case CL_SIGNED_INT8:
  case CL_UNSIGNED_INT8:
    return channel_count(channel_order);
  case CL_SNORM_INT16:
  case CL_UNORM_INT16:
  case CL_SIGNED_INT16:
  case CL_UNSIGNED_INT16:
  case CL_HALF_FLOAT:
    return 2 * channel_count(channel_order);
  case CL_SIGNED_INT32:
  case CL_UNSIGNED_INT32:
  case CL_FLOAT:
    return 4 * channel_count(channel_order);
  case CL_UNORM_SHORT_565:
  case CL_UNORM_SHORT_555:
    return is_packed ? 2 : 0;
  case CL_UNORM_INT_101010:
    return is_packed ? 4 : 0;
  default:
    return 0;
  }
}

// With the queries for the limits of its three sizes.
static const struct {
  cl_mem_object_type type;
  cl_device_info limits[3];
} types[] = {
    [YOKE_IMAGE_1D] = {CL_MEM_OBJECT_IMAGE1D, {CL_DEVICE_IMAGE2D_MAX_WIDTH}},
    [YOKE_IMAGE_1D_BUFFER] = {CL_MEM_OBJECT_IMAGE1D_BUFFER, {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE}},
    [YOKE_IMAGE_1D_ARRAY] = {CL_MEM_OBJECT_IMAGE1D_ARRAY,
                             {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}},
    [YOKE_IMAGE_2D] = {CL_MEM_OBJECT_IMAGE2D,
                       {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT}},
    [YOKE_IMAGE_2D_ARRAY] = {CL_MEM_OBJECT_IMAGE2D_ARRAY,
                             {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT,
                              CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}},
    [YOKE_IMAGE_3D] = {
        CL_MEM_OBJECT_IMAGE3D,
        {CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH}}};

static yoke_status check_format(const yoke_image *image, const yk_context *context) {
  cl_image_format formats[1024];
  cl_uint count = 0;
  YK_TRY(YK_CL(clGetSupportedImageFormats, context->handle, CL_MEM_READ_WRITE,
               types[image->type].type, YK_COUNT(formats), formats, &count));
  for (size_t i = 0; i < YK_MIN(count, YK_COUNT(formats)); i++)
    if (formats[i].image_channel_order == image->channel_order &&
        formats[i].image_channel_data_type == image->channel_type)
      return YOKE_OK;
  return YK_FAIL(YOKE_ERROR_NO_DEVICE, "it has no images of order 0x%x and type 0x%x",
                 image->channel_order, image->channel_type);
}

yoke_status yk_image_check(const yoke_image *image, const yk_context *context) {
  cl_device_id device = context->device->id;
  cl_bool has_images;
  YK_TRY(YK_CL(clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT, sizeof has_images, &has_images,
               NULL));
  if (!has_images)
    return YK_FAIL(YOKE_ERROR_NO_DEVICE, "it has no images");
  size_t sizes[] = {image->width, image->height, image->depth};
  for (size_t i = 0; i < YK_COUNT(sizes) && types[image->type].limits[i]; i++) {
    size_t limit;
    YK_TRY(
        YK_CL(clGetDeviceInfo, device, types[image->type].limits[i], sizeof limit, &limit, NULL));
    if (sizes[i] > limit)
      return YK_FAIL(YOKE_ERROR_NO_DEVICE, "its images have at most %zu pixels in dimension %zu",
                     limit, i);
  }
  return check_format(image, context);
}

cl_mem yk_image_create(const yoke_image *image, const yk_context *context, cl_mem buffer,
                       cl_int *out_error) {
  cl_image_format format = {image->channel_order, image->channel_type};
  cl_image_desc description = {.image_type = types[image->type].type, .image_width = image->width};
  description.buffer = buffer;
  *(image->type == YOKE_IMAGE_1D_ARRAY ? &description.image_array_size
                                       : &description.image_height) = image->height;
  *(image->type == YOKE_IMAGE_2D_ARRAY ? &description.image_array_size : &description.image_depth) =
      image->depth;
  return clCreateImage(context->handle, CL_MEM_READ_WRITE, &format, &description, NULL, out_error);
}

yk_box yk_image_leading_box(const yoke_image *image, size_t offset, size_t bytes) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the format was checked as the image was made.
  size_t pixel = yk_image_pixel(image), first = offset / pixel, count = bytes / pixel;
  size_t sizes[] = {image->width, image->height, image->depth};
  yk_box box = {.size = {1, 1, 1}};
  bool is_whole = true; // In the dimensions so far.
  for (size_t i = 0; i < 3; first /= sizes[i], count /= sizes[i], i++) {
    box.origin[i] = first % sizes[i];
    if (is_whole && count)
      box.size[i] = YK_MIN(count, sizes[i] - box.origin[i]);
    is_whole &= box.size[i] == sizes[i];
  }
  return box;
}

enum {
  ADDRESSING_BITS = 0xe,
  NEAREST = 0x10 // CLK_FILTER_NEAREST, which means the same as no bit.
};

yoke_status yk_sampler_check(yoke_sampler bits) {
  yoke_sampler addressing = bits & ADDRESSING_BITS;
  if (bits >= YOKE_SAMPLER_LINEAR + NEAREST || addressing > YOKE_SAMPLER_MIRRORED_REPEAT)
    return YK_FAIL(YOKE_ERROR_INVALID, "0x%x is no sampler", bits);
  if (addressing >= YOKE_SAMPLER_REPEAT && !(bits & YOKE_SAMPLER_NORMALIZED))
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "0x%x is no sampler, since only normalized coordinates can repeat", bits);
  return YOKE_OK;
}

cl_sampler yk_sampler_create(yoke_sampler bits, const yk_context *context, cl_int *out_error) {
  return clCreateSampler(context->handle, bits & YOKE_SAMPLER_NORMALIZED,
                         CL_ADDRESS_NONE + (bits & ADDRESSING_BITS) / 2,
                         bits & YOKE_SAMPLER_LINEAR ? CL_FILTER_LINEAR : CL_FILTER_NEAREST,
                         out_error);
}
