#include "tests/api/fixture.h"

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(settings, .fini = close_all);

static yoke_device_info info_of(size_t device) {
  yoke_device_info info = {0};
  OK(yoke_runtime_device(runtime, device, &info));
  return info;
}

static yoke_status create(const char *devices) {
  return yoke_runtime_create(&(yoke_runtime_options){.devices = devices, .cache_path = "off"},
                             &runtime);
}

Test(settings, a_selector_names_splits_and_repeats_devices_in_its_own_order) {
  OK(create(" RUSTICL*2 , Portable/1+1,all"));
  cr_assert_eq(yoke_runtime_device_count(runtime), 4);
  for (size_t i = 0; i < 4; i++)
    CONTAINS(info_of(i).platform, i < 2 ? "rusticl" : "Portable");
  cr_assert_eq(info_of(3).compute_units, 1);
  cr_assert(info_of(3).shares_memory);
  cr_assert_str_eq(info_of(0).quirks, "host-clock,device-group-size");
  CONTAINS(yoke_runtime_skipped(runtime, 0), "Clover: it has no devices");
  cr_assert_null(yoke_runtime_skipped(runtime, 100));
}

Test(settings, llvmpipe_is_used_only_when_named) {
  const char *selectors[] = {"all", "cpu", "all,cpu", "cpu,llvmpipe"};
  for (size_t i = 0; i < sizeof selectors / sizeof *selectors; i++) {
    OK(create(selectors[i]));
    size_t used = 0, reasons = 0, is_named = strstr(selectors[i], "llvmpipe") != NULL;
    for (size_t device = 0; device < yoke_runtime_device_count(runtime); device++)
      used += strstr(info_of(device).name, "llvmpipe") != NULL;
    for (size_t reason = 0; yoke_runtime_skipped(runtime, reason); reason++)
      reasons += strstr(yoke_runtime_skipped(runtime, reason), "loops") != NULL;
    cr_assert(used == is_named && reasons == !is_named, "%s", selectors[i]);
    yoke_runtime_release(runtime);
    runtime = NULL;
  }
}

Test(settings, a_driver_that_cannot_write_its_cache_is_named_with_the_cause) {
  write_text(scratch_path("file"), "");
  setenv("POCL_CACHE_DIR", scratch_path("file/cache"), 1);
  FAILS(create("all"), YOKE_ERROR_NO_DEVICE, "cannot make its cache");
  SAYS("file/cache/: not a directory");
}

static bool fails_in_a_child(void) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(create("portable") != YOKE_ERROR_DEVICE || !strstr(yoke_last_error(), "fork"));
  }
  int status;
  return waitpid(child, &status, 0) == child && status == 0;
}

Test(settings, a_child_of_a_process_that_used_opencl_itself_gets_an_error) {
  cl_platform_id platforms[8];
  cl_uint count = 0;
  cr_assert_eq(clGetPlatformIDs(8, platforms, &count), CL_SUCCESS);
  for (cl_uint i = 0; i < count; i++)
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 0, NULL, &(cl_uint){0});
  cr_assert(fails_in_a_child());
}

Test(settings, a_selector_that_matches_nothing_lists_what_exists) {
  FAILS(create("cpu,abacus"), YOKE_ERROR_NO_DEVICE, "no device matches 'abacus'");
  SAYS("(Portable Computing Language)");
  SAYS("llvmpipe");
  FAILS(create("99"), YOKE_ERROR_NO_DEVICE, "no device matches '99'");
  FAILS(create("rusticl/2"), YOKE_ERROR_NO_DEVICE, "cannot be split");
  FAILS(create("portable/1+100000"), YOKE_ERROR_NO_DEVICE, "needs 100001 compute units");
  const char *malformed[] = {"cpu,", "cpu/0", "cpu/", "cpu*65", "cpu/1+", "/2"};
  for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
    FAILS(create(malformed[i]), YOKE_ERROR_INVALID, "cannot read the device selector");
  cr_assert_null(runtime);
}

