// The public functions and callbacks, each with its result and its parameters. Lines are only
// added.
#include <yoke_image.h>
#include <yoke_loop.h>
#include <yoke_mpi.h>
#include <yoke_opencl.h>
#include <yoke_program.h>
#include <yoke_sparse.h>

#define FUNCTION(name, result, ...)                                                                \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)),              \
                 #name " has changed its type")

FUNCTION(yoke_version, const char *, void);
FUNCTION(yoke_status_text, const char *, yoke_status);
FUNCTION(yoke_last_error, const char *, void);
FUNCTION(yoke_fail, yoke_status, yoke_status, const char *, ...);
FUNCTION(yoke_log_function, void, void *, yoke_log_level, const char *);
FUNCTION(yoke_share_function, void, void *, const struct yoke_device_info *const *, size_t,
         uint32_t *);
FUNCTION(yoke_runtime_create, yoke_status, const yoke_runtime_options *, yoke_runtime **);
FUNCTION(yoke_runtime_retain, void, yoke_runtime *);
FUNCTION(yoke_runtime_release, void, yoke_runtime *);
FUNCTION(yoke_runtime_device_count, size_t, const yoke_runtime *);
FUNCTION(yoke_runtime_device, yoke_status, const yoke_runtime *, size_t, yoke_device_info *);
FUNCTION(yoke_runtime_skipped, const char *, const yoke_runtime *, size_t);
FUNCTION(yoke_cache_store, yoke_status, yoke_runtime *, size_t, const char *, const char *);
FUNCTION(yoke_cache_load, size_t, yoke_runtime *, size_t, const char *, char *, size_t);
FUNCTION(yoke_kernel_create, yoke_status, yoke_runtime *, const char *, const char *, const char *,
         yoke_kernel **);
FUNCTION(yoke_kernel_create_variants, yoke_status, yoke_runtime *, const char *,
         const yoke_variant *, size_t, yoke_kernel **);
FUNCTION(yoke_kernel_build, yoke_status, yoke_kernel *);
FUNCTION(yoke_kernel_query, yoke_status, yoke_kernel *, size_t, yoke_kernel_info *);
FUNCTION(yoke_kernel_explain, yoke_status, yoke_kernel *, size_t, char *, size_t, size_t *);
FUNCTION(yoke_kernel_parameter, yoke_status, yoke_kernel *, size_t, size_t, yoke_parameter *);
FUNCTION(yoke_kernel_retain, void, yoke_kernel *);
FUNCTION(yoke_kernel_release, void, yoke_kernel *);
FUNCTION(yoke_run_callback, void, void *, yoke_status, const char *);
FUNCTION(yoke_buffer_create, yoke_status, yoke_runtime *, size_t, const yoke_buffer_options *,
         yoke_buffer **);
FUNCTION(yoke_buffer_wrap, yoke_status, yoke_runtime *, void *, size_t, const yoke_buffer_options *,
         yoke_buffer **);
