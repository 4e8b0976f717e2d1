// Extension functions belong to a platform, and USM staging uses them.
#include "tests/faults/rig.h"

#include <stdlib.h>

TestSuite(extensions, .timeout = 120);

static rig test;

static void install_two_with_usm(void) {
  driver_machine machine = three_devices();
  machine.platforms[ALPHA].usm = true;
  machine.recycle_handles = true;
  driver_install(&machine);
}

Test(extensions, a_context_handle_comes_back_on_another_platform, .init = install_two_with_usm) {
  static const char *const names[] = {"alpha", "beta", "gamma"};
  for (size_t i = 0; i < 2 * (size_t)DEVICES; i++) {
    size_t device = i % DEVICES;
    driver_reset();
    rig_open(&test, (yoke_runtime_options){.devices = names[device], .discrete = 1});
    rig_exercise(&test);
    cr_assert_str_eq(rig_device(&test, 0).staging, device == GAMMA ? "mapped" : "usm");
    rig_close(&test);
    cr_assert_eq(driver_count().recycled_contexts, i > 0);
    cr_assert_eq(driver_count().devices[device].usm_transfers > 0, device != GAMMA);
  }
}

Test(extensions, two_platforms_use_their_own_functions_at_once, .init = install_two_with_usm) {
  rig_open(&test, (yoke_runtime_options){0});
  rig_exercise(&test);
  rig_close(&test);
  cr_assert(driver_count().devices[ALPHA].usm_transfers &&
            driver_count().devices[BETA].usm_transfers);
}

Test(extensions, intel_stages_through_usm_beside_pocl) {
  const char *intel = getenv("YOKE_TEST_INTEL");
  if (!intel)
    cr_skip_test("YOKE_TEST_INTEL does not name Intel's libintelocl.so");
  write_text(scratch_path("intel.icd"), intel);
  write_text(scratch_path("pocl.icd"), "libpocl.so.2");
  setenv("OCL_ICD_VENDORS", scratch_path(""), 1);
  for (size_t round = 0; round < 4; round++) {
    size_t intel_device = round % 2;
    rig_open(&test, (yoke_runtime_options){.devices = intel_device ? "portable,intel(r) opencl"
                                                                   : "intel(r) opencl,portable",
                                           .discrete = 1});
    rig_exercise(&test);
    cr_assert_str_eq(rig_device(&test, intel_device).staging, "usm");
    cr_assert_str_eq(rig_device(&test, 1 - intel_device).staging, "mapped");
    cr_assert(rig_totals(&test, 0).bytes_out && rig_totals(&test, 1).bytes_out);
    rig_release(&test);
  }
}
