// The public structs, on 64-bit Linux. Lines are only added, but for ENDS_WITH, which follows a
// struct's last field.
#include <yoke_image.h>
#include <yoke_loop.h>
#include <yoke_mpi.h>
#include <yoke_opencl.h>
#include <yoke_program.h>
#include <yoke_sparse.h>

#define MEMBER(type, field) (((type *)0)->field)
#define FIELD(type, field, offset, field_type)                                                     \
  _Static_assert(offsetof(type, field) == (offset) &&                                              \
                     __builtin_types_compatible_p(__typeof__(MEMBER(type, field)), field_type),    \
                 #type "." #field " has moved or changed its type")
#define FIXED(type, size) _Static_assert(sizeof(type) == (size), #type " cannot grow")

// Padding at the end would count in struct_size, and a later field there would get its garbage.
#define ENDS_WITH(type, field)                                                                     \
  _Static_assert(offsetof(type, field) + sizeof(__typeof__(MEMBER(type, field))) == sizeof(type),  \
                 #type " ends with padding, or with a field that is not listed")

FIELD(yoke_runtime_options, struct_size, 0, size_t);
FIELD(yoke_runtime_options, devices, 8, const char *);
FIELD(yoke_runtime_options, policy, 16, yoke_policy);
FIELD(yoke_runtime_options, timing, 20, yoke_timing);
FIELD(yoke_runtime_options, quirks, 24, yoke_quirks);
FIELD(yoke_runtime_options, chaining, 28, yoke_chaining);
FIELD(yoke_runtime_options, splitting, 32, yoke_splitting);
FIELD(yoke_runtime_options, discrete, 36, int);
FIELD(yoke_runtime_options, memory_limit, 40, uint64_t);
FIELD(yoke_runtime_options, allocation_limit, 48, uint64_t);
FIELD(yoke_runtime_options, device_timeout, 56, double);
FIELD(yoke_runtime_options, profile_path, 64, const char *);
FIELD(yoke_runtime_options, cache_path, 72, const char *);
FIELD(yoke_runtime_options, log, 80, yoke_log_function *);
FIELD(yoke_runtime_options, log_user, 88, void *);
FIELD(yoke_runtime_options, share, 96, yoke_share_function *);
FIELD(yoke_runtime_options, share_user, 104, void *);
FIELD(yoke_runtime_options, drivers, 112, const char *);
FIELD(yoke_runtime_options, analyser, 120, const char *);
FIELD(yoke_runtime_options, inference, 128, yoke_inference);
FIELD(yoke_runtime_options, fusion, 132, yoke_fusion);
ENDS_WITH(yoke_runtime_options, fusion);

FIELD(yoke_device_info, struct_size, 0, size_t);
FIELD(yoke_device_info, name, 8, const char *);
FIELD(yoke_device_info, platform, 16, const char *);
FIELD(yoke_device_info, driver, 24, const char *);
FIELD(yoke_device_info, quirks, 32, const char *);
FIELD(yoke_device_info, staging, 40, const char *);
FIELD(yoke_device_info, opencl_device, 48, void *);
FIELD(yoke_device_info, capabilities, 56, uint32_t);
FIELD(yoke_device_info, compute_units, 60, uint32_t);
FIELD(yoke_device_info, vector_floats, 64, uint32_t);
FIELD(yoke_device_info, numa_node, 68, int);
FIELD(yoke_device_info, shares_memory, 72, int);
FIELD(yoke_device_info, lost, 76, int);
FIELD(yoke_device_info, memory_bytes, 80, uint64_t);
FIELD(yoke_device_info, allocation_bytes, 88, uint64_t);
FIELD(yoke_device_info, local_memory_bytes, 96, uint64_t);
FIELD(yoke_device_info, constant_memory_bytes, 104, uint64_t);
FIELD(yoke_device_info, work_group_size, 112, size_t);
FIELD(yoke_device_info, work_item_sizes, 120, size_t[3]);
FIELD(yoke_device_info, pci_address, 144, const char *);
ENDS_WITH(yoke_device_info, pci_address);

FIELD(yoke_variant, struct_size, 0, size_t);
FIELD(yoke_variant, source, 8, const char *);
FIELD(yoke_variant, function, 16, const char *);
FIELD(yoke_variant, build_options, 24, const char *);
FIELD(yoke_variant, capabilities, 32, uint32_t);
FIELD(yoke_variant, fills_units, 36, int);
FIELD(yoke_variant, devices, 40, uint64_t);
FIELD(yoke_variant, block, 48, size_t[3]);
FIELD(yoke_variant, local, 72, size_t[3]);
FIELD(yoke_variant, is_declared, 96, int);
FIELD(yoke_variant, reserved, 100, int);
ENDS_WITH(yoke_variant, reserved);

FIELD(yoke_kernel_info, struct_size, 0, size_t);
FIELD(yoke_kernel_info, variant, 8, size_t);
FIELD(yoke_kernel_info, work_group_size, 16, size_t);
FIELD(yoke_kernel_info, required_size, 24, size_t[3]);
FIELD(yoke_kernel_info, work_group_multiple, 48, size_t);
FIELD(yoke_kernel_info, local_memory_bytes, 56, uint64_t);
FIELD(yoke_kernel_info, parameter_count, 64, size_t);
FIELD(yoke_kernel_info, private_memory_bytes, 72, uint64_t);
FIELD(yoke_kernel_info, attributes, 80, const char *);
FIELD(yoke_kernel_info, has_partial_groups, 88, int);
FIELD(yoke_kernel_info, prints, 92, int);
FIELD(yoke_kernel_info, safe_group_size, 96, size_t);
ENDS_WITH(yoke_kernel_info, safe_group_size);

FIELD(yoke_parameter, struct_size, 0, size_t);
FIELD(yoke_parameter, name, 8, const char *);
FIELD(yoke_parameter, type, 16, const char *);
FIELD(yoke_parameter, scalar, 24, const char *);
FIELD(yoke_parameter, kind, 32, yoke_arg_kind);
FIELD(yoke_parameter, reserved, 36, int);
FIELD(yoke_parameter, size, 40, size_t);
FIELD(yoke_parameter, qualifiers, 48, uint32_t);
FIELD(yoke_parameter, image_type, 52, uint32_t);
ENDS_WITH(yoke_parameter, image_type);

FIELD(yoke_buffer_options, struct_size, 0, size_t);
FIELD(yoke_buffer_options, name, 8, const char *);
FIELD(yoke_buffer_options, released, 16, yoke_run_callback *);
FIELD(yoke_buffer_options, user, 24, void *);
FIELD(yoke_buffer_options, temporary, 32, int);
FIELD(yoke_buffer_options, reserved, 36, int);
FIELD(yoke_buffer_options, pageable, 40, int);
FIELD(yoke_buffer_options, padding, 44, int);
ENDS_WITH(yoke_buffer_options, padding);

FIELD(yoke_region, offset, 0, size_t);
FIELD(yoke_region, row_bytes, 8, size_t);
FIELD(yoke_region, rows, 16, size_t);
FIELD(yoke_region, pitch, 24, size_t);
FIXED(yoke_region, 32);

FIELD(yoke_slices, struct_size, 0, size_t);
FIELD(yoke_slices, bytes, 8, size_t);
FIELD(yoke_slices, indices, 16, size_t);
FIELD(yoke_slices, origin, 24, ptrdiff_t);
FIELD(yoke_slices, step, 32, size_t);
FIELD(yoke_slices, halo, 40, size_t);
FIELD(yoke_slices, pitch, 48, size_t);
FIELD(yoke_slices, wraps, 56, int);
FIELD(yoke_slices, reserved, 60, int);
ENDS_WITH(yoke_slices, reserved);

FIELD(yoke_reduction, struct_size, 0, size_t);
FIELD(yoke_reduction, combine, 8, yoke_combine);
FIELD(yoke_reduction, type, 12, yoke_type);
FIELD(yoke_reduction, kernel, 16, yoke_kernel *);
FIELD(yoke_reduction, identity, 24, const void *);
FIELD(yoke_reduction, element_size, 32, size_t);
ENDS_WITH(yoke_reduction, element_size);

FIELD(yoke_arg, kind, 0, yoke_arg_kind);
FIELD(yoke_arg, mode, 4, yoke_mode);
FIELD(yoke_arg, layout, 8, yoke_layout);
FIELD(yoke_arg, buffer, 16, yoke_buffer *);
FIELD(yoke_arg, region, 24, yoke_region);
FIELD(yoke_arg, value, 56, const void *);
FIELD(yoke_arg, size, 64, size_t);
FIELD(yoke_arg, slices, 72, const yoke_slices *);
FIELD(yoke_arg, reduction, 80, const yoke_reduction *);
FIELD(yoke_arg, reserved, 88, const void *);
FIXED(yoke_arg, 96);

FIELD(yoke_range, dimensions, 0, uint32_t);
FIELD(yoke_range, global, 8, size_t[3]);
FIELD(yoke_range, local, 32, size_t[3]);
FIELD(yoke_range, offset, 56, size_t[3]);
FIELD(yoke_range, work, 80, double);
FIXED(yoke_range, 88);

FIELD(yoke_launch, struct_size, 0, size_t);
FIELD(yoke_launch, kernel, 8, yoke_kernel *);
FIELD(yoke_launch, range, 16, yoke_range);
FIELD(yoke_launch, args, 104, const yoke_arg *);
FIELD(yoke_launch, arg_count, 112, size_t);
FIELD(yoke_launch, split, 120, yoke_split);
FIELD(yoke_launch, reserved, 124, int);
ENDS_WITH(yoke_launch, reserved);

FIELD(yoke_async, struct_size, 0, size_t);
FIELD(yoke_async, start, 8, yoke_task_function *);
FIELD(yoke_async, skipped, 16, yoke_skip_function *);
FIELD(yoke_async, user, 24, void *);
FIELD(yoke_async, args, 32, const yoke_arg *);
FIELD(yoke_async, arg_count, 40, size_t);
ENDS_WITH(yoke_async, arg_count);

FIELD(yoke_run_options, struct_size, 0, size_t);
FIELD(yoke_run_options, callback, 8, yoke_run_callback *);
FIELD(yoke_run_options, user, 16, void *);
FIELD(yoke_run_options, wait_events, 24, struct _cl_event *const *);
FIELD(yoke_run_options, wait_event_count, 32, size_t);
FIELD(yoke_run_options, signal_event, 40, struct _cl_event *);
FIELD(yoke_run_options, recoverable, 48, int);
FIELD(yoke_run_options, reserved, 52, int);
FIELD(yoke_run_options, relayed, 56, int);
FIELD(yoke_run_options, padding, 60, int);
ENDS_WITH(yoke_run_options, padding);

FIELD(yoke_plan_step, struct_size, 0, size_t);
FIELD(yoke_plan_step, device, 8, size_t);
FIELD(yoke_plan_step, start, 16, double);
FIELD(yoke_plan_step, end, 24, double);
FIELD(yoke_plan_step, piece_count, 32, size_t);
FIELD(yoke_plan_step, first_index, 40, size_t);
FIELD(yoke_plan_step, index_count, 48, size_t);
FIELD(yoke_plan_step, why_whole, 56, const char *);
ENDS_WITH(yoke_plan_step, why_whole);

FIELD(yoke_device_totals, struct_size, 0, size_t);
FIELD(yoke_device_totals, name, 8, const char *);
FIELD(yoke_device_totals, nodes, 16, uint64_t);
FIELD(yoke_device_totals, busy_seconds, 24, double);
FIELD(yoke_device_totals, transfer_seconds, 32, double);
FIELD(yoke_device_totals, bytes_in, 40, uint64_t);
FIELD(yoke_device_totals, bytes_out, 48, uint64_t);
FIELD(yoke_device_totals, peak_bytes, 56, uint64_t);
FIELD(yoke_device_totals, largest_allocation, 64, uint64_t);
ENDS_WITH(yoke_device_totals, largest_allocation);

FIELD(yoke_kernel_totals, struct_size, 0, size_t);
FIELD(yoke_kernel_totals, name, 8, const char *);
FIELD(yoke_kernel_totals, device, 16, size_t);
FIELD(yoke_kernel_totals, nodes, 24, uint64_t);
FIELD(yoke_kernel_totals, timed_nodes, 32, uint64_t);
FIELD(yoke_kernel_totals, seconds, 40, double);
ENDS_WITH(yoke_kernel_totals, seconds);

FIELD(yoke_profile_part, struct_size, 0, size_t);
FIELD(yoke_profile_part, bytes, 8, const void *);
FIELD(yoke_profile_part, size, 16, size_t);
FIELD(yoke_profile_part, label, 24, const char *);
FIELD(yoke_profile_part, clock_offset, 32, int64_t);
ENDS_WITH(yoke_profile_part, clock_offset);

FIELD(yoke_opencl_arg, memory, 0, cl_mem);
FIELD(yoke_opencl_arg, offset, 8, int64_t);
FIELD(yoke_opencl_arg, value, 16, const void *);
FIELD(yoke_opencl_arg, size, 24, size_t);
FIXED(yoke_opencl_arg, 32);

FIELD(yoke_opencl_call, struct_size, 0, size_t);
FIELD(yoke_opencl_call, device, 8, size_t);
FIELD(yoke_opencl_call, opencl_device, 16, cl_device_id);
FIELD(yoke_opencl_call, context, 24, cl_context);
FIELD(yoke_opencl_call, queue, 32, cl_command_queue);
FIELD(yoke_opencl_call, range, 40, const yoke_range *);
FIELD(yoke_opencl_call, args, 48, const yoke_opencl_arg *);
FIELD(yoke_opencl_call, arg_count, 56, size_t);
ENDS_WITH(yoke_opencl_call, arg_count);

FIELD(yoke_opencl_kernel, struct_size, 0, size_t);
FIELD(yoke_opencl_kernel, function, 8, yoke_opencl_function *);
FIELD(yoke_opencl_kernel, user, 16, void *);
FIELD(yoke_opencl_kernel, devices, 24, uint64_t);
FIELD(yoke_opencl_kernel, capabilities, 32, uint32_t);
FIELD(yoke_opencl_kernel, reserved, 36, uint32_t);
ENDS_WITH(yoke_opencl_kernel, reserved);

FIELD(yoke_matrix, buffer, 0, yoke_buffer *);
FIELD(yoke_matrix, precision, 8, yoke_precision);
FIELD(yoke_matrix, offset, 16, size_t);
FIELD(yoke_matrix, rows, 24, size_t);
FIELD(yoke_matrix, columns, 32, size_t);
FIELD(yoke_matrix, leading, 40, size_t);
FIXED(yoke_matrix, 48);

FIELD(yoke_blas_options, struct_size, 0, size_t);
FIELD(yoke_blas_options, family, 8, yoke_blas_family);
FIELD(yoke_blas_options, reserved, 12, int);
ENDS_WITH(yoke_blas_options, reserved);

FIELD(yoke_blas_trial, struct_size, 0, size_t);
FIELD(yoke_blas_trial, number, 8, size_t);
FIELD(yoke_blas_trial, count, 16, size_t);
FIELD(yoke_blas_trial, size, 24, size_t);
FIELD(yoke_blas_trial, parameters, 32, const char *);
FIELD(yoke_blas_trial, failure, 40, const char *);
FIELD(yoke_blas_trial, gflops, 48, double);
FIELD(yoke_blas_trial, is_best, 56, int);
FIELD(yoke_blas_trial, reserved, 60, int);
ENDS_WITH(yoke_blas_trial, reserved);

FIELD(yoke_blas_tuning, struct_size, 0, size_t);
FIELD(yoke_blas_tuning, device, 8, size_t);
FIELD(yoke_blas_tuning, precision, 16, yoke_precision);
FIELD(yoke_blas_tuning, size, 24, size_t);
FIELD(yoke_blas_tuning, trials, 32, size_t);
FIELD(yoke_blas_tuning, progress, 40, yoke_blas_progress *);
FIELD(yoke_blas_tuning, user, 48, void *);
ENDS_WITH(yoke_blas_tuning, user);

FIELD(yoke_sparse_options, struct_size, 0, size_t);
FIELD(yoke_sparse_options, family, 8, yoke_blas_family);
FIELD(yoke_sparse_options, reserved, 12, int);
ENDS_WITH(yoke_sparse_options, reserved);

FIELD(yoke_triple, a, 0, size_t);
FIELD(yoke_triple, b, 8, size_t);
FIELD(yoke_triple, c, 16, size_t);
FIXED(yoke_triple, 24);

FIELD(yoke_stack, struct_size, 0, size_t);
FIELD(yoke_stack, precision, 8, yoke_precision);
FIELD(yoke_stack, m, 12, uint32_t);
FIELD(yoke_stack, n, 16, uint32_t);
FIELD(yoke_stack, k, 20, uint32_t);
FIELD(yoke_stack, a, 24, yoke_buffer *);
FIELD(yoke_stack, b, 32, yoke_buffer *);
FIELD(yoke_stack, c, 40, yoke_buffer *);
FIELD(yoke_stack, triples, 48, const yoke_triple *);
FIELD(yoke_stack, count, 56, size_t);
ENDS_WITH(yoke_stack, count);

FIELD(yoke_sparse_pattern, struct_size, 0, size_t);
FIELD(yoke_sparse_pattern, precision, 8, yoke_precision);
FIELD(yoke_sparse_pattern, block_rows, 12, uint32_t);
FIELD(yoke_sparse_pattern, block_columns, 16, uint32_t);
FIELD(yoke_sparse_pattern, row_sizes, 24, const uint32_t *);
FIELD(yoke_sparse_pattern, column_sizes, 32, const uint32_t *);
FIELD(yoke_sparse_pattern, row_starts, 40, const size_t *);
FIELD(yoke_sparse_pattern, columns, 48, const uint32_t *);
ENDS_WITH(yoke_sparse_pattern, columns);

FIELD(yoke_sparse_product, struct_size, 0, size_t);
FIELD(yoke_sparse_product, a, 8, const yoke_sparse_matrix *);
FIELD(yoke_sparse_product, b, 16, const yoke_sparse_matrix *);
FIELD(yoke_sparse_product, threshold, 24, double);
ENDS_WITH(yoke_sparse_product, threshold);

FIELD(yoke_mpi_totals, struct_size, 0, size_t);
FIELD(yoke_mpi_totals, messages_sent, 8, uint64_t);
FIELD(yoke_mpi_totals, bytes_sent, 16, uint64_t);
FIELD(yoke_mpi_totals, messages_received, 24, uint64_t);
FIELD(yoke_mpi_totals, bytes_received, 32, uint64_t);
FIELD(yoke_mpi_totals, owned_bytes, 40, uint64_t);
FIELD(yoke_mpi_totals, copy_bytes, 48, uint64_t);
ENDS_WITH(yoke_mpi_totals, copy_bytes);

FIELD(yoke_image, struct_size, 0, size_t);
FIELD(yoke_image, type, 8, yoke_image_type);
FIELD(yoke_image, channel_order, 12, uint32_t);
FIELD(yoke_image, channel_type, 16, uint32_t);
FIELD(yoke_image, reserved, 20, uint32_t);
FIELD(yoke_image, width, 24, size_t);
FIELD(yoke_image, height, 32, size_t);
FIELD(yoke_image, depth, 40, size_t);
ENDS_WITH(yoke_image, depth);

FIELD(yoke_header, name, 0, const char *);
FIELD(yoke_header, text, 8, const char *);
FIXED(yoke_header, 16);

FIELD(yoke_source, struct_size, 0, size_t);
FIELD(yoke_source, text, 8, const char *);
FIELD(yoke_source, build_options, 16, const char *);
FIELD(yoke_source, headers, 24, const yoke_header *);
FIELD(yoke_source, header_count, 32, size_t);
ENDS_WITH(yoke_source, header_count);

FIELD(yoke_program_info, struct_size, 0, size_t);
FIELD(yoke_program_info, log, 8, const char *);
FIELD(yoke_program_info, kernel_names, 16, const char *const *);
FIELD(yoke_program_info, kernel_count, 24, size_t);
ENDS_WITH(yoke_program_info, kernel_count);
