// Queues, events and callbacks.
#include "tests/icd/fixture.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

SUITE(order);

Test(order, a_user_event_stalls_its_queue_and_no_other) {
  cl_mem x = new_numbers(0), y = new_numbers(0);
  cl_command_queue stalled = new_queue(0);
  cl_event gate = new_user_event(), *first = new_event(), *second = new_event();
  blend(stalled, x, NULL, 1, gate, first);
  blend(stalled, y, NULL, 2, NULL, second);
  blend(queue, x, NULL, 5, NULL, NULL);
  CL(clFinish(queue));
  expect_numbers(x, 5, 3);
  expect_numbers(y, 0, 1);
  cr_expect(status_of(*first) == CL_QUEUED && status_of(*second) == CL_QUEUED);
  cr_expect_eq(status_of(gate), CL_SUBMITTED);
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
  GIVES(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
  CL(clWaitForEvents(1, second));
  cr_expect_eq(status_of(*first), CL_COMPLETE);
  expect_numbers(x, 16, 9); // With the arguments as they were when it was enqueued.
  expect_numbers(y, 2, 3);
}

Test(order, out_of_order_commands_pass_a_stalled_one_but_not_a_barrier) {
  cl_command_queue own = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem x = new_numbers(0);
  cl_event gate = new_user_event(), *passing = new_event(), *marker = new_event(),
           *last = new_event();
  blend(own, x, NULL, 1, gate, NULL);
  CL(clEnqueueMarkerWithWaitList(own, 0, NULL, marker));
  blend(own, x, NULL, 2, NULL, passing);
  CL(clEnqueueBarrierWithWaitList(own, 0, NULL, NULL));
  blend(own, x, NULL, 4, NULL, last);
  CL(clWaitForEvents(1, passing));
  expect_numbers(x, 2, 3);
  cr_expect(status_of(*marker) == CL_QUEUED && status_of(*last) == CL_QUEUED);
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CL(clFinish(own));
  expect_numbers(x, 25, 27);
}

Test(order, a_failed_user_event_ends_only_what_waits_for_it) {
  cl_mem x = new_numbers(0);
  cl_event gate = new_user_event(), *ended = new_event(), *dependant = new_event();
  blend(queue, x, NULL, 1, gate, ended);
  blend(new_queue(0), x, NULL, 2, *ended, dependant);
  blend(queue, x, NULL, 7, NULL, NULL);
  CL(clSetUserEventStatus(gate, -77));
  GIVES(clWaitForEvents(1, dependant), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  cr_expect(status_of(gate) == -77 && status_of(*ended) < 0);
  GIVES(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, &(cl_uint){0}, 1, &gate, NULL),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  expect_numbers(x, 7, 3);
}

static void *set_soon(void *gate) {
  usleep(20000);
  clSetUserEventStatus(gate, CL_COMPLETE);
  return NULL;
}

Test(order, a_blocking_read_waits_for_another_thread_to_set_an_event) {
  cl_mem x = new_numbers(0);
  cl_event gate = new_user_event();
  pthread_t thread;
  blend(queue, x, NULL, 1, gate, NULL);
  cr_assert_eq(pthread_create(&thread, NULL, set_soon, gate), 0);
  expect_numbers(x, 1, 3);
  pthread_join(thread, NULL);
}

Test(order, a_stalled_command_keeps_what_the_program_releases) {
  cl_mem x = new_numbers(0), y = MADE(clCreateBuffer, context, 0, BYTES, NULL);
  cl_command_queue own = MADE(clCreateCommandQueue, context, device, 0);
  cl_event gate = new_user_event(), *last = new_event();
  cl_uint late[COUNT];
  CL(clEnqueueWriteBuffer(own, y, CL_FALSE, 0, BYTES, late, 1, &gate, NULL));
  blend(own, x, y, 0, NULL, last);
  CL(clReleaseMemObject(y));
  CL(clReleaseCommandQueue(own));
  for (size_t i = 0; i < COUNT; i++)
    late[i] = 9;
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CL(clWaitForEvents(1, last));
  expect_numbers(x, 9, 3);
}

Test(order, an_event_ends_after_those_it_waits_for_though_they_share_no_data) {
  cl_event *slow = new_event(), *quick = new_event();
  cl_mem x = new_numbers(0), y = new_numbers(0);
  slow_set(queue, x, 1, slow);
  CL(clEnqueueFillBuffer(new_queue(0), y, &(cl_uint){0}, 4, 0, 4, 1, slow, quick));
  CL(clWaitForEvents(1, quick));
  cr_expect_eq(status_of(*slow), CL_COMPLETE);
}

Test(order, an_event_ends_with_its_own_command_whatever_follows_it) {
  cl_mem x = new_numbers(0), y = new_numbers(0);
  cl_event dropped, *kept = new_event(), *last = new_event(), gate = new_user_event();
  blend(queue, x, NULL, 1, NULL, &dropped);
  CL(clReleaseEvent(dropped));
  blend(queue, x, NULL, 2, NULL, kept);
  blend(queue, y, NULL, 3, gate, NULL);
  CL(clWaitForEvents(1, kept));
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
  slow_set(queue, y, 7, last);
  while (status_of(*last) != CL_COMPLETE)
    usleep(1000);
  expect_numbers(x, 5, 9);
  expect_numbers(y, 7, 0);
}

Test(order, commands_that_share_only_host_memory_keep_their_order) {
  cl_mem x = new_numbers(0), y = new_numbers(0), z = new_numbers(100);
  cl_uint through[COUNT] = {0}, early[COUNT] = {0};
  slow_set(queue, x, 42, NULL);
  CL(clEnqueueReadBuffer(queue, x, CL_FALSE, 0, BYTES, through, NO_EVENTS));
  CL(clEnqueueWriteBuffer(queue, y, CL_FALSE, 0, BYTES, through, NO_EVENTS));
  expect_numbers(y, 42, 0);
  slow_set(queue, x, 43, NULL);
  CL(clEnqueueReadBuffer(queue, x, CL_FALSE, 0, BYTES, through, NO_EVENTS));
  CL(clEnqueueReadBuffer(queue, z, CL_TRUE, 0, BYTES, through, NO_EVENTS));
  cr_expect_eq(through[5], 105);
  // A blocking command also ends all before it.
  slow_set(queue, x, 44, NULL);
  CL(clEnqueueReadBuffer(queue, x, CL_FALSE, 0, BYTES, early, NO_EVENTS));
  CL(clEnqueueWriteBuffer(queue, y, CL_TRUE, 0, BYTES, through, NO_EVENTS));
  cr_expect_eq(early[COUNT - 1], 44);
}

typedef struct call {
  sem_t made;
  cl_int status, seen;
  cl_event gate; // That it sets, or NULL.
} call;

static void note(cl_event event, cl_int status, void *user) {
  call *own = user;
  own->status = status;
  own->seen = status_of(event);
  if (own->gate)
    clSetUserEventStatus(own->gate, CL_COMPLETE);
  sem_post(&own->made);
}

static void listen_to(cl_event event, cl_int status, call *own) {
  sem_init(&own->made, false, 0);
  CL(clSetEventCallback(event, status, note, own));
}

static void await(call *own, cl_int status) {
  sem_wait(&own->made);
  cr_expect(own->status == status && own->seen <= status, "%d and %d", own->status, own->seen);
}

Test(order, callbacks_come_with_no_wait_and_may_release_other_commands) {
  cl_mem x = new_numbers(0);
  cl_event first = new_user_event(), second = new_user_event(), failing = new_user_event();
  cl_event *held = new_event();
  static call early, running, late, failure;
  blend(queue, x, NULL, 1, first, held);
  blend(queue, x, NULL, 2, second, NULL);
  early.gate = second;
  listen_to(*held, CL_COMPLETE, &early);
  listen_to(*held, CL_RUNNING, &running);
  listen_to(failing, CL_COMPLETE, &failure);
  cr_expect_neq(sem_trywait(&early.made), 0);
  CL(clSetUserEventStatus(first, CL_COMPLETE));
  await(&early, CL_COMPLETE);
  await(&running, CL_RUNNING);
  expect_numbers(x, 5, 9);
  listen_to(*held, CL_COMPLETE, &late);
  await(&late, CL_COMPLETE);
  CL(clSetUserEventStatus(failing, -5));
  await(&failure, -5);
}

#define TIME(event, which)                                                                         \
  INFO(cl_ulong, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_##which)

Test(order, every_kind_of_command_has_times_within_its_life) {
  cl_command_queue timed = new_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_mem x = new_numbers(0), y = new_numbers(0);
  cl_event *events[] = {new_event(), new_event(), new_event(), new_event()}, *untimed = new_event();
  cl_ulong before, after;
  cl_uint number;
  CL(clGetHostTimer(device, &before));
  slow_set(timed, x, 1, events[0]);
  CL(clEnqueueCopyBuffer(timed, x, y, 0, 0, BYTES, 0, NULL, events[1]));
  CL(clEnqueueMarkerWithWaitList(timed, 0, NULL, events[2]));
  CL(clEnqueueReadBuffer(timed, y, CL_TRUE, 0, 4, &number, 0, NULL, events[3]));
  CL(clGetHostTimer(device, &after));
  for (size_t i = 0; i < 4; i++) {
    cl_event own = *events[i];
    cl_ulong times[] = {before,           TIME(own, QUEUED), TIME(own, SUBMIT),
                        TIME(own, START), TIME(own, END),    after + 1000000};
    for (size_t j = 1; j < 6; j++)
      cr_expect_leq(times[j - 1], times[j], "time %zu of command %zu", j, i);
  }
  cr_expect_gt(TIME(*events[0], END) - TIME(*events[0], START), 100000);
  slow_set(queue, x, 1, untimed);
  CL(clFinish(queue));
  GIVES(clGetEventProfilingInfo(*untimed, CL_PROFILING_COMMAND_END, 8, &after, NULL),
        CL_PROFILING_INFO_NOT_AVAILABLE);
}

Test(order, times_follow_the_queue_and_the_wait_list) {
  cl_command_queue timed = new_queue(CL_QUEUE_PROFILING_ENABLE);
  static char bytes[8 << 20];
  cl_mem x = new_numbers(0), y = new_numbers(0), z = new_numbers(0),
         large = keep_memory(MADE(clCreateBuffer, context, 0, sizeof bytes, NULL));
  cl_event *slow = new_event(), *next = new_event(), *other = new_event(), *write = new_event();
  slow_set(timed, x, 1, slow);
  blend(timed, y, NULL, 1, NULL, next);
  blend(new_queue(CL_QUEUE_PROFILING_ENABLE), z, NULL, 1, *next, other);
  CL(clEnqueueWriteBuffer(timed, large, CL_TRUE, 0, sizeof bytes, bytes, 0, NULL, write));
  CL(clWaitForEvents(1, other));
  cr_expect_geq(TIME(*next, START), TIME(*slow, END));
  cr_expect_geq(TIME(*other, START), TIME(*next, END));
  cr_expect_gt(TIME(*write, END), TIME(*write, START));
}
