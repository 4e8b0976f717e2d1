// A careless OpenCL program for run_test.sh. It prints its platforms, then prints from kernels that
// share no data, and exits with a launch in flight and nothing released.
#include <CL/cl.h>
#include <stdio.h>

static const char *source = "kernel void say(uint line, uint rounds) {"
                            "  uint state = 1;"
                            "  while (rounds--) state = state * state + 2;"
                            "  if (state && line) printf(\"line %u\\n\", line);"
                            "}";

int main(void) {
  cl_platform_id platforms[8];
  cl_uint count;
  cl_device_id device;
  if (clGetPlatformIDs(8, platforms, &count) ||
      clGetDeviceIDs(*platforms, CL_DEVICE_TYPE_GPU, 1, &device, NULL))
    return 3;
  for (cl_uint i = 0; i < count; i++) {
    char name[256];
    clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
    puts(name);
  }
  fflush(stdout);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "say", NULL);
  for (cl_uint line = 1; line <= 4; line++) {
    clSetKernelArg(kernel, 0, sizeof line, &line);
    clSetKernelArg(kernel, 1, sizeof line, &(cl_uint){line % 2 * 20000000});
    clEnqueueTask(queue, kernel, 0, NULL, NULL);
  }
  clFinish(queue);
  puts("done");
  clSetKernelArg(kernel, 0, sizeof count, &(cl_uint){0});
  return clEnqueueTask(queue, kernel, 0, NULL, NULL) ? 4 : 7;
}
