#include "bench/peers/starpu.h"

#include <math.h>
#include <sched.h>
#include <starpu.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

enum {
  MAX_PLATFORMS = 32,
  CALIBRATION_RUNS_PER_WORKER = 20
};

typedef struct entry {
  bench_starpu_task task;
  bench_starpu *peer;
  struct starpu_task *kept; // With explicit dependencies, tasks are destroyed only after the run.
} entry;

struct bench_starpu {
  const bench_session *session;
  bool started, awake, keeps_tasks;
  size_t worker_count, block_count, task_count;
  size_t devices[BENCH_STARPU_MAX_DEVICES];
  bench_queue queues[BENCH_STARPU_MAX_DEVICES];
  void *memory;
  cl_mem pinned;
  const bench_queue *pinner; // NULL unless the memory is pinned.
  starpu_data_handle_t *blocks;
  entry *entries;
  struct starpu_task **predecessors; // Room for those of one task.
  struct starpu_perfmodel model;
  struct starpu_codelet codelet;
  atomic_int error; // The first of the codelets'.
};

static yoke_status starpu_status(int code, const char *call) {
  return code ? yoke_fail(YOKE_ERROR_DEVICE, "%s failed: %s", call, strerror(-code)) : YOKE_OK;
}

// ---- Starting ----------------------------------------------------------------------------------

// StarPU numbers the devices of these types in the order of the platforms. SIZE_MAX if absent.
static size_t starpu_number(cl_device_id wanted, cl_device_type types) {
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint platform_count = 0;
  clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
  size_t number = 0;
  for (cl_uint i = 0; i < BENCH_MIN(platform_count, MAX_PLATFORMS); i++) {
    cl_device_id devices[BENCH_STARPU_MAX_DEVICES];
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[i], types, BENCH_COUNT(devices), devices, &count) != CL_SUCCESS)
      continue;
    for (cl_uint j = 0; j < count && number < BENCH_STARPU_MAX_DEVICES; j++, number++)
      if (devices[j] == wanted)
        return number;
  }
  return SIZE_MAX;
}

static yoke_status choose_devices(bench_starpu *self, uint32_t capabilities,
                                  struct starpu_conf *configuration) {
  const bench_session *session = self->session;
  bool on_cpus = bench_strongest_device(session, capabilities | YOKE_DEVICE_CPU) != SIZE_MAX;
  cl_device_type types =
      CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | (on_cpus ? CL_DEVICE_TYPE_CPU : 0);
  uint64_t machine = 0, taken = 0;
  for (size_t i = 0; i < yoke_runtime_device_count(session->runtime); i++) {
    yoke_device_info info = bench_device(session, i);
    if (capabilities & ~info.capabilities)
      continue;
    size_t number = starpu_number(info.opencl_device, types);
    if (number == SIZE_MAX || taken >> number & 1)
      return yoke_fail(YOKE_ERROR_NO_DEVICE,
                       "StarPU takes up to 8 whole devices, each once; for two on one CPU, set "
                       "POCL_DEVICES=\"basic basic\"");
    taken |= 1ULL << number;
    machine = XXH3_64bits_withSeed(info.name, strlen(info.name), machine + number);
    configuration->workers_opencl_gpuid[self->worker_count] = (unsigned)number;
    self->queues[self->worker_count].device = info.opencl_device;
    self->devices[self->worker_count++] = i;
  }
  configuration->nopencl = (int)self->worker_count;
  configuration->use_explicit_workers_opencl_gpuid = 1;

  // StarPU keeps its link speeds by host name, so each set of devices gets a name of its own.
  char host[32];
  snprintf(host, sizeof host, "yoke-%016llx", (unsigned long long)machine);
  setenv("STARPU_HOSTNAME", host, 1);
  setenv("STARPU_OPENCL_ON_CPUS", on_cpus ? "1" : "0", 1);
  // A worker bound to a core would spin there while the CPU driver's threads wait for it.
  setenv("STARPU_WORKERS_NOBIND", on_cpus ? "1" : "0", 0);
  return YOKE_OK;
}

