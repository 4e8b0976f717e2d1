// Plain OpenCL programs, which know nothing of yoke. Each times something on one device, checks the
// result, and gives the seconds.
#ifndef YOKE_BENCH_DRIVER_PLAIN_H
#define YOKE_BENCH_DRIVER_PLAIN_H

#include <CL/cl.h>
#include <error.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CHECK(condition)                                                                           \
  ((condition) ? (void)0 : (error(0, 0, "%s:%d: %s", __FILE__, __LINE__, #condition), exit(1)))
#define CL(call) CHECK((call) == CL_SUCCESS)

extern const char plain_source[], cg_source[], nbody_source[];
extern cl_context context;
extern cl_command_queue queues[2];

// Sets those. With NULL it takes the first platform.
void open_device(const char *wanted);

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline cl_program build_program(const char *source, const char *options) {
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  CL(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  return program;
}

static inline cl_kernel kernel_of(cl_program program, const char *name) {
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  CHECK(kernel);
  return kernel;
}

// patterns.c
double time_launches(int has_events, int has_reads);
double time_transfer(size_t bytes, int is_write);
double time_build(unsigned salt);
double time_queues(size_t count);

// programs.c. Each gives the time of one step, and takes a size that is 0 for its default.
double time_nbody(size_t size);
double time_stencil(size_t size);
double time_cg(size_t size);
double time_triad(size_t size);

#endif
