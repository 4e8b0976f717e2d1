#include "bench/peers/raw_llama.h"

#include "bench/harness/raw.h"
#include "examples/llama/pass.h"

#include <stdlib.h>

struct bench_raw_llama {
  llama_pass pass;
  bench_queue queue;
  const yoke_variant **variants; // That each kernel was built from.
  cl_mem *arrays;
  cl_kernel *built, *launches;
  // A ring of the steps' results, and its counts.
  cl_mem pinned;
  llama_state *states;
  cl_event reads[LLAMA_MAX_STEPS];
  size_t started, taken;
};

static yoke_status bind_launch(bench_raw_llama *self, const llama_launch *launch,
                               cl_kernel *out_kernel) {
  cl_program program;
  cl_int error = clGetKernelInfo(self->built[launch->kernel], CL_KERNEL_PROGRAM, sizeof program,
                                 &program, NULL);
  if (error == CL_SUCCESS)
    *out_kernel = clCreateKernel(program, self->pass.kernels[launch->kernel].name, &error);
  for (cl_uint i = 0; i < launch->operand_count && error == CL_SUCCESS; i++)
    error =
        clSetKernelArg(*out_kernel, i, sizeof(cl_mem), &self->arrays[launch->operands[i].array]);
  return bench_opencl(error, "binding a raw launch");
}

// As yoke does, it takes the first variant that the device can build.
static yoke_status build_kernel(bench_raw_llama *self, size_t index, uint32_t capabilities) {
  const llama_kernel *kernel = &self->pass.kernels[index];
  yoke_status status = YOKE_ERROR_BUILD;
  for (size_t i = 0; i < LLAMA_VARIANTS && status == YOKE_ERROR_BUILD; i++) {
    const yoke_variant *variant = self->variants[index] = &kernel->variants[i];
    if (!(variant->capabilities & ~capabilities))
      status = bench_queue_build(&self->queue, variant->source, kernel->name,
                                 variant->build_options, &self->built[index]);
  }
  return status;
}

static yoke_status prepare(bench_raw_llama *self, uint32_t capabilities) {
  const llama_pass *pass = &self->pass;
  for (size_t i = 0; i < pass->kernel_count; i++)
    BENCH_TRY(build_kernel(self, i, capabilities));
  for (size_t i = 0; i < pass->array_count; i++)
    BENCH_TRY(bench_queue_allocate(&self->queue, pass->arrays[i].bytes, pass->arrays[i].weights,
                                   &self->arrays[i]));
  BENCH_TRY(bench_queue_pin(&self->queue, LLAMA_MAX_STEPS * sizeof *self->states, &self->pinned,
                            (void **)&self->states));
  for (size_t i = 0; i < pass->launch_count; i++)
    BENCH_TRY(bind_launch(self, &pass->launches[i], &self->launches[i]));
  return YOKE_OK;
}

yoke_status bench_raw_llama_open(const bench_session *session, const llama_model *model,
                                 size_t capacity, bench_raw_llama **out_peer) {
  bench_raw_llama *self = *out_peer = calloc(1, sizeof *self);
  if (!self)
    return bench_out_of_memory();
  BENCH_TRY(llama_pass_describe(model, 1, capacity, &self->pass));
  self->arrays = calloc(self->pass.array_count, sizeof *self->arrays);
  self->variants = calloc(self->pass.kernel_count, sizeof *self->variants);
  self->built = calloc(self->pass.kernel_count, sizeof *self->built);
  self->launches = calloc(self->pass.launch_count, sizeof *self->launches);
  if (!self->arrays || !self->variants || !self->built || !self->launches)
    return bench_out_of_memory();
  size_t device = bench_strongest_device(session, 0);
  BENCH_TRY(bench_queue_open(session, device, &self->queue));
  return prepare(self, bench_device(session, device).capabilities);
}

void bench_raw_llama_close(bench_raw_llama *peer) {
  if (!peer)
    return;
  bench_queue_unpin(&peer->queue, peer->pinned, peer->states);
  while (peer->taken < peer->started)
    clReleaseEvent(peer->reads[peer->taken++ % LLAMA_MAX_STEPS]);
  for (size_t i = 0; peer->launches && i < peer->pass.launch_count; i++)
    bench_release_kernel(peer->launches[i]);
  for (size_t i = 0; peer->built && i < peer->pass.kernel_count; i++)
    bench_release_kernel(peer->built[i]);
  for (size_t i = 0; peer->arrays && i < peer->pass.array_count; i++)
    bench_release_memory(peer->arrays[i]);
  bench_queue_close(&peer->queue);
  llama_pass_free(&peer->pass);
  free(peer->launches);
  free(peer->built);
  free(peer->variants);
  free(peer->arrays);
  free(peer);
}

yoke_status bench_raw_llama_feed(bench_raw_llama *peer, uint32_t token) {
  llama_state state = llama_pass_start(&peer->pass, &token, 1, 0, (llama_sampling){0});
  BENCH_TRY(bench_queue_write(&peer->queue, peer->arrays[LLAMA_STATE], &state, sizeof state));
  return bench_raw_llama_advance(peer);
}

yoke_status bench_raw_llama_advance(bench_raw_llama *peer) {
  const llama_pass *pass = &peer->pass;
  size_t slot = peer->started % LLAMA_MAX_STEPS;
  cl_int error = CL_SUCCESS;
  for (size_t i = 0; i < pass->launch_count && error == CL_SUCCESS; i++) {
    const yoke_variant *variant = peer->variants[pass->launches[i].kernel];
    const size_t *local = variant->local;
    size_t global[] = {local[0], 1, pass->launches[i].groups / variant->block[2]};
    error = clEnqueueNDRangeKernel(peer->queue.queue, peer->launches[i], 3, NULL, global, local, 0,
                                   NULL, NULL);
  }
  if (error == CL_SUCCESS)
    error =
        clEnqueueReadBuffer(peer->queue.queue, peer->arrays[LLAMA_STATE], CL_FALSE, 0,
                            sizeof *peer->states, &peer->states[slot], 0, NULL, &peer->reads[slot]);
  BENCH_TRY(bench_opencl(error, "a raw launch"));
  peer->started++;
  return bench_opencl(clFlush(peer->queue.queue), "clFlush");
}

yoke_status bench_raw_llama_take(bench_raw_llama *peer, uint32_t *out_token) {
  size_t slot = peer->taken++ % LLAMA_MAX_STEPS;
  cl_int error = clWaitForEvents(1, &peer->reads[slot]);
  clReleaseEvent(peer->reads[slot]);
  BENCH_TRY(bench_opencl(error, "clWaitForEvents"));
  return llama_pass_choice(&peer->states[slot], out_token);
}
