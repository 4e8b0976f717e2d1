// The functions of the optional features that the device does not report. A loader calls through
// the table without looking, so each must exist.
#include "icd/object.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

cl_int icd_clCreateSubDevices(cl_device_id in_device,
                              const cl_device_partition_property *properties, cl_uint num_devices,
                              cl_device_id *out_devices, cl_uint *num_devices_ret) {
  return CL_INVALID_VALUE;
}

cl_int icd_clCreateSubDevicesEXT(cl_device_id in_device,
                                 const cl_device_partition_property_ext *properties,
                                 cl_uint num_entries, cl_device_id *out_devices,
                                 cl_uint *num_devices) {
  return CL_INVALID_VALUE;
}

cl_int icd_clRetainDeviceEXT(cl_device_id device) {
  return CL_INVALID_DEVICE;
}

cl_int icd_clReleaseDeviceEXT(cl_device_id device) {
  return CL_INVALID_DEVICE;
}

cl_int icd_clSetCommandQueueProperty(cl_command_queue queue, cl_command_queue_properties properties,
                                     cl_bool enable, cl_command_queue_properties *old_properties) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device,
                                          cl_command_queue command_queue) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clEnqueueNativeKernel(cl_command_queue queue, void (*user_func)(void *), void *args,
                                 size_t cb_args, cl_uint num_mem_objects, const cl_mem *mem_list,
                                 const void **args_mem_loc, cl_uint count, const cl_event *waits,
                                 cl_event *event) {
  return CL_INVALID_OPERATION;
}

cl_mem icd_clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint pipe_packet_size,
                        cl_uint pipe_max_packets, const cl_pipe_properties *properties,
                        cl_int *out_error) {
  icd_store(out_error, CL_INVALID_OPERATION);
  return NULL;
}

cl_int icd_clGetPipeInfo(cl_mem pipe, cl_pipe_info what, size_t capacity, void *out_bytes,
                         size_t *out_size) {
  return CL_INVALID_MEM_OBJECT;
}

void *icd_clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  return NULL;
}

void icd_clSVMFree(cl_context context, void *svm_pointer) {}

cl_int icd_clEnqueueSVMFree(cl_command_queue queue, cl_uint num_svm_pointers, void *svm_pointers[],
                            void (*pfn_free_func)(cl_command_queue queue, cl_uint num_svm_pointers,
                                                  void *svm_pointers[], void *user_data),
                            void *user_data, cl_uint count, const cl_event *waits,
                            cl_event *event) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking_copy, void *dst_ptr,
                              const void *src_ptr, size_t size, cl_uint count,
                              const cl_event *waits, cl_event *event) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clEnqueueSVMMemFill(cl_command_queue queue, void *svm_ptr, const void *pattern,
                               size_t pattern_size, size_t size, cl_uint count,
                               const cl_event *waits, cl_event *event) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking_map, cl_map_flags flags,
                           void *svm_ptr, size_t size, cl_uint count, const cl_event *waits,
                           cl_event *event) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clEnqueueSVMUnmap(cl_command_queue queue, void *svm_ptr, cl_uint count,
                             const cl_event *waits, cl_event *event) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint num_svm_pointers,
                                  const void **svm_pointers, const size_t *sizes,
                                  cl_mem_migration_flags flags, cl_uint count,
                                  const cl_event *waits, cl_event *event) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint arg_index, const void *arg_value) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info what, size_t capacity,
                               const void *out_bytes) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device,
                                   cl_kernel_sub_group_info what, size_t input_value_size,
                                   const void *input_value, size_t capacity, void *out_bytes,
                                   size_t *out_size) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clGetKernelSubGroupInfoKHR(cl_kernel in_kernel, cl_device_id in_device,
                                      cl_kernel_sub_group_info what, size_t input_value_size,
                                      const void *input_value, size_t capacity, void *out_bytes,
                                      size_t *out_size) {
  return CL_INVALID_OPERATION;
}

