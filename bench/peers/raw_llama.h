// The peer `raw` of workload `llama`: the example's launches in a bare loop on the strongest
// device. Each launch has a kernel object of its own, so no argument is ever set again.
#ifndef YOKE_BENCH_PEERS_RAW_LLAMA_H
#define YOKE_BENCH_PEERS_RAW_LLAMA_H

#include "bench/harness/harness.h"
#include "examples/llama/model.h"

typedef struct bench_raw_llama bench_raw_llama;

// Close it even when this fails.
yoke_status bench_raw_llama_open(const bench_session *session, const llama_model *model,
                                 size_t capacity, bench_raw_llama **out_peer);

// Accepts NULL.
void bench_raw_llama_close(bench_raw_llama *peer);

// As the engine's three, for a first token at position 0 and greedy choices.
yoke_status bench_raw_llama_feed(bench_raw_llama *peer, uint32_t token);
yoke_status bench_raw_llama_advance(bench_raw_llama *peer);
yoke_status bench_raw_llama_take(bench_raw_llama *peer, uint32_t *out_token);

#endif
