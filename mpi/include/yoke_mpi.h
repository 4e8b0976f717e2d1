// Runs one yoke graph on all the ranks of an MPI communicator.
//
//   yoke_mpi_runtime_create(MPI_COMM_WORLD, NULL, &runtime);
//   yoke_kernel_create(yoke_mpi_runtime_local(runtime), source, "add", NULL, &add);
//   yoke_mpi_buffer_wrap(runtime, 0, x, sizeof x, NULL, &xs); // Rank 0 owns x,
//   yoke_mpi_buffer_wrap(runtime, 1, y, sizeof y, NULL, &ys); // and rank 1 owns y.
//   yoke_mpi_graph_create(runtime, &graph);
//   yoke_arg args[] = {yoke_mpi_whole(xs, YOKE_READ), yoke_mpi_whole(ys, YOKE_READ_WRITE)};
//   yoke_launch launch = {.kernel = add, .range.global = {n}, .args = args, .arg_count = 2};
//   yoke_mpi_graph_launch(graph, &launch, NULL); // It runs on rank 1, which is sent x.
//   if (yoke_mpi_graph_run(graph) != YOKE_OK)
//     puts(yoke_last_error());
//
// Every rank creates the same buffers in the same order, and records the same nodes. A node runs on
// the owner of what it writes. The one rule and the conventions of yoke.h hold, and a function does
// what its namesake there does unless it says otherwise.
//
// A *collective* call is made by every rank, in the same order. It waits for the others to reach
// it, and if it fails on one it fails on all, with the same status and message. With a NULL handle
// it cannot reach the others.
#ifndef YOKE_MPI_H
#define YOKE_MPI_H

#include <mpi.h>
#include <yoke.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct yoke_mpi_runtime yoke_mpi_runtime;
typedef struct yoke_mpi_buffer yoke_mpi_buffer;
typedef struct yoke_mpi_graph yoke_mpi_graph;
typedef struct yoke_mpi_run yoke_mpi_run;

// ---- Runtime -----------------------------------------------------------------------------------

// Collective. It duplicates the communicator, with its error handler. The ranks of a host share out
// the devices that `options` selects, unless it has a `share` function.
//
// MPI must provide MPI_THREAD_MULTIPLE, or else MPI_THREAD_SERIALIZED: then the application must
// not call MPI or another such runtime during a collective call, or while a run has not ended.
YOKE_API yoke_status yoke_mpi_runtime_create(MPI_Comm communicator,
                                             const yoke_runtime_options *options,
                                             yoke_mpi_runtime **out_runtime);

// Collective, and the end of the handle. It waits for the runs, and rank 0 writes the profile of
// all ranks to its `profile_path`. MPI_Finalize first does the same for a runtime that is still
// open, and this then only frees the handle. Buffers, graphs and runs may be released afterwards,
// and buffers acquired. It accepts NULL, and is refused inside a run's callback.
YOKE_API yoke_status yoke_mpi_runtime_close(yoke_mpi_runtime *runtime);

// This rank's runtime, for kernels and ordinary graphs. Retain it to use it after the close.
YOKE_API yoke_runtime *yoke_mpi_runtime_local(const yoke_mpi_runtime *runtime);

// Collective. Rank 0 gets the profile of all ranks' devices on its own clock; the others get NULL.
YOKE_API yoke_status yoke_mpi_runtime_profile(yoke_mpi_runtime *runtime,
                                              yoke_profile **out_profile);

// This rank's, including every run that has ended.
typedef struct yoke_mpi_totals {
  size_t struct_size;
  uint64_t messages_sent;
  uint64_t bytes_sent;
  uint64_t messages_received;
  uint64_t bytes_received;
  uint64_t owned_bytes; // In the buffers that it owns now.
  uint64_t copy_bytes;  // Set aside now for copies of other ranks' bytes.
} yoke_mpi_totals;

YOKE_API yoke_status yoke_mpi_runtime_totals(yoke_mpi_runtime *runtime,
                                             yoke_mpi_totals *out_totals);

// The owner of tile (`row`, `column`) in a 2D block-cyclic layout. The ranks fill a grid of
// `grid_rows` rows, row by row; 0 takes the squarest grid that is no taller than wide. It gives -1,
// which no buffer accepts, unless `grid_rows` divides `ranks`.
YOKE_API int yoke_mpi_block_cyclic(int ranks, int grid_rows, size_t row, size_t column);

// ---- Buffers -----------------------------------------------------------------------------------

