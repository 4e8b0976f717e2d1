// OpenCL used directly, as the peers use it, on the devices that the runtime opened.
#ifndef YOKE_BENCH_HARNESS_RAW_H
#define YOKE_BENCH_HARNESS_RAW_H

#include "bench/harness/harness.h"

#include <CL/cl.h>

// A context of its own with one in-order queue. Zeroed, it is closed.
typedef struct bench_queue {
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
} bench_queue;

// YOKE_OK for CL_SUCCESS; otherwise a failure that names `call`.
yoke_status bench_opencl(cl_int error, const char *call);

// The device that a peer with only one would choose: a GPU if there is one, and the most compute
// units, among those with all of `capabilities`. SIZE_MAX if none has them.
size_t bench_strongest_device(const bench_session *session, uint32_t capabilities);

// Close the queue even when this fails.
yoke_status bench_queue_open(const bench_session *session, size_t device, bench_queue *out_queue);
void bench_queue_close(bench_queue *queue);

yoke_status bench_queue_build(const bench_queue *queue, const char *source, const char *function,
                              const char *options, cl_kernel *out_kernel);

// `contents` may be NULL.
yoke_status bench_queue_allocate(const bench_queue *queue, size_t size, const void *contents,
                                 cl_mem *out_memory);

// Pinned host memory, which lasts until bench_queue_unpin.
yoke_status bench_queue_pin(const bench_queue *queue, size_t size, cl_mem *out_memory,
                            void **out_address);
void bench_queue_unpin(const bench_queue *queue, cl_mem memory, void *address);

// These two wait for the copy.
yoke_status bench_queue_write(const bench_queue *queue, cl_mem target, const void *source,
                              size_t size);
yoke_status bench_queue_read(const bench_queue *queue, void *target, cl_mem source, size_t size);

// These two accept NULL.
void bench_release_memory(cl_mem memory);
void bench_release_kernel(cl_kernel kernel);

#endif
