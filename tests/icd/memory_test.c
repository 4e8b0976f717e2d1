// Buffers: host pointers, maps, sub-buffers and misuse. model_test.c has rectangles.
#include "tests/icd/fixture.h"

#include <stdlib.h>
#include <sys/mman.h>

SUITE(memory);

static cl_uint *map(cl_mem buffer, cl_map_flags flags) {
  return MADE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, flags, 0, BYTES, NO_EVENTS);
}

Test(memory, a_map_gives_the_host_pointer_even_if_another_buffer_has_it_too) {
  static cl_uint numbers[COUNT];
  for (cl_uint round = 0, expected = 0; round < 2; round++) {
    cl_mem x = keep_memory(MADE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, numbers));
    blend(queue, x, NULL, 1, NULL, NULL);
    cr_assert_eq(map(x, CL_MAP_READ | CL_MAP_WRITE), numbers);
    cr_expect_eq(numbers[7], 3 * expected + 1);
    cr_expect_eq(INFO(cl_uint, clGetMemObjectInfo, x, CL_MEM_MAP_COUNT), 1);
    for (size_t i = 0; i < COUNT; i++)
      numbers[i] = 10;
    CL(clEnqueueUnmapMemObject(queue, x, numbers, NO_EVENTS));
    GIVES(clEnqueueUnmapMemObject(queue, x, numbers, NO_EVENTS), CL_INVALID_VALUE);
    blend(queue, x, NULL, 2, NULL, NULL);
    CL(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, BYTES, numbers, NO_EVENTS));
    cr_expect_eq(numbers[7], expected = 32);
  }
}

Test(memory, a_mapped_pointer_may_be_another_buffers_host_pointer) {
  cl_mem pinned = keep_memory(MADE(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL));
  cl_uint *numbers = map(pinned, CL_MAP_WRITE_INVALIDATE_REGION);
  for (cl_uint i = 0; i < COUNT; i++)
    numbers[i] = i;
  cl_mem x = keep_memory(MADE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, numbers));
  blend(queue, x, NULL, 1, NULL, NULL);
  expect_numbers(x, 1, 3);
}

Test(memory, an_unmap_waits_for_a_read_into_the_map) {
  cl_mem x = new_numbers(0), y = new_numbers(0);
  cl_uint *numbers = map(y, CL_MAP_WRITE);
  slow_set(queue, x, 6, NULL);
  CL(clEnqueueReadBuffer(queue, x, CL_FALSE, 0, BYTES, numbers, NO_EVENTS));
  CL(clEnqueueUnmapMemObject(queue, y, numbers, NO_EVENTS));
  blend(queue, y, NULL, 0, NULL, NULL);
  expect_numbers(y, 18, 0);
}

Test(memory, a_host_pointer_may_be_freed_before_its_buffer) {
  void *page = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cl_mem x = MADE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, page);
  blend(queue, x, NULL, 1, NULL, NULL);
  CL(clFinish(queue));
  cr_assert_eq(mprotect(page, BYTES, PROT_NONE), 0);
  CL(clReleaseMemObject(x));
  expect_numbers(new_numbers(3), 3, 1);
}

static cl_event last_use;
static char calls[8];

static void note(cl_mem memory, void *letter) {
  (void)memory;
  calls[strlen(calls)] = *(char *)letter;
  CL(clWaitForEvents(1, &last_use));
}

Test(memory, destructors_come_in_reverse_once_the_last_sub_buffer_has_gone) {
  cl_mem x = MADE(clCreateBuffer, context, 0, (size_t)2 * BYTES, NULL);
  cl_buffer_region half = {BYTES, BYTES};
  cl_mem part = MADE(clCreateSubBuffer, x, 0, CL_BUFFER_CREATE_TYPE_REGION, &half);
  CL(clSetMemObjectDestructorCallback(x, note, "a"));
  CL(clSetMemObjectDestructorCallback(x, note, "b"));
  CL(clSetMemObjectDestructorCallback(part, note, "c"));
  CL(clReleaseMemObject(x));
  slow_set(queue, part, 1, &last_use);
  cr_expect_str_eq(calls, "");
  CL(clReleaseMemObject(part));
  cr_expect_str_eq(calls, "cba");
  CL(clReleaseEvent(last_use));
}

