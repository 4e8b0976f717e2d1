#include "tests/api/fixture.h"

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