// Every rank calls these two, but they do not communicate. Only the owner has the storage, and only
// there do `memory` and `options` count. A buffer cannot be temporary.
YOKE_API yoke_status yoke_mpi_buffer_create(yoke_mpi_runtime *runtime, int owner, size_t size,
                                            const yoke_buffer_options *options,
                                            yoke_mpi_buffer **out_buffer);
YOKE_API yoke_status yoke_mpi_buffer_wrap(yoke_mpi_runtime *runtime, int owner, void *memory,
                                          size_t size, const yoke_buffer_options *options,
                                          yoke_mpi_buffer **out_buffer);
YOKE_API size_t yoke_mpi_buffer_size(const yoke_mpi_buffer *buffer);

// -1 for NULL.
YOKE_API int yoke_mpi_buffer_owner(const yoke_mpi_buffer *buffer);
YOKE_API void yoke_mpi_buffer_retain(yoke_mpi_buffer *buffer);
YOKE_API yoke_status yoke_mpi_buffer_release(yoke_mpi_buffer *buffer);

// Only the owner calls these two. To see bytes on another rank, copy them to a buffer of its own.
YOKE_API yoke_status yoke_mpi_host_acquire(yoke_mpi_buffer *buffer, yoke_region region,
                                           yoke_mode mode, void **out_data);
YOKE_API yoke_status yoke_mpi_host_release(yoke_mpi_buffer *buffer, yoke_region region,
                                           yoke_mode mode);

// The buffer arguments of a distributed graph. It takes no others, and no other graph takes these.
static inline yoke_arg yoke_mpi_part(yoke_mpi_buffer *buffer, yoke_region region, yoke_mode mode) {
  yoke_arg arg = yoke_part(NULL, region, mode);
  arg.value = buffer;
  return arg;
}

static inline yoke_arg yoke_mpi_whole(yoke_mpi_buffer *buffer, yoke_mode mode) {
  return yoke_mpi_part(buffer, yoke_all(), mode);
}

// ---- Graphs ------------------------------------------------------------------------------------

// Recording does not communicate. What only the rank that runs a node can check, it checks at the
// submit. A graph keeps its first error for good.
YOKE_API yoke_status yoke_mpi_graph_create(yoke_mpi_runtime *runtime, yoke_mpi_graph **out_graph);
YOKE_API void yoke_mpi_graph_retain(yoke_mpi_graph *graph);
YOKE_API void yoke_mpi_graph_release(yoke_mpi_graph *graph);

// Each of the next five adds a node. All that it writes has one owner, which runs it. A node that
// writes nothing runs on the owner of its first buffer, or else on rank 0. Its kernel, values and
// `user` are those that this rank gave.
YOKE_API yoke_status yoke_mpi_graph_launch(yoke_mpi_graph *graph, const yoke_launch *launch,
                                           yoke_node *out_node);
YOKE_API yoke_status yoke_mpi_graph_copy(yoke_mpi_graph *graph, yoke_mpi_buffer *target,
                                         yoke_region target_region, yoke_mpi_buffer *source,
                                         yoke_region source_region, yoke_node *out_node);
YOKE_API yoke_status yoke_mpi_graph_fill(yoke_mpi_graph *graph, yoke_mpi_buffer *target,
                                         yoke_region region, const void *pattern,
                                         size_t pattern_size, yoke_node *out_node);
YOKE_API yoke_status yoke_mpi_graph_host(yoke_mpi_graph *graph, yoke_host_function *function,
                                         void *user, const yoke_arg *args, size_t arg_count,
                                         yoke_node *out_node);

// Adds ordinary nodes to `local`, such as those of a yoke_blas call, and does nothing else with it.
// `args` are the node's, with each buffer and region replaced by where those bytes are on this
// rank. The nodes keep to these regions and modes, and to buffers of the function's own. It must
// not keep the arguments' buffers, or call yoke_mpi.
typedef yoke_status yoke_mpi_recorder(void *user, yoke_graph *local, const yoke_arg *args);

// `recorder` is called on the rank that runs the node, inside the first submit and perhaps inside
// later ones. `user` must last as long.
YOKE_API yoke_status yoke_mpi_graph_subgraph(yoke_mpi_graph *graph, yoke_mpi_recorder *recorder,
                                             void *user, const yoke_arg *args, size_t arg_count,
                                             yoke_node *out_node);

// The two nodes may run on different ranks.
YOKE_API yoke_status yoke_mpi_node_after(yoke_mpi_graph *graph, yoke_node node, yoke_node before);
YOKE_API yoke_status yoke_mpi_node_set_name(yoke_mpi_graph *graph, yoke_node node,
                                            const char *name);