FUNCTION(yoke_buffer_size, size_t, const yoke_buffer *);
FUNCTION(yoke_buffer_retain, void, yoke_buffer *);
FUNCTION(yoke_buffer_release, yoke_status, yoke_buffer *);
FUNCTION(yoke_rows, yoke_region, size_t, size_t, size_t, size_t);
FUNCTION(yoke_bytes, yoke_region, size_t, size_t);
FUNCTION(yoke_all, yoke_region, void);
FUNCTION(yoke_host_acquire, yoke_status, yoke_buffer *, yoke_region, yoke_mode, void **);
FUNCTION(yoke_host_release, yoke_status, yoke_buffer *, yoke_region, yoke_mode);
FUNCTION(yoke_part, yoke_arg, yoke_buffer *, yoke_region, yoke_mode);
FUNCTION(yoke_whole, yoke_arg, yoke_buffer *, yoke_mode);
FUNCTION(yoke_value, yoke_arg, const void *, size_t);
FUNCTION(yoke_local, yoke_arg, size_t);
FUNCTION(yoke_sliced, yoke_arg, yoke_buffer *, yoke_mode, const yoke_slices *);
FUNCTION(yoke_reduced, yoke_arg, yoke_buffer *, const yoke_reduction *);
FUNCTION(yoke_graph_create, yoke_status, yoke_runtime *, yoke_graph **);
FUNCTION(yoke_graph_retain, void, yoke_graph *);
FUNCTION(yoke_graph_release, void, yoke_graph *);
FUNCTION(yoke_graph_node_count, size_t, yoke_graph *);
FUNCTION(yoke_graph_clear_error, void, yoke_graph *);
FUNCTION(yoke_graph_keep_error, yoke_status, yoke_graph *, yoke_status);
FUNCTION(yoke_graph_launch, yoke_status, yoke_graph *, const yoke_launch *, yoke_node *);
FUNCTION(yoke_graph_copy, yoke_status, yoke_graph *, yoke_buffer *, yoke_region, yoke_buffer *,
         yoke_region, yoke_node *);
FUNCTION(yoke_graph_fill, yoke_status, yoke_graph *, yoke_buffer *, yoke_region, const void *,
         size_t, yoke_node *);
FUNCTION(yoke_host_function, yoke_status, void *, void *const *);
FUNCTION(yoke_graph_host, yoke_status, yoke_graph *, yoke_host_function *, void *, const yoke_arg *,
         size_t, yoke_node *);
FUNCTION(yoke_task_function, void, void *, yoke_task *, void *const *);
FUNCTION(yoke_skip_function, void, void *, void *const *, yoke_status, const char *);
FUNCTION(yoke_graph_async, yoke_status, yoke_graph *, const yoke_async *, yoke_node *);
FUNCTION(yoke_task_finish, void, yoke_task *, yoke_status);
FUNCTION(yoke_task_is_cancelled, int, const yoke_task *);
FUNCTION(yoke_node_after, yoke_status, yoke_graph *, yoke_node, yoke_node);
FUNCTION(yoke_node_pin, yoke_status, yoke_graph *, yoke_node, size_t);
FUNCTION(yoke_node_set_name, yoke_status, yoke_graph *, yoke_node, const char *);
FUNCTION(yoke_node_set_arg, yoke_status, yoke_graph *, yoke_node, size_t, yoke_arg);
FUNCTION(yoke_node_set_range, yoke_status, yoke_graph *, yoke_node, const yoke_range *);
FUNCTION(yoke_graph_rebind, yoke_status, yoke_graph *, yoke_buffer *, yoke_buffer *);
FUNCTION(yoke_graph_swap, yoke_status, yoke_graph *, yoke_buffer *, yoke_buffer *);
FUNCTION(yoke_graph_submit, yoke_status, yoke_graph *, const yoke_run_options *, yoke_run **);
FUNCTION(yoke_graph_run, yoke_status, yoke_graph *);
FUNCTION(yoke_run_wait, yoke_status, yoke_run *, double);
FUNCTION(yoke_run_poll, yoke_status, yoke_run *);
FUNCTION(yoke_run_cancel, yoke_status, yoke_run *);
FUNCTION(yoke_run_retain, void, yoke_run *);
FUNCTION(yoke_run_release, void, yoke_run *);
FUNCTION(yoke_graph_plan, yoke_status, yoke_graph *, yoke_plan **);
FUNCTION(yoke_plan_node, yoke_status, const yoke_plan *, yoke_node, yoke_plan_step *);
FUNCTION(yoke_plan_piece, yoke_status, const yoke_plan *, yoke_node, size_t, yoke_plan_step *);
FUNCTION(yoke_plan_seconds, double, const yoke_plan *);
FUNCTION(yoke_plan_write_dot, yoke_status, const yoke_plan *, const char *);
FUNCTION(yoke_plan_retain, void, yoke_plan *);
FUNCTION(yoke_plan_release, void, yoke_plan *);
FUNCTION(yoke_runtime_profile, yoke_status, yoke_runtime *, yoke_profile **);
FUNCTION(yoke_profile_device_count, size_t, const yoke_profile *);
FUNCTION(yoke_profile_device, yoke_status, const yoke_profile *, size_t, yoke_device_totals *);
FUNCTION(yoke_profile_kernel_count, size_t, const yoke_profile *);
FUNCTION(yoke_profile_kernel, yoke_status, const yoke_profile *, size_t, yoke_kernel_totals *);
FUNCTION(yoke_profile_write, yoke_status, const yoke_profile *, const char *);
FUNCTION(yoke_profile_save, yoke_status, const yoke_profile *, void *, size_t, size_t *);
FUNCTION(yoke_profile_merge, yoke_status, const yoke_profile_part *, size_t, yoke_profile **);
FUNCTION(yoke_profile_retain, void, yoke_profile *);
FUNCTION(yoke_profile_release, void, yoke_profile *);