static yoke_status start(bench_starpu *self, bench_starpu_job job) {
  setenv("STARPU_OPENCL_PIPELINE", job.short_tasks ? "4" : "2", 1);
  setenv("STARPU_SILENT", "1", 0);
  setenv("STARPU_CALIBRATE_MINIMUM", "3", 0);
  struct starpu_conf configuration;
  starpu_conf_init(&configuration);
  configuration.precedence_over_environment_variables = 1;
  configuration.sched_policy_name = "dmdas";
  configuration.ncpus = configuration.ncuda = 0;
  configuration.calibrate = 2; // Forget the kernel times of earlier processes.
  configuration.catch_signals = 0;
  BENCH_TRY(choose_devices(self, job.capabilities, &configuration));

  // Measuring the links moves this thread from core to core, and every runner runs on it.
  cpu_set_t cores;
  bool know_cores = sched_getaffinity(0, sizeof cores, &cores) == 0;
  int code = starpu_init(&configuration);
  if (know_cores)
    sched_setaffinity(0, sizeof cores, &cores);
  BENCH_TRY(starpu_status(code, "starpu_init"));
  self->started = self->awake = true;

  for (size_t i = 0; i < self->worker_count; i++) {
    int number = (int)configuration.workers_opencl_gpuid[i];
    cl_device_id device = NULL;
    if (starpu_worker_get_count() == self->worker_count &&
        starpu_worker_get_devid((int)i) == number)
      starpu_opencl_get_device(number, &device);
    if (device != self->queues[i].device)
      return yoke_fail(YOKE_ERROR_NO_DEVICE, "StarPU did not open device %zu", self->devices[i]);
    starpu_opencl_get_context(number, &self->queues[i].context);
    starpu_opencl_get_queue(number, &self->queues[i].queue);
  }
  return YOKE_OK;
}

static void run_codelet(void **buffers, void *argument) {
  entry *self = argument;
  cl_mem memory[BENCH_STARPU_MAX_BLOCKS];
  for (size_t i = 0; i < self->task.block_count; i++)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU keeps the cl_mem as an integer.
    memory[i] = (cl_mem)((struct starpu_vector_interface *)buffers[i])->dev_handle;
  size_t worker = (size_t)starpu_worker_get_id();
  cl_command_queue queue = self->peer->queues[worker].queue;
  cl_int error = self->task.enqueue(&self->task, worker, queue, memory);
  if (error != CL_SUCCESS)
    atomic_compare_exchange_strong(&self->peer->error, &(int){CL_SUCCESS}, error);
}

static uint32_t footprint(struct starpu_task *task) {
  return ((const entry *)task->cl_arg)->task.kind;
}

yoke_status bench_starpu_open(const bench_session *session, bench_starpu_job job,
                              bench_starpu **out_peer) {
  bench_starpu *self = *out_peer = calloc(1, sizeof *self);
  if (!self)
    return bench_out_of_memory();
  self->session = session;
  self->blocks = calloc(job.block_count + 1, sizeof *self->blocks);
  self->entries = calloc(job.task_count + 1, sizeof *self->entries);
  self->predecessors = calloc(job.task_count + 1, sizeof *self->predecessors);
  if (!self->blocks || !self->entries || !self->predecessors)
    return bench_out_of_memory();
  self->model = (struct starpu_perfmodel){
      .type = STARPU_HISTORY_BASED, .symbol = "yoke_bench", .footprint = footprint};
  self->codelet = (struct starpu_codelet){.opencl_funcs = {run_codelet},
                                          .opencl_flags = {STARPU_OPENCL_ASYNC},
                                          .nbuffers = STARPU_VARIABLE_NBUFFERS,
                                          .model = &self->model};
  yoke_status status = start(self, job);
  bench_starpu_pause(self);
  return status;
}

void bench_starpu_close(bench_starpu *peer) {
  if (!peer)
    return;
  if (peer->started) {
    bench_starpu_resume(peer);
    for (size_t i = 0; i < peer->block_count; i++)
      starpu_data_unregister_no_coherency(peer->blocks[i]);
    if (peer->pinner)
      bench_queue_unpin(peer->pinner, peer->pinned, peer->memory);
    else
      free(peer->memory);
    starpu_shutdown();
  }
  free(peer->blocks);
  free(peer->entries);
  free(peer->predecessors);
  free(peer);
}

size_t bench_starpu_worker_count(const bench_starpu *peer) {
  return peer->worker_count;
}

size_t bench_starpu_device(const bench_starpu *peer, size_t worker) {
  return peer->devices[worker];
}

const bench_queue *bench_starpu_queue(const bench_starpu *peer, size_t worker) {
  return &peer->queues[worker];
}

// ---- Running -----------------------------------------------------------------------------------

yoke_status bench_starpu_allocate(bench_starpu *peer, size_t size, void **out_memory) {
  for (size_t i = 0; i < peer->worker_count && !peer->pinner; i++) {
    yoke_device_info info = bench_device(peer->session, peer->devices[i]);
    if (info.capabilities & YOKE_DEVICE_GPU && size <= info.allocation_bytes)
      peer->pinner = &peer->queues[i];
  }
  if (peer->pinner)
    BENCH_TRY(bench_queue_pin(peer->pinner, size, &peer->pinned, &peer->memory));
  else
    peer->memory = malloc(size);
  if (!peer->memory)
    return bench_out_of_memory();
  *out_memory = memset(peer->memory, 0, size);
  return YOKE_OK;
}

