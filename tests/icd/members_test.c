// The device, and what its members' differences and failures mean to a program.
#include "tests/driver/driver.h"
#include "tests/icd/fixture.h"

#include <stdlib.h>

TestSuite(members, .fini = close_device, .timeout = 120);

Test(members, the_one_device_answers_to_any_type) {
  open_on("libpocl.so.2:icd/libyoke-icd.so:no-such-driver.so");
  cl_uint count;
  CL(clGetPlatformIDs(0, NULL, &count));
  cr_expect_eq(count, 1);
  cr_expect_eq(INFO(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE), CL_DEVICE_TYPE_CPU);
  cl_context own = MADE(clCreateContextFromType, NULL, CL_DEVICE_TYPE_GPU, NULL, NULL);
  cl_device_id gpu = INFO(cl_device_id, clGetContextInfo, own, CL_CONTEXT_DEVICES);
  cr_expect_eq(INFO(cl_device_type, clGetDeviceInfo, gpu, CL_DEVICE_TYPE), CL_DEVICE_TYPE_GPU);
  CL(clReleaseCommandQueue(MADE(clCreateCommandQueue, context, gpu, 0)));
  CL(clReleaseContext(own));
  GIVES(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_CUSTOM, 1, &gpu, NULL), CL_DEVICE_NOT_FOUND);
  // PoCL has both, and yoke cannot pass them on.
  char extensions[4096];
  CL(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL));
  cr_expect(strstr(extensions, "cl_khr_fp64") && !strstr(extensions, "cl_khr_command_buffer"));
  cr_expect_eq(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES), 0);
  cr_expect_null(clSVMAlloc(context, 0, 4, 0));
}

// rusticl has no doubles. The host would lay its data out for the doubles that the device reports.
Test(members, a_weak_member_costs_no_feature_and_runs_no_other_code) {
  setenv("YOKE_DEVICES", "rusticl,portable", true);
  setenv("YOKE_POLICY", "round-robin", true);
  open_on("libRusticlOpenCL.so.1:libpocl.so.2");
  cr_assert(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_DOUBLE_FP_CONFIG));
  cl_kernel kernel =
      kernel_from("#ifdef cl_khr_fp64\n#define real double\n#else\n#define real float\n#endif\n"
                  "kernel void grow(global real *x) { *x += sizeof(real); }",
                  "grow");
  double number = 0.5;
  cl_mem x = keep_memory(MADE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 8, &number));
  SET(kernel, 0, cl_mem, x);
  for (int i = 0; i < 4; i++)
    CL(clEnqueueTask(queue, kernel, NO_EVENTS));
  CL(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 8, &number, NO_EVENTS));
  cr_expect_eq(number, 32.5);
}

static void open_on_test_driver(const char *policy, const char *second_name) {
  driver_install(&(driver_machine){.platforms = {{"one"}},
                                   .devices = {{"card"}, {second_name, .unified = true}}});
  setenv("YOKE_DEVICES", "all", true);
  setenv("YOKE_POLICY", policy, true);
  open_on(getenv("OCL_ICD_VENDORS"));
  driver_reset(); // yoke has tried each context with a launch.
}

Test(members, code_that_may_need_lockstep_stays_on_the_best_member) {
  open_on_test_driver("round-robin", "other");
  cl_mem x = new_numbers(0);
  cl_kernel kernel = kernel_from(
      "kernel void f(global uint *x, volatile local uint *y) { *y = *x; *x = *y; }", "f");
  SET(kernel, 0, cl_mem, x);
  CL(clSetKernelArg(kernel, 1, 4, NULL));
  for (int i = 0; i < 4; i++)
    CL(clEnqueueTask(queue, kernel, NO_EVENTS));
  CL(clFinish(queue));
  cr_expect(driver_count().devices[0].kernels == 4 && driver_count().devices[1].kernels == 0);
  for (int i = 0; i < 2; i++)
    blend(queue, x, NULL, 0, NULL, NULL);
  expect_numbers(x, 0, 9);
  cr_expect_eq(driver_count().devices[1].kernels, 2); // A piece of each.
}

Test(members, another_kind_of_member_builds_only_for_a_kernel_that_has_worked_long) {
  open_on_test_driver("auto", "other");
  size_t builds = driver_arm(
      (driver_fault){DRIVER_DELAY, DRIVER_clBuildProgram, .devices = 2, .times = DRIVER_ALWAYS});
  cl_mem x = new_numbers(0);
  blend(queue, x, NULL, 1, NULL, NULL);
  expect_numbers(x, 1, 3);
  cr_expect_eq(driver_strikes(builds), 0);
  driver_arm((driver_fault){DRIVER_DELAY, DRIVER_KERNEL, .devices = 1, .times = DRIVER_ALWAYS,
                            .nanoseconds = 200000000});
  cl_uint first = 1, step = 3;
  for (int i = 0; i < 200 && !driver_count().devices[1].kernels; i++) {
    blend(queue, x, NULL, 0, NULL, NULL);
    expect_numbers(x, first *= 3, step *= 3);
  }
  cr_expect(driver_strikes(builds) && driver_count().devices[1].kernels);
}

Test(members, a_drivers_failure_is_an_error_with_yokes_message) {
  open_on_test_driver("auto", NULL);
  cl_mem x = new_numbers(0);
  cl_event *event = new_event();
  driver_arm((driver_fault){DRIVER_FAIL, DRIVER_clEnqueueNDRangeKernel, .kernel = "blend"});
  blend(queue, x, NULL, 1, NULL, event);
  GIVES(clWaitForEvents(1, event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  cr_expect_eq(status_of(*event), CL_OUT_OF_RESOURCES);
  SAYS(last_message, "card");
  SAYS(last_message, "clEnqueueNDRangeKernel");
  GIVES(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, &(cl_uint){0}, NO_EVENTS),
        CL_OUT_OF_RESOURCES);
  CL(clEnqueueFillBuffer(queue, x, &(cl_uint){2}, 4, 0, BYTES, NO_EVENTS));
  blend(queue, x, NULL, 1, NULL, NULL);
  expect_numbers(x, 7, 0);
}