Test(settings, with_no_platform_the_message_says_what_to_install) {
  cr_assert_eq(mkdir(scratch_path("vendors"), 0700), 0);
  setenv("OCL_ICD_VENDORS", scratch_path("vendors"), 1);
  FAILS(create(NULL), YOKE_ERROR_NO_DEVICE, "pocl-opencl-icd");
  yoke_graph_create(runtime, &graph);
  FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID, "no OpenCL platform was found");
}

// The library that the loader would open for a vendor. The caller frees it.
static char *library_of(const char *vendor) {
  char path[64];
  snprintf(path, sizeof path, "/etc/OpenCL/vendors/%s.icd", vendor);
  char *name = read_text(path);
  name[strcspn(name, "\n")] = '\0';
  return name;
}

Test(settings, a_list_of_drivers_takes_the_place_of_the_loaders) {
  char list[1024], *pocl = library_of("pocl"), *rusticl = library_of("rusticl");
  snprintf(list, sizeof list, "libabsent.so::libm.so.6:%s", pocl);
  setenv("YOKE_DRIVERS", rusticl, 1);
  free(pocl);
  free(rusticl);
  FAILS(create("portable"), YOKE_ERROR_NO_DEVICE, "no device matches 'portable'");
  SAYS("llvmpipe");

  FAILS(
      yoke_runtime_create(&(yoke_runtime_options){.devices = "rusticl", .drivers = list}, &runtime),
      YOKE_ERROR_NO_DEVICE, "no device matches 'rusticl'");
  open_with((yoke_runtime_options){.devices = "portable", .drivers = list});
  CONTAINS(yoke_runtime_skipped(runtime, 0), "driver libabsent.so");
  CONTAINS(yoke_runtime_skipped(runtime, 1), "driver libm.so.6: it is not an installable");
  cr_assert_null(yoke_runtime_skipped(runtime, 2));
  add(numbers, 4);
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 4);
}

Test(settings, a_listed_driver_needs_no_entry_with_the_loader) {
  char *pocl = library_of("pocl");
  cr_assert_eq(mkdir(scratch_path("vendors"), 0700), 0);
  setenv("OCL_ICD_VENDORS", scratch_path("vendors"), 1);
  setenv("YOKE_DRIVERS", "libabsent.so", 1);
  FAILS(create(NULL), YOKE_ERROR_NO_DEVICE, "libabsent.so");
  setenv("YOKE_DRIVERS", pocl, 1);
  free(pocl);
  open_discrete();
  add(numbers, 4);
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 4);
}

Test(settings, the_environment_fills_what_the_options_leave_out) {
  setenv("YOKE_DEVICES", "rusticl", 1);
  setenv("YOKE_MEMORY", "1.5 GiB", 1);
  setenv("YOKE_MAX_ALLOC", "64m", 1);
  setenv("YOKE_QUIRKS", "Paranoid", 1);
  OK(create("portable"));
  CONTAINS(info_of(0).platform, "Portable");
  CONTAINS(info_of(0).quirks, "one-queue");
  cr_assert_eq(info_of(0).memory_bytes, 3u << 29);
  cr_assert_eq(info_of(0).allocation_bytes, 64u << 20);
  cr_assert_not(info_of(0).shares_memory);
}

Test(settings, a_bad_setting_is_named) {
  const char *cases[][2] = {{"YOKE_POLICY", "fastest"}, {"YOKE_MEMORY", "12Q"},
                            {"YOKE_MAX_ALLOC", "-1"},   {"YOKE_TIMEOUT", "soon"},
                            {"YOKE_DISCRETE", "2"},     {"YOKE_TIMING", "some"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    setenv(cases[i][0], cases[i][1], 1);
    FAILS(create("portable"), YOKE_ERROR_INVALID, cases[i][0]);
    unsetenv(cases[i][0]);
  }
  setenv("YOKE_PROFILE", scratch_path("profile.xls"), 1);
  FAILS(create("portable"), YOKE_ERROR_INVALID, "must end in");
  setenv("YOKE_PROFILE", scratch_path("absent/profile.csv"), 1);
  FAILS(create("portable"), YOKE_ERROR_SYSTEM, "cannot write the profile");
}
