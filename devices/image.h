// Images on a device: their formats, their objects, and copies of their bytes.
#pragma once

#include "devices/context.h"

#include <yoke_image.h>

// Here an image is whole: no size of it is 0.
static inline size_t yk_image_pixel(const yoke_image *image) {
  return yoke_pixel_size(image->channel_order, image->channel_type);
}

static inline bool yk_images_equal(const yoke_image *a, const yoke_image *b) {
  return memcmp(a, b, sizeof *a) == 0;
}

// Fails with YOKE_ERROR_NO_DEVICE if the device lacks its format or size.
yoke_status yk_image_check(const yoke_image *image, const yk_context *context);

// `buffer` holds the pixels of YOKE_IMAGE_1D_BUFFER, and is NULL for other types.
cl_mem yk_image_create(const yoke_image *image, const yk_context *context, cl_mem buffer,
                       cl_int *out_error);

// A part of an image that one command can copy.
typedef struct yk_box {
  size_t origin[3], size[3];
} yk_box;

// The largest that the range of whole pixels starts with.
yk_box yk_image_leading_box(const yoke_image *image, size_t offset, size_t bytes);

// Drivers take some wrong bits without a word.
yoke_status yk_sampler_check(yoke_sampler bits);

// NULL, with the error, if the driver refuses.
cl_sampler yk_sampler_create(yoke_sampler bits, const yk_context *context, cl_int *out_error);
