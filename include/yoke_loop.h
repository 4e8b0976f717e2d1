// Completions on the application's event loop: libuv's, or any other that can poll a descriptor.
//
//   yoke_loop_create_uv(uv_default_loop(), &loop);
//   yoke_loop_submit(loop, graph, &(yoke_run_options){.callback = on_done}, NULL);
//   uv_run(uv_default_loop(), UV_RUN_DEFAULT); // Returns after on_done.
//   yoke_loop_release(loop);
//
// A yoke_loop belongs to the thread that runs the event loop: call these functions only there. None
// of them blocks. It serves any number of runtimes and keeps none alive.
//
// Of yoke.h, these calls may block, so an event loop gives them to yoke_loop_call:
// - yoke_runtime_create, and the release of the last handle that keeps a runtime alive;
// - yoke_buffer_create, yoke_host_acquire, and the last release of a wrapped buffer that has no
//   `released` callback;
// - yoke_kernel_build, yoke_kernel_query, yoke_kernel_parameter and yoke_graph_plan;
// - yoke_graph_run, yoke_run_wait, and those that read or write a file or the cache, which includes
//   creating a kernel whose source has headers;
// - adding a node whose slices are refused, which waits for the build to name the parameter;
// - yoke_graph_submit, when many runs are unfinished.
// To get results without waiting, end the graph with a host node that reads them.
#ifndef YOKE_LOOP_H
#define YOKE_LOOP_H

#include <yoke.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_loop yoke_loop;
struct uv_loop_s; // uv_loop_t

// Callbacks are called by `uv_loop`, which is kept alive while any are pending and otherwise holds
// nothing of yoke's. It must be of the libuv that yoke is linked with.
YOKE_API yoke_status yoke_loop_create_uv(struct uv_loop_s *uv_loop, yoke_loop **out_loop);

// For other event loops: call yoke_loop_dispatch whenever yoke_loop_descriptor is readable.
YOKE_API yoke_status yoke_loop_create(yoke_loop **out_loop);

// It lasts until the last release. Poll it, but do not read or close it. -1 for NULL.
YOKE_API int yoke_loop_descriptor(const yoke_loop *loop);

// Calls the callbacks that are due, in the order in which they fell due, and returns their number.
// They may call anything, this function and the last release included.
YOKE_API size_t yoke_loop_dispatch(yoke_loop *loop);

// The runs and calls whose callbacks are still to come.
YOKE_API size_t yoke_loop_pending(const yoke_loop *loop);

// yoke_graph_submit, with the callback on the loop's thread. It comes once, and never from inside
// this call. A wait on the run does not wait for it. This never waits for earlier runs, so bound
// them yourself with yoke_loop_pending.
YOKE_API yoke_status yoke_loop_submit(yoke_loop *loop, yoke_graph *graph,
                                      const yoke_run_options *options, yoke_run **out_run);

// Its status, with the message that yoke_last_error then gives, goes to the callback.
typedef yoke_status yoke_loop_function(void *user);

// Calls `function` on a thread of its own, where it may block, and then `callback`, which may be
// NULL, on the loop's. Calls are not ordered with each other, or with runs submitted later.
YOKE_API yoke_status yoke_loop_call(yoke_loop *loop, yoke_loop_function *function,
                                    yoke_run_callback *callback, void *user);
YOKE_API void yoke_loop_retain(yoke_loop *loop);

// After the last release no callback is called, though the runs and functions go on. If some were
// pending, libuv needs one more turn to close a handle. Release before closing all handles with
// uv_walk, or that handle's memory is never freed.
YOKE_API void yoke_loop_release(yoke_loop *loop);

// ---- Passing sizes -----------------------------------------------------------------------------

// See the end of yoke.h.
#ifndef YOKE_UNSIZED
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
YOKE_SIZED(yoke_loop_submit,
           (yoke_loop * loop, yoke_graph *graph, const yoke_run_options *options,
            yoke_run **out_run),
           (loop, graph, options, out_run), YOKE_SIZED_INPUT(yoke_run_options, options))

#define yoke_loop_submit yoke_loop_submit_sized
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif
#endif
