// The test's side of the driver: installing it, faults and counts.
#include "tests/driver/internal.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;
cl_icd_dispatch dispatch_table;
struct _cl_platform_id platforms[DRIVER_MAX_PLATFORMS];
struct _cl_device_id devices[DRIVER_MAX_DEVICES];
driver_counts counts;
bool recycle_handles;
uint64_t install_time;
bool awake;

static struct armed {
  driver_fault fault;
  uint64_t strikes;
} armed[DRIVER_MAX_FAULTS];
static size_t armed_count;

static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static uint64_t wake_count;
static _Thread_local bool is_own_thread;

static const struct {
  const char *name;
  bool refused_when_lost;
} moments[DRIVER_MOMENTS] = {[DRIVER_ANY_CALL] = {"any call", false},
                             [DRIVER_ANY_COMMAND] = {"any command", true},
                             [DRIVER_KERNEL] = {"a kernel", true},
                             [DRIVER_UPLOAD] = {"an upload", true},
                             [DRIVER_DOWNLOAD] = {"a download", true},
                             [DRIVER_OTHER_COMMAND] = {"another command", true},
#define MOMENT(name, refused) [DRIVER_##name] = {#name, refused},
                             DRIVER_CALL_TABLE(MOMENT)};

const char *driver_moment_name(driver_moment moment) {
  return moments[moment].name;
}

static void give_up(const char *reason) {
  fprintf(stderr, "test driver: %s\n", reason);
  abort();
}

static void unsupported(void) {
  give_up("an OpenCL function that it does not implement was called");
}

static void fill_dispatch_table(void) {
  void (*entry)(void) = unsupported;
  for (size_t offset = 0; offset < sizeof dispatch_table; offset += sizeof entry)
    memcpy((char *)&dispatch_table + offset, &entry, sizeof entry);
  register_platform();
  register_device();
  register_memory();
  register_program();
  register_queue();
  register_enqueue();
  register_event();
}

static void install_device(cl_device_id device, driver_device described) {
  pthread_cond_init(&device->work, NULL);
  pthread_cond_init(&device->progress, NULL);
  device->base = (object){.dispatch = &dispatch_table,
                          .kind = DRIVER_SUB_DEVICE,
                          .references = described.name != NULL,
                          .device = device};
  if (!described.type)
    described.type = CL_DEVICE_TYPE_GPU;
  if (!described.memory_bytes)
    described.memory_bytes = 1 << 30;
  if (!described.allocation_bytes)
    described.allocation_bytes = described.memory_bytes / 4;
  if (described.clock_rate == 0)
    described.clock_rate = 1;
  device->described = described;
  device->compute_units = 4;
}

void driver_own_thread(void) {
  is_own_thread = true;
}

void driver_install(const driver_machine *machine) {
  Dl_info library;
  if (platforms[0].dispatch || !dladdr(&dispatch_table, &library))
    give_up("driver_install may be called once, from a program linked to the shared object");
  setenv("OCL_ICD_VENDORS", library.dli_fname, 1);
  setenv("OCL_ICD_PLATFORM_SORT", "none", 1);
  // Kernels then run on the calling thread, and compile once whatever their work-group size.
  setenv("POCL_DEVICES", "basic", 1);
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 1);

  driver_own_thread();
  fill_dispatch_table();
  recycle_handles = machine->recycle_handles;
  install_time = now();
  for (size_t i = 0; i < DRIVER_MAX_PLATFORMS; i++)
    platforms[i] = (struct _cl_platform_id){&dispatch_table, machine->platforms[i]};
  for (size_t i = 0; i < DRIVER_MAX_DEVICES; i++)
    install_device(&devices[i], machine->devices[i]);
}

cl_int misuse(cl_int status, const char *format, ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "test driver: misuse: %s\n", message);
  counts.misuses++;
  return status;
}

static void lose(cl_device_id device, cl_int status) {
  if (device->loss)
    return;
  device->loss = status ? status : CL_DEVICE_NOT_AVAILABLE;
  counts.devices[device - devices].lost = true;
  memory_scramble(device);
  pthread_cond_signal(&device->work);
}

static void pause_unlocked(uint64_t nanoseconds) {
  struct timespec left = {(time_t)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};
  pthread_mutex_unlock(&driver_lock);
  while (nanosleep(&left, &left))
    continue;
  pthread_mutex_lock(&driver_lock);
}

static void ignore_signal(int number) {
  (void)number;
}

static void displace_signals(void) {
  static const int numbers[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGFPE};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    sigaction(numbers[i], &(struct sigaction){.sa_handler = ignore_signal}, NULL);
}

