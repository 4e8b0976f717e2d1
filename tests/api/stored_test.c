// What the first release stored. Never change these specimens, or how they are made.
#include "tests/api/fixture.h"

#include <CL/cl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>
#include <yoke_program.h>

TestSuite(stored, .fini = close_all);

typedef struct hash {
  uint64_t low, high;
} hash;

static hash hash_of(const void *bytes, size_t size) {
  const XXH128_hash_t sum = XXH3_128bits(bytes, size);
  return (hash){sum.low64, sum.high64 | 1};
}

static hash hash_add(hash start, const char *text) {
  const hash pair[] = {start, hash_of(text, strlen(text))};
  return hash_of(pair, sizeof pair);
}

Test(stored, a_text_in_a_cache_of_version_1_is_found) {
  open_with((yoke_runtime_options){.cache_path = strdupa(scratch_path(""))});
  yoke_device_info info = {0};
  char extensions[1 << 14], name[64], entry[64], text[64];
  OK(yoke_runtime_device(runtime, 0, &info));
  cr_assert_not(clGetDeviceInfo(info.opencl_device, CL_DEVICE_EXTENSIONS, sizeof extensions,
                                extensions, NULL));
  const char *parts[] = {info.platform, info.name, info.driver, extensions, "my key"};
  hash key = {0};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
    key = hash_add(key, parts[i]);
  const hash sum = hash_add(hash_add(key, "{}"), "my text");
  snprintf(name, sizeof name, "v1/%016" PRIx64 "%016" PRIx64 ".text", key.high, key.low);
  snprintf(entry, sizeof entry, "%016" PRIx64 "%016" PRIx64 "\n{}\nmy text", sum.high, sum.low);
  mkdir(scratch_path("v1"), 0700);
  write_text(scratch_path(name), entry);
  yoke_cache_load(runtime, 0, "my key", text, sizeof text);
  cr_assert_str_eq(text, "my text");
}

static char saved[4096];

static size_t read_saved(const char *path) {
  FILE *file = fopen(path, "rb");
  cr_assert_not_null(file);
  const size_t size = fread(saved, 1, sizeof saved, file);
  fclose(file);
  return size;
}

// Two linked sources: `put` stores n times a factor from a header, plus a number from an option.
Test(stored, a_program_of_version_1_loads_and_runs) {
  open_with((yoke_runtime_options){.devices = "portable"});
  yoke_program *program;
  yoke_kernel *kernel;
  OK(yoke_program_load(runtime, saved, read_saved("tests/api/version_1.program"), &program));
  OK(yoke_program_kernel(program, "put", &kernel));
  yoke_program_release(program);
  LAUNCH(keep_kernel(kernel), 1, yoke_whole(numbers, YOKE_READ_WRITE), INT(3));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 305);
}

// Two launches on two devices, then a host function.
static yoke_profile_part read_specimen(void) {
  return (yoke_profile_part){.bytes = saved, .size = read_saved("tests/api/version_1.profile")};
}

static void expect_export(const yoke_profile *profile, const char *name, const char *part,
                          size_t count) {
  OK(yoke_profile_write(profile, scratch_path(name)));
  char *text = read_text(scratch_path(name));
  cr_expect_eq(occurrences(text, part), count, "'%s' in: %s", part, text);
  free(text);
}

Test(stored, a_profile_of_version_1_opens) {
  const yoke_profile_part part = read_specimen();
  yoke_profile *profile;
  OK(yoke_profile_merge(&part, 1, &profile));
  yoke_device_totals totals = {0};
  OK(yoke_profile_device(profile, 1, &totals));
  cr_expect(totals.nodes == 1 && totals.bytes_in == 384 && totals.bytes_out == 384);
  cr_expect(totals.peak_bytes == 384 && totals.largest_allocation == 64 << 20);
  cr_expect_lt(fabs(totals.busy_seconds - 18394e-9) + fabs(totals.transfer_seconds - 7665e-9),
               1e-9);
  expect_export(profile, "a.csv",
                "\n1,1,second,add,1,1489145892,1489146022,1549769980,1549788374,16x6,8x2,384,", 1);
  expect_export(profile, "a.csv", "\n1,2,,host,host,1549917146,1549917146,1549970175,", 1);
  expect_export(profile, "a.json", "\"ph\":\"s\"", 9);
  expect_export(profile, "a.json", "\"cat\":\"transfer\"", 4);
  expect_export(profile, "a.txt", "0.085213 s   5.7%  idle: waiting for nodes on other devices", 1);
  expect_export(profile, "a.txt", "0.42            384    0.000022", 1);
  expect_export(profile, "a.txt", "Critical path: 0.000090 s through 3 nodes", 1);
  yoke_profile_release(profile);
}

Test(stored, a_profile_of_a_later_version_is_named_as_that) {
  const yoke_profile_part part = read_specimen();
  memcpy(saved + sizeof(hash) + strlen("yoke profile"), &(uint32_t){99}, sizeof(uint32_t));
  const hash sum = hash_of(saved + sizeof sum, part.size - sizeof sum);
  memcpy(saved, &sum, sizeof sum);
  yoke_profile *profile;
  FAILS(yoke_profile_merge(&part, 1, &profile), YOKE_ERROR_INVALID, "version 99");
}

Test(stored, the_exports_state_their_versions) {
  const yoke_profile_part part = read_specimen();
  yoke_profile *profile;
  OK(yoke_profile_merge(&part, 1, &profile));
  expect_export(profile, "a.csv", ",384,1\n", 3);
  expect_export(profile, "a.json", "{\"yoke\":{\"version\":1,", 1);
  expect_export(profile, "a.svg", "data-yoke-version=\"1\"", 1);
  yoke_profile_release(profile);
}