FUNCTION(yoke_loop_create_uv, yoke_status, struct uv_loop_s *, yoke_loop **);
FUNCTION(yoke_loop_create, yoke_status, yoke_loop **);
FUNCTION(yoke_loop_descriptor, int, const yoke_loop *);
FUNCTION(yoke_loop_dispatch, size_t, yoke_loop *);
FUNCTION(yoke_loop_pending, size_t, const yoke_loop *);
FUNCTION(yoke_loop_submit, yoke_status, yoke_loop *, yoke_graph *, const yoke_run_options *,
         yoke_run **);
FUNCTION(yoke_loop_function, yoke_status, void *);
FUNCTION(yoke_loop_call, yoke_status, yoke_loop *, yoke_loop_function *, yoke_run_callback *,
         void *);
FUNCTION(yoke_loop_retain, void, yoke_loop *);
FUNCTION(yoke_loop_release, void, yoke_loop *);

FUNCTION(yoke_runtime_opencl_context, cl_context, const yoke_runtime *, size_t);
FUNCTION(yoke_opencl_function, yoke_status, void *, const yoke_opencl_call *);
FUNCTION(yoke_kernel_create_opencl, yoke_status, yoke_runtime *, const char *,
         const yoke_opencl_kernel *, yoke_kernel **);

FUNCTION(yoke_f16_from, yoke_f16, double);
FUNCTION(yoke_f16_value, double, yoke_f16);
FUNCTION(yoke_precision_bytes, size_t, yoke_precision);
FUNCTION(yoke_matrix_of, yoke_matrix, yoke_buffer *, yoke_precision, size_t, size_t);
FUNCTION(yoke_matrix_part, yoke_matrix, yoke_matrix, size_t, size_t, size_t, size_t);
FUNCTION(yoke_matrix_region, yoke_region, yoke_matrix);
FUNCTION(yoke_blas_create, yoke_status, yoke_runtime *, const yoke_blas_options *, yoke_blas **);
FUNCTION(yoke_blas_retain, void, yoke_blas *);
FUNCTION(yoke_blas_release, void, yoke_blas *);
FUNCTION(yoke_blas_gemm, yoke_status, yoke_blas *, yoke_graph *, yoke_transpose, yoke_transpose,
         double, yoke_matrix, yoke_matrix, double, yoke_matrix);
FUNCTION(yoke_blas_gemmt, yoke_status, yoke_blas *, yoke_graph *, yoke_triangle, yoke_transpose,
         yoke_transpose, double, yoke_matrix, yoke_matrix, double, yoke_matrix);
FUNCTION(yoke_blas_syrk, yoke_status, yoke_blas *, yoke_graph *, yoke_triangle, yoke_transpose,
         double, yoke_matrix, double, yoke_matrix);
