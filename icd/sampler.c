#include "icd/sampler.h"

yoke_sampler icd_sampler_value(cl_sampler sampler) {
  static const yoke_sampler ways[] = {0, YOKE_SAMPLER_CLAMP_TO_EDGE, YOKE_SAMPLER_CLAMP,
                                      YOKE_SAMPLER_REPEAT, YOKE_SAMPLER_MIRRORED_REPEAT};
  return ways[sampler->addressing - CL_ADDRESS_NONE] |
         (sampler->is_normalized ? YOKE_SAMPLER_NORMALIZED : 0) |
         (sampler->filter == CL_FILTER_LINEAR ? YOKE_SAMPLER_LINEAR : 0);
}

static cl_int create(cl_context context, const cl_sampler_properties *properties,
                     cl_sampler *out_sampler) {
  if (!icd_is(context, ICD_CONTEXT))
    return CL_INVALID_CONTEXT;
  if (!icd_best_number(CL_DEVICE_IMAGE_SUPPORT))
    return CL_INVALID_OPERATION;
  // In the order of their keys.
  cl_sampler_properties values[] = {CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST};
  bool is_given[YK_COUNT(values)] = {0};
  size_t count = 0;
  for (; properties && properties[count]; count += 2) {
    cl_sampler_properties index = properties[count] - CL_SAMPLER_NORMALIZED_COORDS;
    if (index >= YK_COUNT(values) || is_given[index])
      return CL_INVALID_VALUE;
    is_given[index] = true;
    values[index] = properties[count + 1];
  }
  if (values[0] > CL_TRUE || values[1] < CL_ADDRESS_NONE ||
      values[1] > CL_ADDRESS_MIRRORED_REPEAT || values[2] < CL_FILTER_NEAREST ||
      values[2] > CL_FILTER_LINEAR)
    return CL_INVALID_VALUE;
  cl_sampler sampler = *out_sampler = icd_allocate(ICD_SAMPLER, sizeof *sampler);
  if (!sampler)
    return CL_OUT_OF_HOST_MEMORY;
  icd_clRetainContext(sampler->context = context);
  sampler->is_normalized = (cl_bool)values[0];
  sampler->addressing = (cl_addressing_mode)values[1];
  sampler->filter = (cl_filter_mode)values[2];
  if (properties)
    memcpy(sampler->properties, properties,
           (sampler->property_count = count + 1) * sizeof *properties);
  return CL_SUCCESS;
}

cl_sampler icd_clCreateSamplerWithProperties(cl_context context,
                                             const cl_sampler_properties *properties,
                                             cl_int *out_error) {
  cl_sampler sampler = NULL;
  icd_store(out_error, create(context, properties, &sampler));
  return sampler;
}

cl_sampler icd_clCreateSampler(cl_context context, cl_bool is_normalized,
                               cl_addressing_mode addressing, cl_filter_mode filter,
                               cl_int *out_error) {
  cl_sampler_properties properties[] = {CL_SAMPLER_NORMALIZED_COORDS,
                                        is_normalized != 0,
                                        CL_SAMPLER_ADDRESSING_MODE,
                                        addressing,
                                        CL_SAMPLER_FILTER_MODE,
                                        filter,
                                        0};
  cl_sampler sampler = icd_clCreateSamplerWithProperties(context, properties, out_error);
  if (sampler)
    sampler->property_count = 0;
  return sampler;
}

cl_int icd_clRetainSampler(cl_sampler sampler) {
  return icd_retain(sampler, ICD_SAMPLER, CL_INVALID_SAMPLER);
}

cl_int icd_clReleaseSampler(cl_sampler sampler) {
  if (!icd_is(sampler, ICD_SAMPLER))
    return CL_INVALID_SAMPLER;
  if (yk_release(&sampler->object.refcount)) {
    icd_clReleaseContext(sampler->context);
    free(sampler);
  }
  return CL_SUCCESS;
}

cl_int icd_clGetSamplerInfo(cl_sampler sampler, cl_sampler_info what, size_t capacity,
                            void *out_bytes, size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(sampler, ICD_SAMPLER))
    return CL_INVALID_SAMPLER;
  switch (what) {
  case CL_SAMPLER_REFERENCE_COUNT:
    return ICD_REPLY(reply, cl_uint, icd_references(&sampler->object));
  case CL_SAMPLER_CONTEXT:
    return ICD_REPLY(reply, cl_context, sampler->context);
  case CL_SAMPLER_NORMALIZED_COORDS:
    return ICD_REPLY(reply, cl_bool, sampler->is_normalized);
  case CL_SAMPLER_ADDRESSING_MODE:
    return ICD_REPLY(reply, cl_addressing_mode, sampler->addressing);
  case CL_SAMPLER_FILTER_MODE:
    return ICD_REPLY(reply, cl_filter_mode, sampler->filter);
  case CL_SAMPLER_PROPERTIES:
    return icd_reply_bytes(reply, sampler->properties,
                           sampler->property_count * sizeof *sampler->properties);
  default:
    return CL_INVALID_VALUE;
  }
}
