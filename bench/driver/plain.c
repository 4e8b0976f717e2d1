#include "bench/driver/plain.h"

cl_context context;
cl_command_queue queues[2];

void open_device(const char *wanted) {
  cl_platform_id platforms[16];
  cl_uint count, chosen = 0;
  CL(clGetPlatformIDs(16, platforms, &count));
  for (char name[256]; wanted; chosen++) {
    CHECK(chosen < count && chosen < 16);
    CL(clGetPlatformInfo(platforms[chosen], CL_PLATFORM_NAME, sizeof name, name, NULL));
    if (strcmp(name, wanted) == 0)
      break;
  }
  cl_device_id device;
  CL(clGetDeviceIDs(platforms[chosen], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  for (size_t i = 0; i < 2; i++)
    CHECK(queues[i] = clCreateCommandQueue(context, device, 0, NULL));
}
