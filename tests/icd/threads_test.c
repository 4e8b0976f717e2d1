// Threads that share a queue, hold each other up with user events, and are called back. It has its
// own `main`, since Criterion does not start under ThreadSanitizer.
#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

enum {
  THREADS = 4,
  ROUNDS = 100
};

extern const char kernels_source[];
static cl_device_id device;
static cl_context context;
static cl_command_queue shared;
static cl_program program;
static sem_t called;

static void open_gate(cl_event event, cl_int status, void *gate) {
  CHECK(!status && !clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK(!clReleaseEvent(gate) && !clReleaseEvent(event));
  sem_post(&called);
}

static void *work(void *unused) {
  cl_command_queue own = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  cl_kernel kernel = clCreateKernel(program, "blend", NULL);
  cl_uint number = 1, expected = 1, seen;
  cl_mem x = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, &number, NULL);
  CHECK(!clSetKernelArg(kernel, 0, sizeof(cl_mem), &x) &&
        !clSetKernelArg(kernel, 1, sizeof(cl_mem), NULL));
  for (cl_uint round = 0; round < ROUNDS; round++) {
    cl_event first, second, gate = clCreateUserEvent(context, NULL);
    CHECK(!clSetKernelArg(kernel, 2, sizeof round, &round));
    CHECK(!clEnqueueTask(own, kernel, 0, NULL, &first));
    CHECK(!clEnqueueTask(shared, kernel, 1, &gate, NULL));
    CHECK(!clEnqueueReadBuffer(shared, x, CL_FALSE, 0, 4, &seen, 0, NULL, &second));
    CHECK(!clSetEventCallback(first, CL_COMPLETE, open_gate, gate));
    CHECK(!(round % 2 ? clFinish(shared) : clWaitForEvents(1, &second)) && !clReleaseEvent(second));
    expected = 9 * expected + 4 * round;
    CHECK(seen == expected);
  }
  CHECK(!clReleaseMemObject(x) && !clReleaseKernel(kernel) && !clReleaseCommandQueue(own));
  return unused;
}

int main(void) {
  setenv("YOKE_DRIVERS", "libpocl.so.2", 1);
  setenv("OCL_ICD_VENDORS", "icd/libyoke-icd.so", 1);
  setenv("YOKE_DEVICES", "portable/2", 1);
  sem_init(&called, 0, 0);
  CHECK(!clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  shared = clCreateCommandQueue(context, device, 0, NULL);
  program = clCreateProgramWithSource(context, 1, &(const char *){kernels_source}, NULL, NULL);
  CHECK(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++)
    CHECK(!pthread_create(&threads[i], NULL, work, NULL));
  for (size_t i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
  for (int i = 0; i < THREADS * ROUNDS; i++)
    sem_wait(&called);
  CHECK(!clReleaseProgram(program) && !clReleaseCommandQueue(shared) && !clReleaseContext(context));
}
