#include "icd/pixel.h"

#include "icd/object.h"

#include <CL/cl_half.h>
#include <math.h>

typedef union icd_channel {
  float real;
  int32_t whole;
  uint32_t natural;
} icd_channel;

// For each channel in memory, the index of its part of the colour.
static const char *channels_of(cl_channel_order order) {
  switch (order) {
  case CL_A:
    return "3";
  case CL_RA:
    return "03";
  case CL_BGRA:
  case CL_sBGRA:
    return "2103";
  case CL_ARGB:
    return "3012";
  case CL_ABGR:
    return "3210";
  default:
    return "0123";
  }
}

// NaN gives 0.
static uint32_t scale(float value, float least, float unit) {
  return (uint32_t)lrintf(isnan(value) ? 0 : fminf(fmaxf(value, least), 1) * unit);
}

static uint32_t convert(icd_channel value, cl_channel_type type, size_t size) {
  int64_t largest = (INT64_C(1) << (8 * size)) - 1, half = largest / 2;
  switch (type) {
  case CL_UNORM_INT8:
  case CL_UNORM_INT16:
    return scale(value.real, 0, (float)largest);
  case CL_SNORM_INT8:
  case CL_SNORM_INT16:
    return scale(value.real, -(float)(half + 1) / (float)half, (float)half);
  case CL_SIGNED_INT8:
  case CL_SIGNED_INT16:
    return (uint32_t)YK_MAX(YK_MIN(value.whole, half), -half - 1);
  case CL_UNSIGNED_INT8:
  case CL_UNSIGNED_INT16:
    return (uint32_t)YK_MIN(value.natural, largest);
  case CL_HALF_FLOAT:
    return cl_half_from_float(value.real, CL_HALF_RTE);
  default:
    return value.natural;
  }
}

// The widths of red, green, blue and alpha, from the highest bits down. NULL for other types.
static const char *fields_of(cl_channel_type type) {
  return type == CL_UNORM_SHORT_565      ? "\5\6\5"
         : type == CL_UNORM_SHORT_555    ? "\5\5\5"
         : type == CL_UNORM_INT_101010   ? "\12\12\12"
         : type == CL_UNORM_INT_101010_2 ? "\12\12\12\2"
                                         : NULL;
}

static void store(unsigned char *out_bytes, uint32_t value, size_t size) {
  for (size_t i = 0; i < size; i++)
    out_bytes[i] = (unsigned char)(value >> 8 * i);
}

void icd_pixel_pack(const yoke_image *image, const void *colour, unsigned char *out_pixel) {
  icd_channel parts[4];
  memcpy(parts, colour, sizeof parts);
  size_t pixel = yoke_pixel_size(image->channel_order, image->channel_type);
  const char *fields = fields_of(image->channel_type);
  if (fields) {
    uint32_t packed = 0;
    for (size_t i = 0; fields[i]; i++)
      packed = packed << fields[i] | scale(parts[i].real, 0, (float)((1 << fields[i]) - 1));
    store(out_pixel, packed, pixel);
    return;
  }
  for (size_t i = 0; i < 3 && image->channel_order >= CL_sRGB && image->channel_order <= CL_sBGRA;
       i++)
    parts[i].real = parts[i].real < 0.0031308F ? 12.92F * parts[i].real
                                               : 1.055F * powf(parts[i].real, 1 / 2.4F) - 0.055F;
  size_t size = yoke_pixel_size(CL_R, image->channel_type);
  const char *channel = channels_of(image->channel_order);
  for (size_t at = 0; at < pixel; at += size)
    store(out_pixel + at, convert(parts[*channel++ - '0'], image->channel_type, size), size);
}
