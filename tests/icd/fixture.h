// What the driver's suites share. They are plain OpenCL programs, and reach it through the loader.
#pragma once

#include <CL/cl.h>
#include <criterion/criterion.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#define GIVES(call, expected)                                                                      \
  do {                                                                                             \
    cl_int given = (call);                                                                         \
    cr_assert_eq(given, expected, "%s gave %d: %s", #call, given, last_message);                   \
  } while (0)

#define CL(call) GIVES(call, CL_SUCCESS)

// For a function that stores its error through its last argument.
#define MADE(function, ...)                                                                        \
  ({                                                                                               \
    cl_int made_error;                                                                             \
    __auto_type made = function(__VA_ARGS__, &made_error);                                         \
    cr_assert(made && !made_error, #function " gave %d: %s", made_error, last_message);            \
    made;                                                                                          \
  })

#define REFUSES(expected, function, ...)                                                           \
  do {                                                                                             \
    cl_int made_error;                                                                             \
    cr_assert_null(function(__VA_ARGS__, &made_error));                                            \
    GIVES(made_error, expected);                                                                   \
  } while (0)

#define INFO(type, function, ...)                                                                  \
  ({                                                                                               \
    type answer;                                                                                   \
    CL(function(__VA_ARGS__, sizeof(type), &answer, NULL));                                        \
    answer;                                                                                        \
  })

#define NO_EVENTS 0, NULL, NULL
#define SET(kernel, index, type, value)                                                            \
  CL(clSetKernelArg(kernel, index, sizeof(type), &(type){value}))
#define SAYS(whole, text) cr_assert(strstr(whole, text), "'%s' is not in: %s", text, whole)

enum {
  COUNT = 256, // Of the numbers in a buffer.
  BYTES = COUNT * sizeof(cl_uint)
};

extern const char kernels_source[], images_source[];
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;
extern char last_message[4096]; // That the context's callback was given.

// Has the loader find only yoke, and yoke the drivers, and makes the three objects above. Unless
// the environment has others, the members are two discrete halves of the CPU that take turns.
void open_on(const char *drivers);
void open_device(void);
void close_device(void);

#define SUITE(name) TestSuite(name, .init = open_device, .fini = close_device, .timeout = 120)

// These last until close_device.
cl_command_queue new_queue(cl_command_queue_properties flags);
cl_mem keep_memory(cl_mem memory);
cl_program keep_program(cl_program program);
cl_event *new_event(void); // A place for one.
cl_event new_user_event(void);
cl_kernel new_kernel(cl_program program, const char *name);
cl_kernel kernel_from(const char *source, const char *name);

// Number i is `first` + i.
cl_mem new_numbers(cl_uint first);
void expect_numbers(cl_mem buffer, cl_uint first, cl_uint step);

// On all the numbers of `x`. `wait` and `out_event` may be NULL.
void blend(cl_command_queue on, cl_mem x, cl_mem y, cl_uint k, cl_event wait, cl_event *out_event);
void slow_set(cl_command_queue on, cl_mem x, cl_uint value, cl_event *out_event);

cl_int status_of(cl_event event);
