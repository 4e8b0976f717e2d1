// StarPU on the runtime's devices: asynchronous codelets under dmdas, with calibrated models.
// One may exist at a time. Its workers are paused except during a run.
#ifndef YOKE_BENCH_PEERS_STARPU_H
#define YOKE_BENCH_PEERS_STARPU_H

#include "bench/harness/raw.h"

typedef struct bench_starpu bench_starpu;

enum {
  BENCH_STARPU_MAX_DEVICES = 8,
  BENCH_STARPU_MAX_BLOCKS = 6
};

typedef struct bench_starpu_task bench_starpu_task;

// Enqueues a task's launches without waiting. `memory` holds its blocks on that device.
typedef cl_int bench_starpu_enqueue(const bench_starpu_task *task, size_t worker,
                                    cl_command_queue queue, const cl_mem *memory);

struct bench_starpu_task {
  bench_starpu_enqueue *enqueue;
  void *user;
  size_t index;  // For `enqueue`.
  uint32_t kind; // Tasks of one kind take equally long.
  int priority;
  // It may read and write the first block, and reads the others. Earlier tasks that conflict with
  // that come first, and so do those in `after`, which must outlive the peer.
  size_t block_count;
  size_t blocks[BENCH_STARPU_MAX_BLOCKS];
  size_t after_count;
  const uint32_t *after;
};

typedef struct bench_starpu_job {
  uint32_t capabilities; // Each device that has them gets a worker.
  size_t block_count, task_count;
  bool short_tasks; // Under 100 µs, for which a deeper queue matters more than the order.
} bench_starpu_job;

// YOKE_ERROR_NO_DEVICE says why StarPU cannot use the devices. Close the peer in any case.
yoke_status bench_starpu_open(const bench_session *session, bench_starpu_job job,
                              bench_starpu **out_peer);
void bench_starpu_close(bench_starpu *peer);

size_t bench_starpu_worker_count(const bench_starpu *peer);

// The runtime's number for the worker's device, and StarPU's queue for it.
size_t bench_starpu_device(const bench_starpu *peer, size_t worker);
const bench_queue *bench_starpu_queue(const bench_starpu *peer, size_t worker);

// Zeroed host memory for all the blocks, pinned if there is a GPU. Call it once; the peer frees it.
yoke_status bench_starpu_allocate(bench_starpu *peer, size_t size, void **out_memory);

// Blocks and tasks are numbered from 0 as they are added.
void bench_starpu_add_block(bench_starpu *peer, void *memory, size_t size);
void bench_starpu_add_task(bench_starpu *peer, const bench_starpu_task *task);

// Runs the tasks until StarPU has a time for every kind on every worker, calling `prepare`, which
// may be NULL, before each run. Gives the number of runs.
yoke_status bench_starpu_calibrate(bench_starpu *peer, yoke_status (*prepare)(void *), void *state,
                                   size_t *out_runs);

// A run is resume, run and pause. With `to_host`, it ends with every block on the host.
void bench_starpu_resume(bench_starpu *peer);
yoke_status bench_starpu_run(bench_starpu *peer, bool to_host);
void bench_starpu_pause(bench_starpu *peer);

// Makes the host's memory of every block current, or with `overwrite` makes it the only copy.
yoke_status bench_starpu_acquire_blocks(bench_starpu *peer, bool overwrite);

#endif