// Changes between runs. Swaps, and new values of any node but a subgraph, reuse the plan.
YOKE_API yoke_status yoke_mpi_node_set_arg(yoke_mpi_graph *graph, yoke_node node, size_t index,
                                           yoke_arg arg);
YOKE_API yoke_status yoke_mpi_node_set_range(yoke_mpi_graph *graph, yoke_node node,
                                             const yoke_range *range);

// The two have one size and one owner. One of them may be new to the graph.
YOKE_API yoke_status yoke_mpi_graph_swap(yoke_mpi_graph *graph, yoke_mpi_buffer *first,
                                         yoke_mpi_buffer *second);

// ---- Runs --------------------------------------------------------------------------------------

// Collective. The first submit of a graph, and one after a change, waits for its kernels' builds.
// If the ranks' graphs differ, or one rank cannot run its part, it fails and changes no buffer. Of
// the options it takes only the callback and `relayed`.
//
// A run ends once it has ended on every rank and the earlier runs have, with one status for all.
YOKE_API yoke_status yoke_mpi_graph_submit(yoke_mpi_graph *graph, const yoke_run_options *options,
                                           yoke_mpi_run **out_run);

// Collective.
YOKE_API yoke_status yoke_mpi_graph_run(yoke_mpi_graph *graph);

YOKE_API yoke_status yoke_mpi_run_wait(yoke_mpi_run *run, double seconds);
YOKE_API yoke_status yoke_mpi_run_poll(yoke_mpi_run *run);

// Skips this rank's nodes that have not started, and so what depends on them on other ranks. Any
// number of ranks may call it.
YOKE_API yoke_status yoke_mpi_run_cancel(yoke_mpi_run *run);
YOKE_API void yoke_mpi_run_retain(yoke_mpi_run *run);
YOKE_API void yoke_mpi_run_release(yoke_mpi_run *run);

// ---- Passing sizes -----------------------------------------------------------------------------

// See the end of yoke.h.
#ifndef YOKE_UNSIZED
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
YOKE_SIZED(yoke_mpi_runtime_create,
           (MPI_Comm communicator, const yoke_runtime_options *options,
            yoke_mpi_runtime **out_runtime),
           (communicator, options, out_runtime), YOKE_SIZED_INPUT(yoke_runtime_options, options))
YOKE_SIZED(yoke_mpi_runtime_totals, (yoke_mpi_runtime * runtime, yoke_mpi_totals *out_totals),
           (runtime, out_totals), YOKE_SIZED_OUTPUT(out_totals))
YOKE_SIZED(yoke_mpi_buffer_create,
           (yoke_mpi_runtime * runtime, int owner, size_t size, const yoke_buffer_options *options,
            yoke_mpi_buffer **out_buffer),
           (runtime, owner, size, options, out_buffer),
           YOKE_SIZED_INPUT(yoke_buffer_options, options))
YOKE_SIZED(yoke_mpi_buffer_wrap,
           (yoke_mpi_runtime * runtime, int owner, void *memory, size_t size,
            const yoke_buffer_options *options, yoke_mpi_buffer **out_buffer),
           (runtime, owner, memory, size, options, out_buffer),
           YOKE_SIZED_INPUT(yoke_buffer_options, options))
YOKE_SIZED(yoke_mpi_graph_launch,
           (yoke_mpi_graph * graph, const yoke_launch *launch, yoke_node *out_node),
           (graph, launch, out_node), YOKE_SIZED_LAUNCH(launch))
YOKE_SIZED(yoke_mpi_node_set_arg,
           (yoke_mpi_graph * graph, yoke_node node, size_t index, yoke_arg arg),
           (graph, node, index, arg), YOKE_SIZED_ARG(arg))
YOKE_SIZED(yoke_mpi_graph_submit,
           (yoke_mpi_graph * graph, const yoke_run_options *options, yoke_mpi_run **out_run),
           (graph, options, out_run), YOKE_SIZED_INPUT(yoke_run_options, options))

#define yoke_mpi_runtime_create yoke_mpi_runtime_create_sized
#define yoke_mpi_runtime_totals yoke_mpi_runtime_totals_sized
#define yoke_mpi_buffer_create yoke_mpi_buffer_create_sized
#define yoke_mpi_buffer_wrap yoke_mpi_buffer_wrap_sized
#define yoke_mpi_graph_launch yoke_mpi_graph_launch_sized
#define yoke_mpi_node_set_arg yoke_mpi_node_set_arg_sized
#define yoke_mpi_graph_submit yoke_mpi_graph_submit_sized
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif
#endif