Test(memory, a_launch_keeps_the_bytes_of_a_new_buffer_that_were_written_first) {
  cl_mem x = keep_memory(MADE(clCreateBuffer, context, 0, BYTES, NULL));
  cl_uint number = 5;
  CL(clEnqueueWriteBuffer(queue, x, CL_TRUE, 8, 4, &number, NO_EVENTS));
  blend(queue, x, NULL, 1, NULL, NULL);
  CL(clEnqueueReadBuffer(queue, x, CL_TRUE, 8, 4, &number, NO_EVENTS));
  cr_expect_eq(number, 16);
}

Test(memory, misuse_gets_its_error) {
  cl_mem x = new_numbers(0);
  cl_mem hidden = keep_memory(MADE(clCreateBuffer, context, CL_MEM_HOST_NO_ACCESS, BYTES, NULL));
  char bytes[BYTES];
  size_t zero[3] = {0}, huge[3] = {0, SIZE_MAX / 2, 0}, extent[3] = {4, 2, 1};
  REFUSES(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, SIZE_MAX, NULL);
  REFUSES(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_READ_ONLY, 4, bytes);
  REFUSES(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, x, 0, CL_BUFFER_CREATE_TYPE_REGION,
          (&(cl_buffer_region){4, 4}));
  REFUSES(CL_INVALID_VALUE, clCreateSubBuffer, hidden, CL_MEM_HOST_READ_ONLY,
          CL_BUFFER_CREATE_TYPE_REGION, (&(cl_buffer_region){0, 4}));
  GIVES(clEnqueueReadBuffer(queue, x, CL_TRUE, SIZE_MAX, 2, bytes, NO_EVENTS), CL_INVALID_VALUE);
  GIVES(clEnqueueReadBuffer(queue, x, CL_TRUE, 1, BYTES, bytes, NO_EVENTS), CL_INVALID_VALUE);
  GIVES(clEnqueueReadBuffer(queue, hidden, CL_TRUE, 0, 4, bytes, NO_EVENTS), CL_INVALID_OPERATION);
  GIVES(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, bytes, 1, NULL, NULL),
        CL_INVALID_EVENT_WAIT_LIST);
  GIVES(
      clEnqueueReadBufferRect(queue, x, CL_TRUE, huge, zero, extent, 8, 0, 0, 0, bytes, NO_EVENTS),
      CL_INVALID_VALUE);
  GIVES(clEnqueueCopyBuffer(queue, x, x, 0, 4, 8, NO_EVENTS), CL_MEM_COPY_OVERLAP);
  GIVES(clEnqueueFillBuffer(queue, x, bytes, 3, 0, 6, NO_EVENTS), CL_INVALID_VALUE);
  REFUSES(CL_INVALID_VALUE, clEnqueueMapBuffer, queue, x, CL_TRUE, CL_MAP_READ, 0, 0, NO_EVENTS);
  expect_numbers(x, 0, 1);
}

