// Samplers, which to yoke are plain values.
#pragma once

#include "icd/context.h"

#include <yoke_image.h>

struct _cl_sampler { // NOLINT(clang-diagnostic-reserved-identifier): OpenCL's name.
  icd_object object;
  cl_context context;
  cl_bool is_normalized;
  cl_addressing_mode addressing;
  cl_filter_mode filter;
  cl_sampler_properties properties[7];
  size_t property_count;
};

yoke_sampler icd_sampler_value(cl_sampler sampler);
