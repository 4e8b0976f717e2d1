#include "tests/api/fixture.h"

#include <yoke_image.h>
#include <yoke_opencl.h>

TestSuite(parameters, .init = open_plain, .fini = close_all);

Test(parameters, have_names_types_kinds_and_scalars) {
  yoke_kernel *kernel = kernel_from("typedef struct { int a; float b; } pair;"
                                    "kernel void f(global const float4 *x, uint n, pair p,"
                                    "              local short *room) {}",
                                    "f", NULL);
  const yoke_parameter expected[] = {
      {.name = "x", .type = "float4*", .scalar = "float", .kind = YOKE_ARG_BUFFER},
      {.name = "n", .type = "uint", .scalar = "uint", .kind = YOKE_ARG_VALUE},
      {.name = "p", .type = "pair", .kind = YOKE_ARG_VALUE},
      {.name = "room", .type = "short*", .scalar = "short", .kind = YOKE_ARG_LOCAL}};
  yoke_kernel_info info = {0};
  yoke_parameter own = {0};
  OK(yoke_kernel_query(kernel, 1, &info));
  cr_assert_eq(info.parameter_count, 4);
  for (size_t i = 0; i < 4; i++) {
    OK(yoke_kernel_parameter(kernel, 1, i, &own));
    cr_expect_str_eq(own.name, expected[i].name);
    cr_expect_str_eq(own.type, expected[i].type);
    cr_expect_str_eq(own.scalar ? own.scalar : "", expected[i].scalar ? expected[i].scalar : "");
    cr_expect_eq(own.kind, expected[i].kind);
  }
  FAILS(yoke_kernel_parameter(kernel, 1, 4, &own), YOKE_ERROR_INVALID, "no parameter 4");
  FAILS(yoke_kernel_parameter(kernel, 2, 0, &own), YOKE_ERROR_INVALID, "device 2");
  FAILS(yoke_kernel_parameter(kernel, 1, 0, NULL), YOKE_ERROR_INVALID, "NULL");
  FAILS(yoke_kernel_parameter(NULL, 1, 0, &own), YOKE_ERROR_INVALID, "NULL");
  FAILS(yoke_kernel_parameter(kernel_from("oops", "f", NULL), 0, 0, &own), YOKE_ERROR_BUILD,
        "oops");
}

static const char qualified[] =
    "typedef struct { int a; char b; } pair;"
    "kernel __attribute__((reqd_work_group_size(2, 1, 1))) void f("
    "    global const int *restrict a, global volatile int *b, constant int *c, float3 d, pair e,"
    "    read_only image1d_array_t g, write_only image2d_t h, sampler_t i) {}"
    "void say(void) { printf(\"hello\"); }"
    "kernel void talk(void) { say(); }"
    "kernel void is_null(global int *out, global int *x) { *out = x ? 1 : 2; }";

Test(parameters, have_sizes_qualifiers_and_image_types) {
  yoke_kernel *kernel = kernel_from(qualified, "f", NULL);
  const yoke_parameter expected[] = {
      {.qualifiers = YOKE_QUALIFIER_CONST | YOKE_QUALIFIER_RESTRICT},
      {.qualifiers = YOKE_QUALIFIER_VOLATILE},
      {.qualifiers = YOKE_QUALIFIER_CONST | YOKE_QUALIFIER_CONSTANT},
      {.kind = YOKE_ARG_VALUE, .size = 16},
      {.kind = YOKE_ARG_VALUE, .size = 8},
      {.qualifiers = YOKE_QUALIFIER_READ_ONLY, .image_type = YOKE_IMAGE_1D_ARRAY},
      {.qualifiers = YOKE_QUALIFIER_WRITE_ONLY, .image_type = YOKE_IMAGE_2D},
      {.kind = YOKE_ARG_VALUE, .size = 4, .qualifiers = YOKE_QUALIFIER_SAMPLER}};
  for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
    yoke_parameter own = {0};
    OK(yoke_kernel_parameter(kernel, 0, i, &own));
    cr_expect(own.kind == expected[i].kind && own.size == expected[i].size &&
                  own.qualifiers == expected[i].qualifiers &&
                  own.image_type == expected[i].image_type,
              "%s: kind %d, %zu bytes, qualifiers 0x%x, image %u", own.name, own.kind, own.size,
              own.qualifiers, own.image_type);
  }
}

Test(parameters, a_kernel_has_attributes_and_may_print) {
  yoke_kernel_info quiet = {0}, loud = {0};
  OK(yoke_kernel_query(kernel_from(qualified, "f", NULL), 0, &quiet));
  OK(yoke_kernel_query(kernel_from(qualified, "talk", NULL), 0, &loud));
  CONTAINS(quiet.attributes, "reqd_work_group_size(2,");
  cr_assert_str_eq(loud.attributes, "");
  cr_assert(!quiet.prints && loud.prints);
  cr_assert_eq(quiet.private_memory_bytes, 1024); // PoCL's answer for any kernel.
}

Test(parameters, an_empty_region_is_a_null_pointer) {
  yoke_kernel *kernel = kernel_from(qualified, "is_null", NULL);
  yoke_buffer *other = new_buffer(64, NULL);
  const yoke_region regions[] = {yoke_bytes(0, 4), yoke_bytes(8, 0), yoke_rows(8, 4, 0, 8)};
  for (size_t i = 0; i < 6; i++) {
    yoke_arg arg = yoke_part(other, regions[i % 3], YOKE_READ);
    arg.layout = i < 3 ? YOKE_LAYOUT_REGION : YOKE_LAYOUT_BUFFER;
    LAUNCH(kernel, 1, yoke_part(numbers, yoke_bytes(4 * i, 4), YOKE_DISCARD), arg);
  }
  OK(yoke_graph_run(graph));
  for (size_t i = 0; i < 6; i++)
    cr_expect_eq(value_at(numbers, i), i % 3 ? 2 : 1, "launch %zu", i);
}

Test(parameters, a_run_can_wait_for_a_user_event_of_a_device_s_context) {
  cr_assert_null(yoke_runtime_opencl_context(runtime, 2));
  cr_assert_null(yoke_runtime_opencl_context(NULL, 0));
  cl_event event = clCreateUserEvent(yoke_runtime_opencl_context(runtime, 1), NULL);
  add(numbers, 3);
  yoke_run *run;
  OK(yoke_graph_submit(graph, &(yoke_run_options){.wait_events = &event, .wait_event_count = 1},
                       &run));
  cr_assert_eq(yoke_run_wait(run, 0.01), YOKE_PENDING);
  cr_assert_eq(clSetUserEventStatus(event, CL_COMPLETE), CL_SUCCESS);
  cr_assert_eq(value_at(numbers, 0), 3);
  yoke_run_release(run);
  clReleaseEvent(event);
}
