// Programs, binaries, kernels and their arguments.
#include "tests/icd/fixture.h"

#include <stdio.h>

SUITE(programs);

static cl_program from_source(const char *source) {
  return keep_program(MADE(clCreateProgramWithSource, context, 1, &source, NULL));
}

static cl_program from_binary(const unsigned char *binary, size_t size) {
  return keep_program(MADE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL));
}

static cl_program through_binary(cl_program program) {
  static unsigned char binary[1 << 14];
  size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  cr_assert(size && size <= sizeof binary);
  CL(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void *), &(void *){binary}, NULL));
  return from_binary(binary, size);
}

// Its kernel `set` gives every number the value.
static void expect_sets(cl_program program, cl_uint value) {
  cl_kernel kernel = new_kernel(program, "set");
  cl_mem x = new_numbers(0);
  SET(kernel, 0, cl_mem, x);
  CL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, NULL, NO_EVENTS));
  expect_numbers(x, value, 0);
}

#define SETTER "kernel void set(global uint *x) { x[get_global_id(0)] = VALUE; }"

Test(programs, a_binary_keeps_its_options_and_a_program_can_be_built_again) {
  cl_program program = from_source(SETTER);
  char log[4096];
  REFUSES(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "set");
  GIVES(clBuildProgram(program, 0, NULL, "--nonsense", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
  GIVES(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  CL(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
  SAYS(log, "VALUE");
  CL(clBuildProgram(program, 0, NULL, "-DVALUE=7", NULL, NULL));
  cl_program loaded = through_binary(program);
  CL(clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL));
  expect_sets(loaded, 7);
  REFUSES(CL_INVALID_KERNEL_NAME, clCreateKernel, loaded, "other");
  GIVES(clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);
}

Test(programs, a_binary_of_version_1_opens_and_a_damaged_one_says_why_not) {
  unsigned char binary[1024];
  const unsigned char *bytes = binary;
  FILE *file = fopen("tests/icd/version_1.binary", "rb");
  cr_assert(file);
  size_t size = fread(binary, 1, sizeof binary, file);
  fclose(file);
  cl_program program = from_binary(binary, size);
  CL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  expect_sets(program, 7);
  cl_int own = CL_SUCCESS;
  for (size_t cut = 1; cut < size; cut++)
    REFUSES(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &cut, &bytes, &own);
  cr_expect_eq(own, CL_INVALID_BINARY);
  SAYS(last_message, "cut short");
  binary[0] = 'p';
  REFUSES(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &size, &bytes, NULL);
  SAYS(last_message, "another driver");
}

Test(programs, objects_with_headers_link_through_a_library_and_its_binary) {
  cl_program header = from_source("uint nine(void);\n#define VALUE nine()\n");
  cl_program user = from_source("#include \"inner/nine.h\"\n" SETTER);
  cl_program helper = from_source("uint nine(void) { return NINE; }");
  const char *name = "inner/nine.h";
  REFUSES(CL_INVALID_OPERATION, clLinkProgram, context, 0, NULL, NULL, 1, &user, NULL, NULL);
  GIVES(clCompileProgram(user, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL),
        CL_COMPILE_PROGRAM_FAILURE);
  CL(clCompileProgram(user, 0, NULL, NULL, 1, &header, &name, NULL, NULL));
  CL(clCompileProgram(helper, 0, NULL, "-DNINE=9", 0, NULL, NULL, NULL, NULL));
  cl_program library = keep_program(
      MADE(clLinkProgram, context, 0, NULL, "-create-library", 1, &helper, NULL, NULL));
  cl_program both[] = {user, through_binary(library)};
  cr_expect_eq(
      INFO(cl_program_binary_type, clGetProgramBuildInfo, both[1], device, CL_PROGRAM_BINARY_TYPE),
      CL_PROGRAM_BINARY_TYPE_LIBRARY);
  expect_sets(keep_program(MADE(clLinkProgram, context, 0, NULL, NULL, 2, both, NULL, NULL)), 9);
}

Test(programs, a_launch_is_checked_at_once_and_takes_every_kind_of_argument) {
  cl_kernel kernel = kernel_from(kernels_source, "reverse");
  cl_mem x = new_numbers(0);
  struct {
    cl_int first;
    cl_float second;
  } both = {100, 1000};
  size_t four = 4, six = 6;
  char text[32];
  CL(clGetKernelArgInfo(kernel, 3, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
  cr_expect_str_eq(text, "pair");
  cr_expect_eq(INFO(cl_bitfield, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
               CL_KERNEL_ARG_TYPE_RESTRICT);
  cr_expect_eq(INFO(cl_uint, clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
               CL_KERNEL_ARG_ADDRESS_CONSTANT);
  GIVES(clSetKernelArg(kernel, 4, 4, &both), CL_INVALID_ARG_INDEX);
  GIVES(clSetKernelArg(kernel, 0, 4, &both), CL_INVALID_ARG_SIZE);
  GIVES(clSetKernelArg(kernel, 1, 4, &both), CL_INVALID_ARG_VALUE);
  SET(kernel, 0, cl_mem, x);
  SET(kernel, 2, cl_mem, new_numbers(10));
  CL(clSetKernelArg(kernel, 3, sizeof both, &both));
  GIVES(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &four, NULL, NO_EVENTS),
        CL_INVALID_KERNEL_ARGS);
  CL(clSetKernelArg(kernel, 1, 1 << 30, NULL));
  GIVES(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &four, NULL, NO_EVENTS),
        CL_OUT_OF_RESOURCES);
  SAYS(last_message, "local memory");
  CL(clSetKernelArg(kernel, 1, 16, NULL));
  GIVES(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &six, &six, NO_EVENTS),
        CL_INVALID_WORK_GROUP_SIZE);
  GIVES(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &six, &four, NO_EVENTS),
        CL_INVALID_WORK_GROUP_SIZE);
  GIVES(clEnqueueNDRangeKernel(queue, kernel, 4, NULL, &four, NULL, NO_EVENTS),
        CL_INVALID_WORK_DIMENSION);
  cl_kernel clone = MADE(clCloneKernel, kernel);
  SET(kernel, 2, cl_mem, NULL);
  CL(clEnqueueNDRangeKernel(queue, clone, 1, &four, &four, NULL, NO_EVENTS));
  CL(clReleaseKernel(clone));
  cl_uint numbers[6];
  CL(clEnqueueReadBuffer(queue, x, CL_TRUE, 12, sizeof numbers, numbers, NO_EVENTS));
  cr_expect_arr_eq(numbers, ((cl_uint[]){3, 1117, 1116, 1115, 1114, 8}), sizeof numbers);
}
