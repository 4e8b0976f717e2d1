#include "icd/context.h"

#include "icd/platform.h"

static bool has_handle(cl_context context, cl_device_id device) {
  for (cl_uint i = 0; i < context->device_count; i++)
    if (context->devices[i] == device)
      return true;
  return false;
}

cl_int icd_explain(cl_context context, cl_int error) {
  if (context->notify)
    context->notify(yoke_last_error(), NULL, 0, context->user);
  return error;
}

cl_int icd_error_for(yoke_status status) {
  return status == YOKE_OK             ? CL_SUCCESS
         : status == YOKE_ERROR_MEMORY ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                       : CL_OUT_OF_RESOURCES;
}

cl_int icd_report(cl_context context, yoke_status status) {
  return status == YOKE_OK ? CL_SUCCESS : icd_explain(context, icd_error_for(status));
}

// Gives their number, with the last 0.
static cl_int check_properties(const cl_context_properties *properties, size_t *out_count) {
  size_t count = 0;
  for (; properties && properties[count]; count += 2) {
    bool is_platform = properties[count] == CL_CONTEXT_PLATFORM;
    if ((!is_platform && properties[count] != CL_CONTEXT_INTEROP_USER_SYNC) || count > 2 ||
        (count && properties[count] == properties[0]))
      return CL_INVALID_PROPERTY;
    if (is_platform && properties[count + 1] != (cl_context_properties)&icd_platform)
      return CL_INVALID_PLATFORM;
    if (!is_platform && properties[count + 1] != CL_TRUE && properties[count + 1] != CL_FALSE)
      return CL_INVALID_PROPERTY;
  }
  *out_count = properties ? count + 1 : 0;
  return CL_SUCCESS;
}

static cl_int create(const cl_context_properties *properties, cl_uint device_count,
                     const cl_device_id *devices, icd_error_callback *notify, void *user,
                     cl_context *out_context) {
  size_t property_count;
  ICD_TRY(check_properties(properties, &property_count));
  if (!devices || !device_count || (user && !notify))
    return CL_INVALID_VALUE;
  for (cl_uint i = 0; i < device_count; i++)
    if (!icd_is(devices[i], ICD_DEVICE))
      return CL_INVALID_DEVICE;
  cl_context context = *out_context = icd_allocate(ICD_CONTEXT, sizeof *context);
  if (!context)
    return CL_OUT_OF_HOST_MEMORY;
  for (cl_uint i = 0; i < device_count; i++)
    if (!has_handle(context, devices[i]))
      context->devices[context->device_count++] = devices[i];
  if ((context->property_count = property_count))
    memcpy(context->properties, properties, property_count * sizeof *properties);
  context->notify = notify;
  context->user = user;
  pthread_mutex_init(&context->mutex, NULL);
  pthread_cond_init(&context->resolved, NULL);
  return CL_SUCCESS;
}

cl_context icd_clCreateContext(const cl_context_properties *properties, cl_uint device_count,
                               const cl_device_id *devices, icd_error_callback *notify, void *user,
                               cl_int *out_error) {
  cl_context context = NULL;
  icd_store(out_error, create(properties, device_count, devices, notify, user, &context));
  return context;
}

cl_context icd_clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                       icd_error_callback *notify, void *user, cl_int *out_error) {
  cl_context context = NULL;
  cl_device_id device;
  cl_int error = icd_clGetDeviceIDs(NULL, type, 1, &device, NULL);
  icd_store(out_error, error ? error : create(properties, 1, &device, notify, user, &context));
  return context;
}

cl_int icd_clRetainContext(cl_context context) {
  return icd_retain(context, ICD_CONTEXT, CL_INVALID_CONTEXT);
}

cl_int icd_clReleaseContext(cl_context context) {
  if (!icd_is(context, ICD_CONTEXT))
    return CL_INVALID_CONTEXT;
  if (!yk_release(&context->object.refcount))
    return CL_SUCCESS;
  for (icd_destructor *own = context->destructors, *next; own; own = next) {
    ((void (*)(cl_context, void *))own->function)(context, own->user);
    next = own->next;
    free(own);
  }
  pthread_cond_destroy(&context->resolved);
  pthread_mutex_destroy(&context->mutex);
  free(context);
  return CL_SUCCESS;
}

cl_int icd_clSetContextDestructorCallback(cl_context context, void (*function)(cl_context, void *),
                                          void *user) {
  return icd_is(context, ICD_CONTEXT)
             ? icd_destructor_add(&context->destructors, (void (*)(void))function, user)
             : CL_INVALID_CONTEXT;
}

cl_int icd_clGetContextInfo(cl_context context, cl_context_info what, size_t capacity,
                            void *out_bytes, size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(context, ICD_CONTEXT))
    return CL_INVALID_CONTEXT;
  switch (what) {
  case CL_CONTEXT_REFERENCE_COUNT:
    return ICD_REPLY(reply, cl_uint, icd_references(&context->object));
  case CL_CONTEXT_NUM_DEVICES:
    return ICD_REPLY(reply, cl_uint, context->device_count);
  case CL_CONTEXT_DEVICES:
    return icd_reply_bytes(reply, context->devices, context->device_count * sizeof(cl_device_id));
  case CL_CONTEXT_PROPERTIES:
    return icd_reply_bytes(reply, context->properties,
                           context->property_count * sizeof *context->properties);
  default:
    return CL_INVALID_VALUE;
  }
}