FUNCTION(yoke_blas_trsm, yoke_status, yoke_blas *, yoke_graph *, yoke_side, yoke_triangle,
         yoke_transpose, yoke_diagonal, double, yoke_matrix, yoke_matrix);
FUNCTION(yoke_blas_potrf, yoke_status, yoke_blas *, yoke_graph *, yoke_triangle, yoke_matrix);
FUNCTION(yoke_blas_tiled_gemm, yoke_status, yoke_blas *, yoke_graph *, yoke_transpose,
         yoke_transpose, double, yoke_matrix, yoke_matrix, double, yoke_matrix, size_t);
FUNCTION(yoke_blas_tiled_cholesky, yoke_status, yoke_blas *, yoke_graph *, yoke_triangle,
         yoke_matrix, size_t);
FUNCTION(yoke_blas_gemm_tile, size_t, const yoke_blas *, yoke_precision, size_t, size_t, size_t);
FUNCTION(yoke_blas_cholesky_tile, size_t, const yoke_blas *, yoke_precision, size_t);
FUNCTION(yoke_blas_array_gemm, yoke_status, yoke_blas *, yoke_precision, yoke_transpose,
         yoke_transpose, size_t, size_t, size_t, double, const void *, size_t, const void *, size_t,
         double, void *, size_t);
FUNCTION(yoke_blas_array_cholesky, yoke_status, yoke_blas *, yoke_precision, yoke_triangle, size_t,
         void *, size_t);
FUNCTION(yoke_blas_progress, void, void *, const yoke_blas_trial *);
FUNCTION(yoke_blas_tune, yoke_status, yoke_blas *, const yoke_blas_tuning *);
FUNCTION(yoke_blas_parameters, const char *, yoke_blas *, size_t, yoke_precision);

FUNCTION(yoke_sparse_create, yoke_status, yoke_runtime *, const yoke_sparse_options *,
         yoke_sparse **);
FUNCTION(yoke_sparse_retain, void, yoke_sparse *);
FUNCTION(yoke_sparse_release, void, yoke_sparse *);
FUNCTION(yoke_sparse_stack, yoke_status, yoke_sparse *, yoke_graph *, const yoke_stack *);
FUNCTION(yoke_sparse_matrix_create, yoke_status, yoke_sparse *, const yoke_sparse_pattern *,
         yoke_sparse_matrix **);
FUNCTION(yoke_sparse_matrix_create_product, yoke_status, yoke_sparse *, const yoke_sparse_product *,
         yoke_sparse_matrix **);
FUNCTION(yoke_sparse_matrix_retain, void, yoke_sparse_matrix *);
FUNCTION(yoke_sparse_matrix_release, void, yoke_sparse_matrix *);
FUNCTION(yoke_sparse_matrix_pattern, yoke_status, const yoke_sparse_matrix *,
         yoke_sparse_pattern *);
FUNCTION(yoke_sparse_matrix_buffer, yoke_buffer *, const yoke_sparse_matrix *);
FUNCTION(yoke_sparse_matrix_offsets, const size_t *, const yoke_sparse_matrix *);
FUNCTION(yoke_sparse_multiply, yoke_status, yoke_sparse *, yoke_graph *, double,
         const yoke_sparse_product *, double, yoke_sparse_matrix *);

FUNCTION(yoke_mpi_runtime_create, yoke_status, MPI_Comm, const yoke_runtime_options *,
         yoke_mpi_runtime **);
FUNCTION(yoke_mpi_runtime_close, yoke_status, yoke_mpi_runtime *);
FUNCTION(yoke_mpi_runtime_local, yoke_runtime *, const yoke_mpi_runtime *);
FUNCTION(yoke_mpi_runtime_profile, yoke_status, yoke_mpi_runtime *, yoke_profile **);
FUNCTION(yoke_mpi_runtime_totals, yoke_status, yoke_mpi_runtime *, yoke_mpi_totals *);
FUNCTION(yoke_mpi_block_cyclic, int, int, int, size_t, size_t);
FUNCTION(yoke_mpi_buffer_create, yoke_status, yoke_mpi_runtime *, int, size_t,
         const yoke_buffer_options *, yoke_mpi_buffer **);
