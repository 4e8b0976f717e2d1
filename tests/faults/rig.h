// What the fault tests share: a machine for the test driver, and a runtime with a few arrays whose
// right contents are tracked on the host.
#ifndef TESTS_FAULTS_RIG_H
#define TESTS_FAULTS_RIG_H

#include "tests/driver/driver.h"
#include "tests/support/support.h"

// How long a test waits for what must happen before calling it a hang.
#define PATIENCE 30.0

// Polls until the condition holds.
#define await(condition)                                                                           \
  for (double since_ = seconds_now(); !(condition); nap())                                         \
  cr_assert(seconds_now() - since_ < PATIENCE, "never true: %s", #condition)

double seconds_now(void);
void nap(void);

// Every object of the driver is freed, at the latest after `seconds`, and none was misused.
void expect_driver_clean(double seconds);

// The entries of a folder, such as /proc/self/task.
size_t count_entries(const char *folder);

// ---- The machine -------------------------------------------------------------------------------

// Two GPUs and a CPU that shares the host's memory, each on its own platform. Beta's offers USM.
enum {
  ALPHA,
  BETA,
  GAMMA,
  DEVICES
};
driver_machine three_devices(void);
void install_three_devices(void);
void install_three_modelled_devices(void); // Their clocks are DRIVER_CLOCK_MODELLED.

// ---- The rig -----------------------------------------------------------------------------------

// `advance` and `killer` both apply `advanced` to each word; `mix` adds a second array as well, and
// `tile` is `advance` in two dimensions.
extern const char kernel_source[];

// Applying it twice, or not at all, shows.
static inline uint32_t advanced(uint32_t word) {
  return word * 3 + 1;
}

enum {
  WORDS = 256,
  ARRAYS = 6
};

typedef struct array {
  yoke_buffer *buffer; // Named "array 0" and so on. It wraps `words`.
  uint32_t words[WORDS];
  uint32_t expected[WORDS];
  int host_calls;
} array;

typedef struct rig {
  yoke_runtime *runtime;
  yoke_kernel *advance, *killer, *mix;
  yoke_graph *graph;   // What the next rig_submit runs.
  yoke_stream *stream; // Unless NULL, it gets the launches, and rig_submit adds a marker.
  array arrays[ARRAYS];
  char log[8192];
} rig;

// The policy defaults to round-robin, and the cache to off.
void rig_open(rig *self, yoke_runtime_options options);

void rig_use_stream(rig *self);

// It may be asked while yoke's threads are logging.
bool rig_has_logged(const rig *self, const char *text);

// Releases every handle, whatever the write-backs say.
void rig_release(rig *self);

// As rig_release, and expects a clean driver.
void rig_close(rig *self);

// Has PoCL compile the kernels now, so that this does not count against a device's timeout.
void warm_up(void);

// Each adds a node and updates what the array is expected to hold. `device` may be YOKE_ANY_DEVICE.
yoke_node rig_launch(rig *self, yoke_kernel *kernel, size_t target, size_t device);
yoke_node rig_advance(rig *self, size_t target, size_t device);
yoke_node rig_mix(rig *self, size_t target, size_t source, size_t device);
yoke_node rig_advance_on_host(rig *self, size_t target);
yoke_node rig_fill(rig *self, size_t target, uint32_t word);

// Submits the graph and starts a new one.
yoke_run *rig_submit(rig *self, yoke_run_options options);

// Waits for the run and releases it.
yoke_status finish(yoke_run *run);
yoke_status rig_run(rig *self);

// Runs chains over every array that cross all devices, and checks the results.
void rig_exercise(rig *self);

void expect_right(rig *self, size_t index);
void expect_all_right(rig *self);

// Reading the array is an error that names it.
void expect_lost(rig *self, size_t index);

yoke_device_info rig_device(const rig *self, size_t device);
yoke_device_totals rig_totals(const rig *self, size_t device);

#endif
