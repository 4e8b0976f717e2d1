// The launches that yoke's kernel library would add to a graph, captured so that a peer can
// enqueue exactly the same kernels itself.
//
// The linker sends this program's calls of yoke_kernel_create_variants and yoke_graph_launch here
// (see BUILD). They pass through unless a capture is open, and one may be open at a time.
#ifndef YOKE_BENCH_PEERS_CAPTURE_H
#define YOKE_BENCH_PEERS_CAPTURE_H

#include "bench/harness/raw.h"

enum {
  BENCH_SEQUENCE_OPERANDS = 3,
  BENCH_MAX_SEQUENCES = 8
};

typedef struct bench_capture bench_capture;

// Only kernels created from now on can be captured.
yoke_status bench_capture_open(bench_capture **out_capture);

// The launches from now on make up this sequence, and go into no graph. A buffer that is not one of
// the operands is taken for scratch space that nobody reads.
void bench_capture_sequence(bench_capture *capture, size_t sequence,
                            yoke_buffer *const operands[BENCH_SEQUENCE_OPERANDS]);

// Builds, for `queue`, the variants that the runtime's `device` uses. Their kernels must still
// exist.
yoke_status bench_capture_build(bench_capture *capture, size_t device, const bench_queue *queue);

// Stops capturing. The sequences stay.
void bench_capture_stop(bench_capture *capture);

// Each device may be used by one thread at a time.
cl_int bench_capture_enqueue(const bench_capture *capture, size_t sequence, size_t device,
                             cl_command_queue queue, const cl_mem *operands);

// Accepts NULL.
void bench_capture_free(bench_capture *capture);

#endif
