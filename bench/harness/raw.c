#include "bench/harness/raw.h"

yoke_status bench_opencl(cl_int error, const char *call) {
  return error == CL_SUCCESS ? YOKE_OK
                             : yoke_fail(YOKE_ERROR_DEVICE, "%s failed with error %d", call, error);
}

size_t bench_strongest_device(const bench_session *session, uint32_t capabilities) {
  size_t strongest = SIZE_MAX;
  uint64_t best = 0;
  for (size_t i = 0; i < yoke_runtime_device_count(session->runtime); i++) {
    yoke_device_info info = bench_device(session, i);
    // Double precision tells a CPU driver from a graphics emulator on the same cores.
    uint64_t rank = (uint64_t)(info.capabilities & YOKE_DEVICE_GPU) << 48 |
                    (uint64_t)(info.capabilities & YOKE_DEVICE_FP64) << 32 | info.compute_units;
    if ((info.capabilities & capabilities) == capabilities &&
        (strongest == SIZE_MAX || rank > best)) {
      strongest = i;
      best = rank;
    }
  }
  return strongest;
}

yoke_status bench_queue_open(const bench_session *session, size_t device, bench_queue *out_queue) {
  cl_int error;
  *out_queue = (bench_queue){.device = bench_device(session, device).opencl_device};
  out_queue->context = clCreateContext(NULL, 1, &out_queue->device, NULL, NULL, &error);
  BENCH_TRY(bench_opencl(error, "clCreateContext"));
  out_queue->queue = clCreateCommandQueue(out_queue->context, out_queue->device, 0, &error);
  return bench_opencl(error, "clCreateCommandQueue");
}

void bench_queue_close(bench_queue *queue) {
  if (queue->queue) {
    clFinish(queue->queue);
    clReleaseCommandQueue(queue->queue);
  }
  if (queue->context)
    clReleaseContext(queue->context);
  *queue = (bench_queue){0};
}

yoke_status bench_queue_build(const bench_queue *queue, const char *source, const char *function,
                              const char *options, cl_kernel *out_kernel) {
  cl_int error;
  *out_kernel = NULL;
  cl_program program = clCreateProgramWithSource(queue->context, 1, &source, NULL, &error);
  BENCH_TRY(bench_opencl(error, "clCreateProgramWithSource"));
  error = clBuildProgram(program, 1, &queue->device, options, NULL, NULL);
  if (error == CL_SUCCESS)
    *out_kernel = clCreateKernel(program, function, &error);
  char log[4096] = "";
  if (error != CL_SUCCESS)
    clGetProgramBuildInfo(program, queue->device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
  clReleaseProgram(program);
  if (error != CL_SUCCESS)
    return yoke_fail(YOKE_ERROR_BUILD, "%s did not build (error %d): %s", function, error, log);
  return YOKE_OK;
}

yoke_status bench_queue_allocate(const bench_queue *queue, size_t size, const void *contents,
                                 cl_mem *out_memory) {
  cl_int error;
  *out_memory = clCreateBuffer(queue->context, CL_MEM_READ_WRITE, size, NULL, &error);
  if (error == CL_INVALID_BUFFER_SIZE)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "%zu bytes are more than one allocation holds", size);
  BENCH_TRY(bench_opencl(error, "clCreateBuffer"));
  return contents ? bench_queue_write(queue, *out_memory, contents, size) : YOKE_OK;
}

yoke_status bench_queue_pin(const bench_queue *queue, size_t size, cl_mem *out_memory,
                            void **out_address) {
  cl_int error;
  *out_memory = clCreateBuffer(queue->context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &error);
  BENCH_TRY(bench_opencl(error, "clCreateBuffer"));
  *out_address = clEnqueueMapBuffer(queue->queue, *out_memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                    0, size, 0, NULL, NULL, &error);
  return bench_opencl(error, "clEnqueueMapBuffer");
}

void bench_queue_unpin(const bench_queue *queue, cl_mem memory, void *address) {
  if (address) {
    clEnqueueUnmapMemObject(queue->queue, memory, address, 0, NULL, NULL);
    clFinish(queue->queue);
  }
  bench_release_memory(memory);
}

yoke_status bench_queue_write(const bench_queue *queue, cl_mem target, const void *source,
                              size_t size) {
  // A blocking write promises only that the source may be reused.
  BENCH_TRY(bench_opencl(
      clEnqueueWriteBuffer(queue->queue, target, CL_FALSE, 0, size, source, 0, NULL, NULL),
      "clEnqueueWriteBuffer"));
  return bench_opencl(clFinish(queue->queue), "clFinish");
}

yoke_status bench_queue_read(const bench_queue *queue, void *target, cl_mem source, size_t size) {
  return bench_opencl(
      clEnqueueReadBuffer(queue->queue, source, CL_TRUE, 0, size, target, 0, NULL, NULL),
      "clEnqueueReadBuffer");
}

void bench_release_memory(cl_mem memory) {
  if (memory)
    clReleaseMemObject(memory);
}

void bench_release_kernel(cl_kernel kernel) {
  if (kernel)
    clReleaseKernel(kernel);
}