static cl_int apply(driver_fault fault, cl_device_id device) {
  switch (fault.effect) {
  case DRIVER_FAIL:
    return fault.status ? fault.status : CL_OUT_OF_RESOURCES;
  case DRIVER_LOSE:
    lose(device, fault.status);
    break;
  case DRIVER_STALL:
    device->stalled = true;
    break;
  case DRIVER_BLOCK:
    for (uint64_t seen = wake_count; seen == wake_count;)
      pthread_cond_wait(&woken, &driver_lock);
    break;
  case DRIVER_DELAY:
    pause_unlocked(fault.nanoseconds);
    break;
  case DRIVER_DISPLACE_SIGNALS:
    displace_signals();
    break;
  }
  return CL_SUCCESS;
}

static driver_moment family_of(driver_moment moment) {
  return moment < DRIVER_ANY_COMMAND ? DRIVER_ANY_CALL : DRIVER_ANY_COMMAND;
}

static bool matches(const driver_fault *fault, driver_moment moment, cl_device_id device,
                    const char *kernel) {
  if (fault->moment != moment && fault->moment != family_of(moment))
    return false;
  if (fault->kernel && !(kernel && strstr(kernel, fault->kernel)))
    return false;
  if (fault->is_own && !is_own_thread)
    return false;
  if (!device)
    return !fault->devices && fault->effect != DRIVER_LOSE && fault->effect != DRIVER_STALL;
  return !fault->devices || (fault->devices >> (device - devices) & 1);
}

cl_int strike(driver_moment moment, cl_device_id device, const char *kernel, uint64_t *out_delay) {
  counts.moments[moment]++;
  counts.moments[family_of(moment)]++;
  counts.own_moments[moment] += is_own_thread;
  counts.own_moments[family_of(moment)] += is_own_thread;
  cl_int status = CL_SUCCESS;
  for (size_t i = 0; i < armed_count && !status; i++) {
    driver_fault *fault = &armed[i].fault;
    if (armed[i].strikes == fault->times || !matches(fault, moment, device, kernel))
      continue;
    if (fault->skip) {
      fault->skip--;
      continue;
    }
    armed[i].strikes++;
    counts.strikes++;
    if (out_delay && fault->effect == DRIVER_DELAY)
      *out_delay += fault->nanoseconds;
    status = apply(*fault, device);
  }
  return !status && device && moments[moment].refused_when_lost ? device->loss : status;
}

cl_int admit(driver_moment call, const void *handle, driver_kind kind) {
  static const cl_int invalid[DRIVER_KINDS] = {
      CL_INVALID_DEVICE,  CL_INVALID_CONTEXT, CL_INVALID_COMMAND_QUEUE, CL_INVALID_MEM_OBJECT,
      CL_INVALID_PROGRAM, CL_INVALID_KERNEL,  CL_INVALID_EVENT};
  if (object_valid(handle, kind)) {
    cl_int status = strike(call, ((const object *)handle)->device, NULL, NULL);
    if (object_valid(handle, kind)) // Another thread may have released it during a delay.
      return status;
  }
  return misuse(invalid[kind], "%s was given a stale handle", moments[call].name);
}

size_t driver_arm(driver_fault fault) {
  HOLD_LOCK;
  if (armed_count == DRIVER_MAX_FAULTS)
    give_up("more than DRIVER_MAX_FAULTS faults are armed");
  if (!fault.times)
    fault.times = 1;
  armed[armed_count] = (struct armed){fault, 0};
  return armed_count++;
}

uint64_t driver_strikes(size_t fault) {
  HOLD_LOCK;
  return armed[fault].strikes;
}

void driver_lose(size_t device, cl_int status) {
  HOLD_LOCK;
  lose(&devices[device], status);
}

static void wake_all(void) {
  wake_count++;
  pthread_cond_broadcast(&woken);
  for (size_t i = 0; i < DRIVER_MAX_DEVICES; i++) {
    devices[i].stalled = false;
    pthread_cond_signal(&devices[i].work);
  }
}

void driver_wake(void) {
  HOLD_LOCK;
  awake = true;
  wake_all();
}

void driver_reset(void) {
  HOLD_LOCK;
  armed_count = 0;
  awake = false;
  wake_all();
  for (size_t i = 0; i < DRIVER_MAX_DEVICES; i++)
    devices[i].loss = CL_SUCCESS;
  driver_counts fresh = {0};
  memcpy(fresh.live, counts.live, sizeof fresh.live);
  counts = fresh;
}

driver_counts driver_count(void) {
  HOLD_LOCK;
  return counts;
}

uint64_t driver_await_no_objects(double seconds) {
  HOLD_LOCK;
  for (uint64_t deadline = now() + (uint64_t)(seconds * 1e9);; pause_unlocked(200000)) {
    uint64_t left = 0;
    for (size_t kind = 0; kind < DRIVER_KINDS; kind++)
      left += counts.live[kind];
    if (!left || now() >= deadline)
      return left;
  }
}
