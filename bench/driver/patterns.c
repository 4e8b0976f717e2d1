// What calls cost: launches, transfers, builds and queues.
#include "bench/driver/plain.h"

enum {
  GROUP = 64,
  LAUNCHES = 20000,
  TRANSFERS = 5,
  CHURNS = 20,
  ROUNDS = 10000000
};

static cl_kernel build(const char *name, unsigned salt) {
  char options[32];
  snprintf(options, sizeof options, "-DSALT=%u", salt);
  return kernel_of(build_program(plain_source, options), name);
}

static cl_mem give_buffer(cl_kernel kernel, cl_uint index, size_t size, void *bytes) {
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, bytes, NULL);
  CL(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer));
  return buffer;
}

static void launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event *out_event) {
  CL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, out_event));
}

static cl_uint read_number(cl_command_queue queue, cl_mem buffer) {
  cl_uint number;
  CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof number, &number, 0, NULL, NULL));
  return number;
}

// For one launch, after as many again to warm up.
double time_launches(int has_events, int has_reads) {
  cl_kernel kernel = build("tick", 0);
  cl_mem count = give_buffer(kernel, 0, sizeof(cl_uint), &(cl_uint){0});
  double start = 0;
  for (cl_uint i = 1; i <= 2 * LAUNCHES; i++) {
    cl_event event;
    launch(*queues, kernel, GROUP, has_events ? &event : NULL);
    if (has_events)
      CL(clReleaseEvent(event));
    if (has_reads || i % LAUNCHES == 0)
      CHECK(read_number(*queues, count) == i);
    start = i == LAUNCHES ? now() : start;
  }
  return (now() - start) / LAUNCHES;
}

// For a blocking read or write and a launch that changes every word, after two to warm up.
double time_transfer(size_t bytes, int is_write) {
  size_t count = bytes / sizeof(cl_uint);
  cl_uint *words = malloc(bytes);
  CHECK(words);
  for (size_t i = 0; i < count; i++)
    words[i] = (cl_uint)i;
  cl_kernel kernel = build("increment", 0);
  cl_mem buffer = give_buffer(kernel, 0, bytes, words);
  double start = 0;
  for (int i = -2; i < TRANSFERS; i++) {
    start = i == 0 ? now() : start;
    if (is_write)
      CL(clEnqueueWriteBuffer(*queues, buffer, CL_TRUE, 0, bytes, words, 0, NULL, NULL));
    CL(clEnqueueNDRangeKernel(*queues, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    CL(is_write ? clFinish(*queues)
                : clEnqueueReadBuffer(*queues, buffer, CL_TRUE, 0, bytes, words, 0, NULL, NULL));
  }
  double seconds = (now() - start) / TRANSFERS;
  CL(clEnqueueReadBuffer(*queues, buffer, CL_TRUE, 0, bytes, words, 0, NULL, NULL));
  for (size_t i = 0; i < count; i++)
    CHECK(words[i] == (cl_uint)i + (is_write ? 1 : 2 + TRANSFERS));
  free(words);
  return seconds;
}

// Until the first result is there, since drivers put some of the work off until then.
double time_build(unsigned salt) {
  float numbers[GROUP];
  for (size_t i = 0; i < GROUP; i++)
    numbers[i] = 3;
  double start = now();
  cl_kernel kernel = build("smooth", salt);
  give_buffer(kernel, 0, sizeof numbers, numbers);
  cl_mem out = give_buffer(kernel, 1, sizeof numbers, numbers);
  CL(clSetKernelArg(kernel, 2, sizeof numbers, NULL));
  CL(clSetKernelArg(kernel, 3, sizeof(cl_int), &(cl_int){GROUP}));
  launch(*queues, kernel, GROUP, NULL);
  CL(clEnqueueReadBuffer(*queues, out, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL));
  double seconds = now() - start;
  CHECK(fabs(numbers[GROUP / 2] - (3.0 + salt)) < 0.5);
  return seconds;
}

// Each queue has a chain of its own.
double time_queues(size_t count) {
  cl_kernel kernels[2];
  cl_mem states[2];
  for (size_t i = 0; i < count; i++) {
    kernels[i] = build("churn", 0);
    states[i] = give_buffer(kernels[i], 0, sizeof(cl_uint), &(cl_uint){1});
    CL(clSetKernelArg(kernels[i], 1, sizeof(cl_uint), &(cl_uint){ROUNDS}));
  }
  cl_uint expected = 1;
  double seconds = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < (size_t)CHURNS * ROUNDS; i++)
      expected = expected * expected + (cl_uint)(i % ROUNDS);
    double start = now();
    for (size_t i = 0; i < CHURNS * count; i++) {
      launch(queues[i % count], kernels[i % count], 1, NULL);
      CL(clFlush(queues[i % count]));
    }
    for (size_t i = 0; i < count; i++)
      CHECK(read_number(queues[i], states[i]) == expected);
    seconds = now() - start;
  }
  return seconds;
}