FUNCTION(yoke_mpi_buffer_wrap, yoke_status, yoke_mpi_runtime *, int, void *, size_t,
         const yoke_buffer_options *, yoke_mpi_buffer **);
FUNCTION(yoke_mpi_buffer_size, size_t, const yoke_mpi_buffer *);
FUNCTION(yoke_mpi_buffer_owner, int, const yoke_mpi_buffer *);
FUNCTION(yoke_mpi_buffer_retain, void, yoke_mpi_buffer *);
FUNCTION(yoke_mpi_buffer_release, yoke_status, yoke_mpi_buffer *);
FUNCTION(yoke_mpi_host_acquire, yoke_status, yoke_mpi_buffer *, yoke_region, yoke_mode, void **);
FUNCTION(yoke_mpi_host_release, yoke_status, yoke_mpi_buffer *, yoke_region, yoke_mode);
FUNCTION(yoke_mpi_part, yoke_arg, yoke_mpi_buffer *, yoke_region, yoke_mode);
FUNCTION(yoke_mpi_whole, yoke_arg, yoke_mpi_buffer *, yoke_mode);
FUNCTION(yoke_mpi_graph_create, yoke_status, yoke_mpi_runtime *, yoke_mpi_graph **);
FUNCTION(yoke_mpi_graph_retain, void, yoke_mpi_graph *);
FUNCTION(yoke_mpi_graph_release, void, yoke_mpi_graph *);
FUNCTION(yoke_mpi_graph_launch, yoke_status, yoke_mpi_graph *, const yoke_launch *, yoke_node *);
FUNCTION(yoke_mpi_graph_copy, yoke_status, yoke_mpi_graph *, yoke_mpi_buffer *, yoke_region,
         yoke_mpi_buffer *, yoke_region, yoke_node *);
FUNCTION(yoke_mpi_graph_fill, yoke_status, yoke_mpi_graph *, yoke_mpi_buffer *, yoke_region,
         const void *, size_t, yoke_node *);
FUNCTION(yoke_mpi_graph_host, yoke_status, yoke_mpi_graph *, yoke_host_function *, void *,
         const yoke_arg *, size_t, yoke_node *);
FUNCTION(yoke_mpi_recorder, yoke_status, void *, yoke_graph *, const yoke_arg *);
FUNCTION(yoke_mpi_graph_subgraph, yoke_status, yoke_mpi_graph *, yoke_mpi_recorder *, void *,
         const yoke_arg *, size_t, yoke_node *);
FUNCTION(yoke_mpi_node_after, yoke_status, yoke_mpi_graph *, yoke_node, yoke_node);
FUNCTION(yoke_mpi_node_set_name, yoke_status, yoke_mpi_graph *, yoke_node, const char *);
FUNCTION(yoke_mpi_node_set_arg, yoke_status, yoke_mpi_graph *, yoke_node, size_t, yoke_arg);
FUNCTION(yoke_mpi_node_set_range, yoke_status, yoke_mpi_graph *, yoke_node, const yoke_range *);
FUNCTION(yoke_mpi_graph_swap, yoke_status, yoke_mpi_graph *, yoke_mpi_buffer *, yoke_mpi_buffer *);
FUNCTION(yoke_mpi_graph_submit, yoke_status, yoke_mpi_graph *, const yoke_run_options *,
         yoke_mpi_run **);
