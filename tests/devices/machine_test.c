#include "base/loop.h"
#include "devices/machine.h"
#include "runtime/settings.h"
#include "tests/support/support.h"

static yk_settings settings;
static yk_loop loop;
static yk_log silent;
static yk_machine machine;

static yoke_status open_with(yoke_runtime_options options) {
  OK(yk_settings_read(&options, &settings));
  OK(yk_loop_open(&loop));
  return yk_machine_open(&machine, &settings.options, &loop, &silent);
}

static void stop(void) {
  yk_machine_close(&machine);
  yk_loop_close(&loop);
  yk_settings_destroy(&settings);
}

TestSuite(machine, .fini = stop);

Test(machine, each_chosen_device_gets_a_context_with_the_limits) {
  OK(open_with(
      (yoke_runtime_options){.devices = "portable*2", .discrete = true, .memory_limit = 1 << 24}));
  cr_assert_eq(machine.count, 2);
  cr_expect_neq(machine.contexts[0]->handle, machine.contexts[1]->handle);
  for (size_t i = 0; i < machine.count; i++) {
    cr_expect(yk_machine_is_cpu(&machine, i) && !machine.contexts[i]->shares_memory);
    cr_expect_eq(machine.contexts[i]->memory_bytes, 1 << 24);
  }
}

// Closes a machine of sub-devices after a command, and counts the first one's other references. The
// event stands for one that a thread of PoCL's has yet to release.
static cl_uint references_left(bool holds_event) {
  OK(open_with((yoke_runtime_options){.devices = "portable/2"}));
  cl_device_id device = machine.contexts[0]->device->id;
  cl_event event;
  cl_uint count;
  cr_assert_eq(clRetainDevice(device), CL_SUCCESS);
  cr_assert_eq(clEnqueueMarkerWithWaitList(machine.contexts[0]->queues[0], 0, NULL, &event),
               CL_SUCCESS);
  cr_assert_eq(clWaitForEvents(1, &event), CL_SUCCESS);
  if (!holds_event)
    clReleaseEvent(event);
  stop();
  cr_assert_eq(clGetDeviceInfo(device, CL_DEVICE_REFERENCE_COUNT, sizeof count, &count, NULL),
               CL_SUCCESS);
  if (holds_event)
    clReleaseEvent(event);
  return count - 1;
}

Test(closing, a_sub_device_is_released_unless_an_event_still_needs_it) {
  cr_expect_eq(references_left(false), 0);
  machine = (yk_machine){0};
  loop = (yk_loop){0};
  cr_expect_eq(references_left(true), 1);
}

Test(machine, it_fails_unless_a_device_opens) {
  FAILS(open_with((yoke_runtime_options){.devices = "no such device"}), YOKE_ERROR_NO_DEVICE,
        "Portable");
  cr_expect_eq(machine.count, 0);
}

Test(machine, a_lost_device_keeps_its_index_and_its_cause) {
  OK(open_with((yoke_runtime_options){.devices = "portable*2"}));
  yk_machine_lose(&machine, 1, &(yk_error){YOKE_ERROR_DEVICE, "it fell silent"});
  cr_expect(machine.count == 2 && machine.loss_count == 1);
  cr_expect(!machine.is_lost[0] && machine.is_lost[1]);
  OK(yk_error_raise(&machine.losses[0]));
  FAILS(yk_error_raise(&machine.losses[1]), YOKE_ERROR_DEVICE, "was lost: it fell silent");
  SAYS(yk_device_name(&machine, 1).text);
}
