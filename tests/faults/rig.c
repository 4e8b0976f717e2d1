#include "tests/faults/rig.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

const char kernel_source[] =
    "#define ADVANCE(word) word = word * 3 + 1\n"
    "kernel void advance(global uint *x) { ADVANCE(x[get_global_id(0)]); }\n"
    "kernel void killer(global uint *x) { ADVANCE(x[get_global_id(0)]); }\n"
    "kernel void mix_in(global uint *x, global const uint *y) {\n"
    "  ADVANCE(x[get_global_id(0)]) + y[get_global_id(0)];\n"
    "}\n"
    "kernel void tile(global uint *x, uint pitch) {\n"
    "  ADVANCE(x[get_global_id(1) * pitch + get_global_id(0)]);\n"
    "}\n";

double seconds_now(void) {
  return (double)uv_hrtime() * 1e-9;
}

void nap(void) {
  uv_sleep(1);
}

void expect_driver_clean(double seconds) {
  uint64_t left = driver_await_no_objects(seconds);
  driver_counts counts = driver_count();
  cr_assert_eq(left, 0,
               "leaked %lu sub-devices, %lu contexts, %lu queues, %lu buffers, %lu programs, %lu "
               "kernels and %lu events",
               counts.live[DRIVER_SUB_DEVICE], counts.live[DRIVER_CONTEXT],
               counts.live[DRIVER_QUEUE], counts.live[DRIVER_BUFFER], counts.live[DRIVER_PROGRAM],
               counts.live[DRIVER_KERNEL_OBJECT], counts.live[DRIVER_EVENT]);
  cr_assert_eq(counts.misuses, 0, "the driver was misused, as printed above");
}

size_t count_entries(const char *folder) {
  DIR *stream = opendir(folder);
  cr_assert_not_null(stream, "cannot list %s", folder);
  size_t count = 0;
  for (const struct dirent *entry; stream && (entry = readdir(stream));)
    count += entry->d_name[0] != '.';
  closedir(stream);
  return count;
}

driver_machine three_devices(void) {
  const uint64_t limit = 1 << 20;
  return (driver_machine){
      .platforms = {{.name = "first"}, {.name = "second", .usm = true}, {.name = "third"}},
      .devices = {{"alpha", 0, .allocation_bytes = limit},
                  {"beta", 1, .allocation_bytes = limit},
                  {"gamma", 2, CL_DEVICE_TYPE_CPU, .unified = true, .allocation_bytes = limit}}};
}

void install_three_devices(void) {
  driver_machine machine = three_devices();
  driver_install(&machine);
}