Test(limited, a_buffer_larger_than_any_member_is_used_through_sub_buffers, .fini = close_device) {
  enum {
    PART = 1 << 18,
    PARTS = 12
  };
  setenv("YOKE_MEMORY", "1M", true);
  open_device();
  cr_assert_leq(INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE), 1 << 20);
  cl_mem all = keep_memory(MADE(clCreateBuffer, context, 0, (size_t)PART * PARTS, NULL));
  CL(clEnqueueFillBuffer(queue, all, &(cl_uint){1}, 4, 0, (size_t)PART * PARTS, NO_EVENTS));
  for (cl_uint i = 0; i < 2 * PARTS; i++) {
    cl_buffer_region region = {(size_t)i % PARTS * PART, PART};
    blend(queue,
          keep_memory(MADE(clCreateSubBuffer, all, 0, CL_BUFFER_CREATE_TYPE_REGION, &region)), NULL,
          i % PARTS, NULL, NULL);
  }
  cl_uint *numbers = MADE(clEnqueueMapBuffer, queue, all, CL_TRUE, CL_MAP_READ, 0,
                          (size_t)PART * PARTS, NO_EVENTS);
  for (size_t i = 0; i < (size_t)PART * PARTS / 4; i++)
    cr_assert_eq(numbers[i], 9 + 4 * (i * 4 / PART));
  // A launch needs room only for what it touches. One that may touch all of it fits no member.
  blend(queue, all, NULL, 0, NULL, NULL);
  CL(clFinish(queue));
  cl_kernel scatter = kernel_from("kernel void scatter(global uint *x) { x[*x] = 1; }", "scatter");
  SET(scatter, 0, cl_mem, all);
  CL(clEnqueueTask(queue, scatter, NO_EVENTS));
  GIVES(clFinish(queue), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  SAYS(last_message, "scatter");
  CL(clFinish(queue));
}

Test(memory, a_kernel_may_write_what_the_flags_call_read_only) {
  cl_uint zeros[COUNT] = {0};
  cl_mem x = keep_memory(
      MADE(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, BYTES, zeros));
  for (cl_uint i = 0, expected = 1; i < 4; i++, expected = 3 * expected + 1) {
    blend(queue, x, NULL, 1, NULL, NULL);
    expect_numbers(x, expected, 0);
  }
}

Test(memory, a_host_pointer_may_be_to_read_only_pages) {
  static const cl_uint table[COUNT] = {0};
  cl_mem x = new_numbers(0),
         y = keep_memory(MADE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, BYTES, (void *)table));
  blend(queue, x, y, 1, NULL, NULL);
  blend(queue, x, y, 0, NULL, NULL);
  expect_numbers(x, 3, 9);
  expect_numbers(y, 0, 0);
}

Test(memory, a_mapped_buffer_outlasts_the_transfers_from_it) {
  size_t size = 1 << 20;
  cl_mem staging = MADE(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, size, NULL),
         x = keep_memory(MADE(clCreateBuffer, context, 0, size, NULL));
  char *bytes = MADE(clEnqueueMapBuffer, queue, staging, CL_TRUE, CL_MAP_WRITE, 0, size, NO_EVENTS);
  memset(bytes, 1, size);
  slow_set(queue, x, 5, NULL);
  CL(clEnqueueWriteBuffer(queue, x, CL_FALSE, 0, size, bytes, NO_EVENTS));
  CL(clReleaseMemObject(staging));
  expect_numbers(x, 0x01010101, 0);
}

Test(memory, transfers_that_several_cores_copy_keep_their_rows_and_gaps) {
  enum {
    ROW = 4099,
    PITCH = 4111,
    ROWS = 1000,
    SIZE = ROW * ROWS
  };
  static unsigned char dense[SIZE], spaced[PITCH * ROWS];
  for (size_t i = 0; i < SIZE; i++)
    dense[i] = (unsigned char)(1 + i % 251);
  cl_mem x = keep_memory(MADE(clCreateBuffer, context, 0, SIZE, NULL));
  const size_t zero[3] = {0}, extent[] = {ROW, ROWS, 1};
  CL(clEnqueueWriteBuffer(queue, x, CL_FALSE, 0, SIZE, dense, NO_EVENTS));
  CL(clEnqueueReadBufferRect(queue, x, CL_TRUE, zero, zero, extent, ROW, 0, PITCH, 0, spaced,
                             NO_EVENTS));
  size_t wrong = 0;
  for (size_t i = 0; i < sizeof spaced; i++)
    wrong += spaced[i] != (i % PITCH < ROW ? dense[i / PITCH * ROW + i % PITCH] : 0);
  cr_expect_eq(wrong, 0);
}
