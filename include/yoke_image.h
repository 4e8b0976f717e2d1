// Images and samplers.
//
// An image is a buffer whose bytes are its pixels, with no gaps between rows or slices. The host,
// copies and fills treat it as any other buffer, but a region of it must be whole pixels. A kernel
// takes all of it, as in `yoke_whole(image, YOKE_READ)`, and only for a parameter of its type.
#ifndef YOKE_IMAGE_H
#define YOKE_IMAGE_H

#include "yoke.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum yoke_image_type {
  YOKE_IMAGE_NONE,
  YOKE_IMAGE_1D,
  YOKE_IMAGE_1D_BUFFER,
  YOKE_IMAGE_1D_ARRAY, // Its height counts its layers.
  YOKE_IMAGE_2D,
  YOKE_IMAGE_2D_ARRAY, // Its depth counts its layers.
  YOKE_IMAGE_3D
} yoke_image_type;

typedef struct yoke_image {
  size_t struct_size;
  yoke_image_type type;
  uint32_t channel_order;      // OpenCL's, such as CL_RGBA.
  uint32_t channel_type;       // OpenCL's, such as CL_UNORM_INT8.
  uint32_t reserved;           // 0.
  size_t width, height, depth; // In pixels. Those that the type lacks are 0 or 1.
} yoke_image;

// The bytes in a pixel, or 0 for a format that yoke does not take. Those are the formats with depth
// values, and those whose size is no power of two.
YOKE_API size_t yoke_pixel_size(uint32_t channel_order, uint32_t channel_type);

// An image of zero bytes, which is not temporary. It fails with YOKE_ERROR_NO_DEVICE if no device
// has its format and size. Kernels that take it run on the devices that have.
YOKE_API yoke_status yoke_image_create(yoke_runtime *runtime, const yoke_image *image,
                                       const yoke_buffer_options *options,
                                       yoke_buffer **out_buffer);

// The value of a `sampler_t` parameter, to pass with yoke_value. It has the bits of OpenCL C's
// CLK_ constants: at most one way to address, and either of the other two. The ways that repeat
// need YOKE_SAMPLER_NORMALIZED. A launch with other bits fails with YOKE_ERROR_INVALID.
typedef uint32_t yoke_sampler;

typedef enum yoke_sampling {
  YOKE_SAMPLER_NORMALIZED = 1,
  YOKE_SAMPLER_CLAMP_TO_EDGE = 2,
  YOKE_SAMPLER_CLAMP = 4,
  YOKE_SAMPLER_REPEAT = 6,
  YOKE_SAMPLER_MIRRORED_REPEAT = 8,
  YOKE_SAMPLER_LINEAR = 0x20
} yoke_sampling;

// ---- Passing sizes -----------------------------------------------------------------------------

// See the end of yoke.h.
#ifndef YOKE_UNSIZED
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
static inline yoke_status yoke_image_create_sized(yoke_runtime *runtime, const yoke_image *image,
                                                  const yoke_buffer_options *options,
                                                  yoke_buffer **out_buffer) {
  yoke_image whole;
  YOKE_SIZED_INPUT(yoke_buffer_options, options);
  YOKE_SIZED_COPY(image, whole);
  return yoke_image_create(runtime, image, options, out_buffer);
}

#define yoke_image_create yoke_image_create_sized
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif
#endif
