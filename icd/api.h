// The OpenCL functions that the driver defines. Each is `icd_` and its OpenCL name, since the plain
// names are the loader's, through which yoke reaches the real drivers.
#pragma once

#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS

#include <CL/cl_icd.h>

// clang-format off
#define ICD_FUNCTIONS(X)                                                                           \
  X(clGetPlatformIDs) X(clGetPlatformInfo) X(clUnloadCompiler) X(clUnloadPlatformCompiler)         \
  X(clGetExtensionFunctionAddress) X(clGetExtensionFunctionAddressForPlatform)                     \
  X(clGetDeviceIDs) X(clGetDeviceInfo) X(clRetainDevice) X(clReleaseDevice)                        \
  X(clGetDeviceAndHostTimer) X(clGetHostTimer)                                                     \
  X(clCreateContext) X(clCreateContextFromType) X(clRetainContext) X(clReleaseContext)             \
  X(clGetContextInfo) X(clSetContextDestructorCallback)                                            \
  X(clCreateCommandQueue) X(clCreateCommandQueueWithProperties) X(clRetainCommandQueue)            \
  X(clReleaseCommandQueue) X(clGetCommandQueueInfo) X(clFlush) X(clFinish)                         \
  X(clEnqueueMarker) X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrier)                            \
  X(clEnqueueBarrierWithWaitList) X(clEnqueueWaitForEvents)                                        \
  X(clCreateUserEvent) X(clSetUserEventStatus) X(clWaitForEvents) X(clGetEventInfo)                \
  X(clRetainEvent) X(clReleaseEvent) X(clGetEventProfilingInfo) X(clSetEventCallback)              \
  X(clCreateBuffer) X(clCreateBufferWithProperties) X(clCreateSubBuffer) X(clRetainMemObject)      \
  X(clReleaseMemObject) X(clGetMemObjectInfo) X(clSetMemObjectDestructorCallback)                  \
  X(clCreateImage) X(clCreateImageWithProperties) X(clCreateImage2D) X(clCreateImage3D)            \
  X(clGetSupportedImageFormats) X(clGetImageInfo)                                                  \
  X(clCreateSampler) X(clCreateSamplerWithProperties) X(clRetainSampler) X(clReleaseSampler)       \
  X(clGetSamplerInfo)                                                                              \
  X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clEnqueueCopyBuffer) X(clEnqueueFillBuffer)     \
  X(clEnqueueReadBufferRect) X(clEnqueueWriteBufferRect) X(clEnqueueCopyBufferRect)                \
  X(clEnqueueReadImage) X(clEnqueueWriteImage) X(clEnqueueCopyImage) X(clEnqueueFillImage)         \
  X(clEnqueueCopyImageToBuffer) X(clEnqueueCopyBufferToImage) X(clEnqueueMigrateMemObjects)        \
  X(clEnqueueMapBuffer) X(clEnqueueMapImage) X(clEnqueueUnmapMemObject)                            \
  X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clRetainProgram) X(clReleaseProgram) \
  X(clBuildProgram) X(clCompileProgram) X(clLinkProgram) X(clGetProgramInfo)                       \
  X(clGetProgramBuildInfo)                                                                         \
  X(clCreateKernel) X(clCreateKernelsInProgram) X(clCloneKernel) X(clRetainKernel)                 \
  X(clReleaseKernel) X(clSetKernelArg) X(clGetKernelInfo) X(clGetKernelWorkGroupInfo)              \
  X(clGetKernelArgInfo) X(clEnqueueNDRangeKernel) X(clEnqueueTask)                                 \
  /* These only refuse. */                                                                         \
  X(clCreateSubDevices) X(clCreateSubDevicesEXT) X(clRetainDeviceEXT) X(clReleaseDeviceEXT)        \
  X(clSetCommandQueueProperty) X(clSetDefaultDeviceCommandQueue) X(clEnqueueNativeKernel)          \
  X(clCreatePipe) X(clGetPipeInfo) X(clSVMAlloc) X(clSVMFree) X(clEnqueueSVMFree)                  \
  X(clEnqueueSVMMemcpy) X(clEnqueueSVMMemFill) X(clEnqueueSVMMap) X(clEnqueueSVMUnmap)             \
  X(clEnqueueSVMMigrateMem) X(clSetKernelArgSVMPointer) X(clSetKernelExecInfo)                     \
  X(clGetKernelSubGroupInfo) X(clGetKernelSubGroupInfoKHR) X(clCreateProgramWithIL)                \
  X(clCreateProgramWithBuiltInKernels) X(clSetProgramReleaseCallback)                              \
  X(clSetProgramSpecializationConstant)                                                            \
  X(clCreateFromGLBuffer) X(clCreateFromGLTexture) X(clCreateFromGLTexture2D)                      \
  X(clCreateFromGLTexture3D) X(clCreateFromGLRenderbuffer) X(clGetGLObjectInfo)                    \
  X(clGetGLTextureInfo) X(clEnqueueAcquireGLObjects) X(clEnqueueReleaseGLObjects)                  \
  X(clGetGLContextInfoKHR) X(clCreateEventFromGLsyncKHR)
// clang-format on

#define ICD_DECLARE(name) __typeof__(*((cl_icd_dispatch *)NULL)->name) icd_##name;
ICD_FUNCTIONS(ICD_DECLARE)