FUNCTION(yoke_mpi_graph_run, yoke_status, yoke_mpi_graph *);
FUNCTION(yoke_mpi_run_wait, yoke_status, yoke_mpi_run *, double);
FUNCTION(yoke_mpi_run_poll, yoke_status, yoke_mpi_run *);
FUNCTION(yoke_mpi_run_cancel, yoke_status, yoke_mpi_run *);
FUNCTION(yoke_mpi_run_retain, void, yoke_mpi_run *);
FUNCTION(yoke_mpi_run_release, void, yoke_mpi_run *);
FUNCTION(yoke_stream_create, yoke_status, yoke_runtime *, yoke_stream **);
FUNCTION(yoke_stream_retain, void, yoke_stream *);
FUNCTION(yoke_stream_release, void, yoke_stream *);
FUNCTION(yoke_stream_clear_error, void, yoke_stream *);
FUNCTION(yoke_stream_keep_error, yoke_status, yoke_stream *, yoke_status);
FUNCTION(yoke_stream_launch, yoke_status, yoke_stream *, const yoke_launch *);
FUNCTION(yoke_stream_copy, yoke_status, yoke_stream *, yoke_buffer *, yoke_region, yoke_buffer *,
         yoke_region);
FUNCTION(yoke_stream_fill, yoke_status, yoke_stream *, yoke_buffer *, yoke_region, const void *,
         size_t);
FUNCTION(yoke_stream_host, yoke_status, yoke_stream *, yoke_host_function *, void *,
         const yoke_arg *, size_t);
FUNCTION(yoke_stream_write, yoke_status, yoke_stream *, yoke_buffer *, yoke_region, const void *);
FUNCTION(yoke_stream_read, yoke_status, yoke_stream *, yoke_buffer *, yoke_region, void *);
FUNCTION(yoke_stream_start_read, yoke_status, yoke_stream *, yoke_buffer *, yoke_region, void *,
         yoke_run **);
FUNCTION(yoke_stream_mark, yoke_status, yoke_stream *, const yoke_run_options *, yoke_run **);
FUNCTION(yoke_stream_finish, yoke_status, yoke_stream *);
FUNCTION(yoke_stream_record, yoke_status, yoke_stream *, yoke_graph *);
FUNCTION(yoke_blas_stream_gemm, yoke_status, yoke_blas *, yoke_stream *, yoke_transpose,
         yoke_transpose, double, yoke_matrix, yoke_matrix, double, yoke_matrix, size_t);
FUNCTION(yoke_blas_stream_cholesky, yoke_status, yoke_blas *, yoke_stream *, yoke_triangle,
         yoke_matrix, size_t);
FUNCTION(yoke_buffer_address, void *, yoke_buffer *);
FUNCTION(yoke_stream_follow, yoke_status, yoke_stream *, yoke_run *);
FUNCTION(yoke_stream_time, yoke_status, yoke_stream *);
FUNCTION(yoke_run_times, yoke_status, yoke_run *, uint64_t *, uint64_t *);
FUNCTION(yoke_pixel_size, size_t, uint32_t, uint32_t);
FUNCTION(yoke_image_create, yoke_status, yoke_runtime *, const yoke_image *,
         const yoke_buffer_options *, yoke_buffer **);
FUNCTION(yoke_program_create, yoke_status, yoke_runtime *, const yoke_source *, yoke_program **);
FUNCTION(yoke_program_link, yoke_status, yoke_program *const *, size_t, yoke_program **);
FUNCTION(yoke_program_compile, yoke_status, yoke_program *, size_t);
FUNCTION(yoke_program_build, yoke_status, yoke_program *, size_t, yoke_program_info *);
FUNCTION(yoke_program_kernel, yoke_status, yoke_program *, const char *, yoke_kernel **);
FUNCTION(yoke_program_kernel_for, yoke_status, yoke_program *, const char *, size_t,
         yoke_kernel **);
FUNCTION(yoke_program_save, yoke_status, const yoke_program *, void *, size_t, size_t *);
FUNCTION(yoke_program_load, yoke_status, yoke_runtime *, const void *, size_t, yoke_program **);
FUNCTION(yoke_program_retain, void, yoke_program *);
FUNCTION(yoke_program_release, void, yoke_program *);