void install_three_modelled_devices(void) {
  driver_machine machine = three_devices();
  for (size_t i = 0; i < DEVICES; i++)
    machine.devices[i].clock = DRIVER_CLOCK_MODELLED;
  driver_install(&machine);
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void keep_log(void *user, yoke_log_level level, const char *message) {
  (void)level;
  rig *self = user;
  pthread_mutex_lock(&log_lock);
  size_t used = strlen(self->log);
  snprintf(self->log + used, sizeof self->log - used, "%s\n", message);
  pthread_mutex_unlock(&log_lock);
}

bool rig_has_logged(const rig *self, const char *text) {
  pthread_mutex_lock(&log_lock);
  bool has_logged = strstr(self->log, text);
  pthread_mutex_unlock(&log_lock);
  return has_logged;
}

void rig_open(rig *self, yoke_runtime_options options) {
  memset(self, 0, sizeof *self);
  options.policy = options.policy ? options.policy : YOKE_POLICY_ROUND_ROBIN;
  options.cache_path = options.cache_path ? options.cache_path : "off";
  options.log = keep_log;
  options.log_user = self;
  OK(yoke_runtime_create(&options, &self->runtime));
  OK(yoke_kernel_create(self->runtime, kernel_source, "advance", NULL, &self->advance));
  OK(yoke_kernel_create(self->runtime, kernel_source, "killer", NULL, &self->killer));
  OK(yoke_kernel_create(self->runtime, kernel_source, "mix_in", NULL, &self->mix));
  OK(yoke_graph_create(self->runtime, &self->graph));
  for (uint32_t i = 0; i < ARRAYS; i++) {
    array *made = &self->arrays[i];
    for (uint32_t word = 0; word < WORDS; word++)
      made->words[word] = made->expected[word] = i * WORDS + word;
    char name[16];
    snprintf(name, sizeof name, "array %u", i);
    OK(yoke_buffer_wrap(self->runtime, made->words, sizeof made->words,
                        &(yoke_buffer_options){.name = name}, &made->buffer));
  }
}

void rig_use_stream(rig *self) {
  OK(yoke_stream_create(self->runtime, &self->stream));
}

void rig_release(rig *self) {
  yoke_stream_release(self->stream);
  yoke_graph_release(self->graph);
  for (size_t i = 0; i < ARRAYS; i++)
    yoke_buffer_release(self->arrays[i].buffer);
  yoke_kernel_release(self->advance);
  yoke_kernel_release(self->killer);
  yoke_kernel_release(self->mix);
  yoke_runtime_release(self->runtime);
}

void rig_close(rig *self) {
  rig_release(self);
  expect_driver_clean(PATIENCE);
}

void warm_up(void) {
  rig warm;
  rig_open(&warm, (yoke_runtime_options){0});
  rig_advance(&warm, 0, 0);
  rig_launch(&warm, warm.killer, 0, 0);
  rig_mix(&warm, 0, 1, 0);
  OK(rig_run(&warm));
  rig_close(&warm);
  driver_reset();
}

static yoke_node add_launch(rig *self, yoke_kernel *kernel, const yoke_arg *args, size_t arg_count,
                            size_t device) {
  yoke_launch launch = {
      .kernel = kernel, .range.global = {WORDS}, .args = args, .arg_count = arg_count};
  if (self->stream) {
    cr_assert_eq(device, YOKE_ANY_DEVICE);
    OK(yoke_stream_launch(self->stream, &launch));
    return YOKE_NO_NODE;
  }
  yoke_node node;
  OK(yoke_graph_launch(self->graph, &launch, &node));
  OK(yoke_node_pin(self->graph, node, device));
  return node;
}

static void advance_words(uint32_t *words) {
  for (size_t i = 0; i < WORDS; i++)
    words[i] = advanced(words[i]);
}

yoke_node rig_launch(rig *self, yoke_kernel *kernel, size_t target, size_t device) {
  advance_words(self->arrays[target].expected);
  yoke_arg arg = yoke_whole(self->arrays[target].buffer, YOKE_READ_WRITE);
  return add_launch(self, kernel, &arg, 1, device);
}

yoke_node rig_advance(rig *self, size_t target, size_t device) {
  return rig_launch(self, self->advance, target, device);
}

yoke_node rig_mix(rig *self, size_t target, size_t source, size_t device) {
  array *to = &self->arrays[target], *from = &self->arrays[source];
  for (size_t i = 0; i < WORDS; i++)
    to->expected[i] = advanced(to->expected[i]) + from->expected[i];
  yoke_arg args[] = {yoke_whole(to->buffer, YOKE_READ_WRITE), yoke_whole(from->buffer, YOKE_READ)};
  return add_launch(self, self->mix, args, 2, device);
}

static yoke_status advance_on_host(void *user, void *const *args) {
  ((array *)user)->host_calls++;
  advance_words(args[0]);
  return YOKE_OK;
}

yoke_node rig_advance_on_host(rig *self, size_t target) {
  array *to = &self->arrays[target];
  advance_words(to->expected);
  yoke_arg arg = yoke_whole(to->buffer, YOKE_READ_WRITE);
  yoke_node node;
  OK(yoke_graph_host(self->graph, advance_on_host, to, &arg, 1, &node));
  return node;
}

yoke_node rig_fill(rig *self, size_t target, uint32_t word) {
  array *to = &self->arrays[target];
  for (size_t i = 0; i < WORDS; i++)
    to->expected[i] = word;
  yoke_node node;
  OK(yoke_graph_fill(self->graph, to->buffer, yoke_all(), &word, sizeof word, &node));
  return node;
}

yoke_run *rig_submit(rig *self, yoke_run_options options) {
  yoke_run *run;
  if (self->stream) {
    OK(yoke_stream_mark(self->stream, &options, &run));
    return run;
  }
  OK(yoke_graph_submit(self->graph, &options, &run));
  yoke_graph_release(self->graph);
  OK(yoke_graph_create(self->runtime, &self->graph));
  return run;
}

yoke_status finish(yoke_run *run) {
  yoke_status status = yoke_run_wait(run, PATIENCE);
  cr_assert_neq(status, YOKE_PENDING, "the run hangs");
  yoke_run_release(run);
  return status;
}

yoke_status rig_run(rig *self) {
  return finish(rig_submit(self, (yoke_run_options){0}));
}

void rig_exercise(rig *self) {
  for (size_t i = 0; i < 4 * (size_t)ARRAYS; i++) {
    rig_advance(self, i % ARRAYS, YOKE_ANY_DEVICE);
    rig_mix(self, (i + 1) % ARRAYS, i % ARRAYS, YOKE_ANY_DEVICE);
  }
  OK(rig_run(self));
  expect_all_right(self);
}

void expect_right(rig *self, size_t index) {
  array *read = &self->arrays[index];
  OK(yoke_host_acquire(read->buffer, yoke_all(), YOKE_READ, NULL));
  cr_assert_arr_eq(read->words, read->expected, sizeof read->words, "array %zu is wrong", index);
  OK(yoke_host_release(read->buffer, yoke_all(), YOKE_READ));
}

void expect_all_right(rig *self) {
  for (size_t i = 0; i < ARRAYS; i++)
    expect_right(self, i);
}

void expect_lost(rig *self, size_t index) {
  char name[32];
  snprintf(name, sizeof name, "array %zu", index);
  FAILS(yoke_host_acquire(self->arrays[index].buffer, yoke_all(), YOKE_READ, NULL),
        YOKE_ERROR_DATA_LOST, name);
}

yoke_device_info rig_device(const rig *self, size_t device) {
  yoke_device_info info = {.struct_size = sizeof info};
  OK(yoke_runtime_device(self->runtime, device, &info));
  return info;
}

yoke_device_totals rig_totals(const rig *self, size_t device) {
  yoke_profile *profile;
  yoke_device_totals totals = {.struct_size = sizeof totals};
  OK(yoke_runtime_profile(self->runtime, &profile));
  OK(yoke_profile_device(profile, device, &totals));
  yoke_profile_release(profile);
  totals.name = NULL;
  return totals;
}