cl_program icd_clCreateProgramWithIL(cl_context context, const void *il, size_t length,
                                     cl_int *out_error) {
  icd_store(out_error, CL_INVALID_OPERATION);
  return NULL;
}

cl_program icd_clCreateProgramWithBuiltInKernels(cl_context context, cl_uint num_devices,
                                                 const cl_device_id *device_list,
                                                 const char *kernel_names, cl_int *out_error) {
  icd_store(out_error, CL_INVALID_VALUE);
  return NULL;
}

cl_int icd_clSetProgramReleaseCallback(cl_program program,
                                       void (*pfn_notify)(cl_program program, void *user_data),
                                       void *user_data) {
  return CL_INVALID_OPERATION;
}

cl_int icd_clSetProgramSpecializationConstant(cl_program program, cl_uint spec_id, size_t spec_size,
                                              const void *spec_value) {
  return CL_INVALID_OPERATION;
}

cl_mem icd_clCreateFromGLBuffer(cl_context context, cl_mem_flags flags, cl_GLuint bufobj,
                                cl_int *out_error) {
  icd_store(out_error, CL_INVALID_CONTEXT);
  return NULL;
}

cl_mem icd_clCreateFromGLTexture(cl_context context, cl_mem_flags flags, cl_GLenum target,
                                 cl_GLint miplevel, cl_GLuint texture, cl_int *out_error) {
  icd_store(out_error, CL_INVALID_CONTEXT);
  return NULL;
}

cl_mem icd_clCreateFromGLTexture2D(cl_context context, cl_mem_flags flags, cl_GLenum target,
                                   cl_GLint miplevel, cl_GLuint texture, cl_int *out_error) {
  icd_store(out_error, CL_INVALID_CONTEXT);
  return NULL;
}

cl_mem icd_clCreateFromGLTexture3D(cl_context context, cl_mem_flags flags, cl_GLenum target,
                                   cl_GLint miplevel, cl_GLuint texture, cl_int *out_error) {
  icd_store(out_error, CL_INVALID_CONTEXT);
  return NULL;
}

cl_mem icd_clCreateFromGLRenderbuffer(cl_context context, cl_mem_flags flags,
                                      cl_GLuint renderbuffer, cl_int *out_error) {
  icd_store(out_error, CL_INVALID_CONTEXT);
  return NULL;
}

cl_int icd_clGetGLObjectInfo(cl_mem memobj, cl_gl_object_type *gl_object_type,
                             cl_GLuint *gl_object_name) {
  return CL_INVALID_GL_OBJECT;
}

cl_int icd_clGetGLTextureInfo(cl_mem memobj, cl_gl_texture_info what, size_t capacity,
                              void *out_bytes, size_t *out_size) {
  return CL_INVALID_GL_OBJECT;
}

cl_int icd_clEnqueueAcquireGLObjects(cl_command_queue queue, cl_uint num_objects,
                                     const cl_mem *mem_objects, cl_uint count,
                                     const cl_event *waits, cl_event *event) {
  return CL_INVALID_CONTEXT;
}

cl_int icd_clEnqueueReleaseGLObjects(cl_command_queue queue, cl_uint num_objects,
                                     const cl_mem *mem_objects, cl_uint count,
                                     const cl_event *waits, cl_event *event) {
  return CL_INVALID_CONTEXT;
}

cl_int icd_clGetGLContextInfoKHR(const cl_context_properties *properties, cl_gl_context_info what,
                                 size_t capacity, void *out_bytes, size_t *out_size) {
  return CL_INVALID_OPERATION;
}

cl_event icd_clCreateEventFromGLsyncKHR(cl_context context, cl_GLsync sync, cl_int *out_error) {
  icd_store(out_error, CL_INVALID_CONTEXT);
  return NULL;
}
// NOLINTEND(misc-unused-parameters)