void bench_starpu_add_block(bench_starpu *peer, void *memory, size_t size) {
  starpu_vector_data_register(&peer->blocks[peer->block_count++], STARPU_MAIN_RAM,
                              (uintptr_t)memory, 1, size);
}

void bench_starpu_add_task(bench_starpu *peer, const bench_starpu_task *task) {
  peer->entries[peer->task_count++] = (entry){.task = *task, .peer = peer};
  peer->keeps_tasks |= task->after_count > 0;
}

void bench_starpu_resume(bench_starpu *peer) {
  if (!peer->awake)
    starpu_resume();
  peer->awake = true;
}

void bench_starpu_pause(bench_starpu *peer) {
  for (size_t i = 0; peer->keeps_tasks && i < peer->task_count; i++) {
    if (peer->entries[i].kept)
      starpu_task_destroy(peer->entries[i].kept);
    peer->entries[i].kept = NULL;
  }
  if (peer->awake)
    starpu_pause();
  peer->awake = false;
}

static yoke_status submit(bench_starpu *self, entry *each) {
  const bench_starpu_task *own = &each->task;
  struct starpu_task *task = starpu_task_create();
  task->cl = &self->codelet;
  task->cl_arg = each;
  task->priority = own->priority;
  task->nbuffers = (int)own->block_count;
  for (size_t i = 0; i < own->block_count; i++) {
    task->handles[i] = self->blocks[own->blocks[i]];
    task->modes[i] = i ? STARPU_R : STARPU_RW;
  }
  if (self->keeps_tasks) {
    task->destroy = 0;
    each->kept = task;
    for (size_t i = 0; i < own->after_count; i++)
      self->predecessors[i] = self->entries[own->after[i]].kept;
    starpu_task_declare_deps_array(task, (unsigned)own->after_count, self->predecessors);
  }
  return starpu_status(starpu_task_submit(task), "starpu_task_submit");
}

static void release_block(void *block) {
  starpu_data_release(block);
}

yoke_status bench_starpu_run(bench_starpu *peer, bool to_host) {
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < peer->task_count && status == YOKE_OK; i++)
    status = submit(peer, &peer->entries[i]);
  // Each block starts for the host when its last writer ends.
  for (size_t i = 0; to_host && i < peer->block_count && status == YOKE_OK; i++)
    status = starpu_status(
        starpu_data_acquire_cb(peer->blocks[i], STARPU_R, release_block, peer->blocks[i]),
        "starpu_data_acquire_cb");
  starpu_task_wait_for_all();
  if (status == YOKE_OK && to_host)
    status = bench_starpu_acquire_blocks(peer, false);
  return status != YOKE_OK ? status : bench_opencl(peer->error, "a StarPU codelet");
}

yoke_status bench_starpu_acquire_blocks(bench_starpu *peer, bool overwrite) {
  bool was_awake = peer->awake;
  int code = 0;
  bench_starpu_resume(peer);
  for (size_t i = 0; i < peer->block_count && !code; i++) {
    code = starpu_data_acquire(peer->blocks[i], overwrite ? STARPU_W : STARPU_R);
    if (!code)
      starpu_data_release(peer->blocks[i]);
  }
  if (!was_awake)
    bench_starpu_pause(peer);
  return starpu_status(code, "starpu_data_acquire");
}

static bool is_calibrated(bench_starpu *self) {
  for (size_t worker = 0; worker < self->worker_count; worker++) {
    struct starpu_perfmodel_arch *architecture =
        starpu_worker_get_perf_archtype((int)worker, STARPU_NMAX_SCHED_CTXS);
    for (size_t i = 0; i < self->task_count; i++)
      if (isnan(starpu_perfmodel_history_based_expected_perf(&self->model, architecture,
                                                             self->entries[i].task.kind)))
        return false;
  }
  return true;
}

yoke_status bench_starpu_calibrate(bench_starpu *peer, yoke_status (*prepare)(void *), void *state,
                                   size_t *out_runs) {
  size_t limit = CALIBRATION_RUNS_PER_WORKER * (peer->worker_count + 1);
  for (*out_runs = 0; *out_runs == 0 || (*out_runs < limit && !is_calibrated(peer)); ++*out_runs) {
    if (prepare)
      BENCH_TRY(prepare(state));
    bench_starpu_resume(peer);
    yoke_status status = bench_starpu_run(peer, false);
    bench_starpu_pause(peer);
    BENCH_TRY(status);
  }
  if (!is_calibrated(peer))
    fprintf(stderr, "yoke-bench: StarPU's model is still incomplete after %zu runs\n", limit);
  peer->model.benchmarking = 0; // The timed runs do not pay for measuring.
  return YOKE_OK;
}
