#include "bench/peers/capture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_ARGS = 16,
  MAX_VALUE_BYTES = 16,
  SCRATCH = BENCH_SEQUENCE_OPERANDS
};

typedef struct captured_kernel {
  struct captured_kernel *next;
  yoke_kernel *handle;
  struct {
    cl_kernel plain, entry; // The second takes offsets.
    const yoke_variant *variant;
  } built[YOKE_MAX_DEVICES];
  size_t variant_count;
  yoke_variant variants[]; // They own their strings.
} captured_kernel;

typedef struct captured_arg {
  size_t size; // Of the value, or 0 for a pointer.
  char value[MAX_VALUE_BYTES];
  size_t operand;
  cl_ulong offset;
} captured_arg;

typedef struct captured_launch {
  struct captured_launch *next;
  captured_kernel *kernel;
  yoke_range range;
  bool has_offsets;
  size_t arg_count;
  captured_arg args[MAX_ARGS];
} captured_launch;

struct bench_capture {
  captured_kernel *kernels;
  captured_launch *sequences[BENCH_MAX_SEQUENCES], **end;
  yoke_buffer *operands[BENCH_SEQUENCE_OPERANDS];
  size_t scratch_bytes;
  cl_mem scratch[YOKE_MAX_DEVICES];
};

static bench_capture *open_capture;

// ---- Capturing ---------------------------------------------------------------------------------

__typeof__(yoke_kernel_create_variants)
    bench_create_kernel __asm__("__real_yoke_kernel_create_variants");
__typeof__(yoke_kernel_create_variants)
    bench_intercept_kernel __asm__("__wrap_yoke_kernel_create_variants");
__typeof__(yoke_graph_launch) bench_add_launch __asm__("__real_yoke_graph_launch");
__typeof__(yoke_graph_launch) bench_intercept_launch __asm__("__wrap_yoke_graph_launch");

yoke_status bench_intercept_kernel(yoke_runtime *runtime, const char *name,
                                   const yoke_variant *variants, size_t variant_count,
                                   yoke_kernel **out_kernel) {
  yoke_status status = bench_create_kernel(runtime, name, variants, variant_count, out_kernel);
  if (!open_capture || status != YOKE_OK)
    return status;
  captured_kernel *kernel = calloc(1, sizeof *kernel + variant_count * sizeof *variants);
  if (!kernel)
    return bench_out_of_memory();
  *kernel = (captured_kernel){open_capture->kernels, *out_kernel, .variant_count = variant_count};
  open_capture->kernels = kernel;
  for (size_t i = 0; i < variant_count; i++) {
    yoke_variant *copy = &kernel->variants[i];
    *copy = variants[i];
    copy->source = strdup(copy->source);
    copy->function = strdup(copy->function ? copy->function : name);
    copy->build_options = strdup(copy->build_options ? copy->build_options : "");
    if (!copy->source || !copy->function || !copy->build_options)
      return bench_out_of_memory();
  }
  return YOKE_OK;
}

static bool capture_arg(const yoke_arg *arg, captured_arg *captured) {
  if (arg->kind == YOKE_ARG_VALUE && arg->size <= MAX_VALUE_BYTES) {
    captured->size = arg->size;
    memcpy(captured->value, arg->value, arg->size);
    return true;
  }
  while (captured->operand < SCRATCH && open_capture->operands[captured->operand] != arg->buffer)
    captured->operand++;
  captured->offset = arg->region.offset;
  if (arg->kind == YOKE_ARG_BUFFER && captured->operand == SCRATCH)
    open_capture->scratch_bytes =
        BENCH_MAX(open_capture->scratch_bytes, yoke_buffer_size(arg->buffer));
  return arg->kind == YOKE_ARG_BUFFER && arg->layout == YOKE_LAYOUT_REGION;
}

yoke_status bench_intercept_launch(yoke_graph *graph, const yoke_launch *launch,
                                   yoke_node *out_node) {
  if (!open_capture)
    return bench_add_launch(graph, launch, out_node);
  captured_launch *captured = *open_capture->end = calloc(1, sizeof *captured);
  if (!captured)
    return bench_out_of_memory();
  open_capture->end = &captured->next;
  *captured =
      (captured_launch){NULL, open_capture->kernels, launch->range, .arg_count = launch->arg_count};
  while (captured->kernel && captured->kernel->handle != launch->kernel)
    captured->kernel = captured->kernel->next;
  bool understood = captured->kernel && launch->arg_count <= MAX_ARGS && !out_node;
  for (size_t i = 0; i < launch->arg_count && understood; i++) {
    understood = capture_arg(&launch->args[i], &captured->args[i]);
    captured->has_offsets |= captured->args[i].offset != 0;
  }
  return understood ? YOKE_OK
                    : yoke_fail(YOKE_ERROR_NO_DEVICE, "a launch needs more than plain OpenCL");
}

yoke_status bench_capture_open(bench_capture **out_capture) {
  open_capture = *out_capture = calloc(1, sizeof *open_capture);
  return open_capture ? YOKE_OK : bench_out_of_memory();
}

void bench_capture_sequence(bench_capture *capture, size_t sequence,
                            yoke_buffer *const operands[BENCH_SEQUENCE_OPERANDS]) {
  capture->end = &capture->sequences[sequence];
  memcpy(capture->operands, operands, sizeof capture->operands);
}

void bench_capture_stop(bench_capture *capture) {
  if (open_capture == capture)
    open_capture = NULL;
}

// ---- Building and launching --------------------------------------------------------------------

// Appends a kernel that takes each pointer as memory and an offset, since sub-buffers cannot start
// just anywhere. `plain` is the kernel that it calls, for the types of its values.
static cl_int write_entry(const captured_launch *launch, const yoke_variant *variant,
                          cl_kernel plain, const char *name, FILE *text) {
  cl_int error = CL_SUCCESS;
  fprintf(text, "%s\nkernel void %s(", variant->source, name);
  for (cl_uint i = 0; i < launch->arg_count && error == CL_SUCCESS; i++) {
    char type[128] = "";
    error = clGetKernelArgInfo(plain, i, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
    fputs(i ? ", " : "", text);
    if (launch->args[i].size)
      fprintf(text, "%s a%u", type, i);
    else
      fprintf(text, "global char *a%u, ulong offset%u", i, i);
  }
  fprintf(text, ") { %s(", variant->function);
  for (unsigned i = 0; i < launch->arg_count; i++) {
    fputs(i ? ", " : "", text);
    if (launch->args[i].size)
      fprintf(text, "a%u", i);
    else
      fprintf(text, "(global void *)(a%u + offset%u)", i, i);
  }
  fputs("); }\n", text);
  return error;
}

static yoke_status build_entry(const captured_launch *launch, size_t device,
                               const bench_queue *queue) {
  captured_kernel *kernel = launch->kernel;
  yoke_kernel_info info = {0};
  BENCH_TRY(yoke_kernel_query(kernel->handle, device, &info));
  const yoke_variant *variant = kernel->built[device].variant = &kernel->variants[info.variant];

  // PoCL aborts when two devices run one program at once over different ranges, so the name makes
  // each device's program its own.
  char name[32], options[1024], *source = NULL;
  snprintf(name, sizeof name, "mtx_entry_%zu", device);
  size_t length;
  cl_kernel plain;
  snprintf(options, sizeof options, "%s -cl-kernel-arg-info", variant->build_options);
  BENCH_TRY(bench_queue_build(queue, variant->source, variant->function, options, &plain));
  FILE *text = open_memstream(&source, &length);
  yoke_status status =
      text ? bench_opencl(write_entry(launch, variant, plain, name, text), "clGetKernelArgInfo")
           : bench_out_of_memory();
  if (text && fclose(text) != 0)
    status = bench_out_of_memory();
  if (status == YOKE_OK)
    status = bench_queue_build(queue, source, name, variant->build_options,
                               &kernel->built[device].entry);
  if (status == YOKE_OK)
    status = bench_queue_build(queue, source, variant->function, variant->build_options,
                               &kernel->built[device].plain);
  free(source);
  clReleaseKernel(plain);
  return status;
}

yoke_status bench_capture_build(bench_capture *capture, size_t device, const bench_queue *queue) {
  for (size_t i = 0; i < BENCH_MAX_SEQUENCES; i++)
    for (const captured_launch *launch = capture->sequences[i]; launch; launch = launch->next)
      if (!launch->kernel->built[device].entry)
        BENCH_TRY(build_entry(launch, device, queue));
  return bench_queue_allocate(queue, capture->scratch_bytes + 1, NULL, &capture->scratch[device]);
}

static cl_int set_args(const captured_launch *launch, cl_kernel entry, const cl_mem *operands,
                       cl_mem scratch) {
  cl_int error = CL_SUCCESS;
  cl_uint index = 0;
  for (const captured_arg *arg = launch->args;
       arg < launch->args + launch->arg_count && error == CL_SUCCESS; arg++) {
    if (arg->size) {
      error = clSetKernelArg(entry, index++, arg->size, arg->value);
      continue;
    }
    cl_mem memory = arg->operand == SCRATCH ? scratch : operands[arg->operand];
    error = clSetKernelArg(entry, index++, sizeof memory, &memory);
    if (error == CL_SUCCESS && launch->has_offsets)
      error = clSetKernelArg(entry, index++, sizeof arg->offset, &arg->offset);
  }
  return error;
}

// The sizes follow the rules of yoke_variant.
static cl_int enqueue(const yoke_range *range, const yoke_variant *variant, cl_kernel entry,
                      cl_command_queue queue) {
  const size_t *wanted_local = variant->local[0] ? variant->local : range->local;
  size_t global[3], local[3];
  for (size_t i = 0; i < 3; i++) {
    local[i] = bench_or(wanted_local[i], 1);
    size_t items = bench_divide_up(bench_or(range->global[i], 1), bench_or(variant->block[i], 1));
    global[i] = bench_divide_up(items, local[i]) * local[i];
  }
  return clEnqueueNDRangeKernel(queue, entry, 3, NULL, global, wanted_local[0] ? local : NULL, 0,
                                NULL, NULL);
}

cl_int bench_capture_enqueue(const bench_capture *capture, size_t sequence, size_t device,
                             cl_command_queue queue, const cl_mem *operands) {
  cl_int error = CL_SUCCESS;
  for (const captured_launch *launch = capture->sequences[sequence]; launch && error == CL_SUCCESS;
       launch = launch->next) {
    cl_kernel entry = launch->has_offsets ? launch->kernel->built[device].entry
                                          : launch->kernel->built[device].plain;
    error = set_args(launch, entry, operands, capture->scratch[device]);
    if (error == CL_SUCCESS)
      error = enqueue(&launch->range, launch->kernel->built[device].variant, entry, queue);
  }
  return error;
}

static void free_kernel(captured_kernel *kernel) {
  for (size_t device = 0; device < YOKE_MAX_DEVICES; device++) {
    bench_release_kernel(kernel->built[device].plain);
    bench_release_kernel(kernel->built[device].entry);
  }
  for (size_t i = 0; i < kernel->variant_count; i++) {
    free((char *)kernel->variants[i].source);
    free((char *)kernel->variants[i].function);
    free((char *)kernel->variants[i].build_options);
  }
  free(kernel);
}

void bench_capture_free(bench_capture *capture) {
  if (!capture)
    return;
  bench_capture_stop(capture);
  for (captured_kernel *kernel = capture->kernels, *next; kernel; kernel = next) {
    next = kernel->next;
    free_kernel(kernel);
  }
  for (size_t i = 0; i < BENCH_MAX_SEQUENCES; i++)
    for (captured_launch *launch = capture->sequences[i], *next; launch; launch = next) {
      next = launch->next;
      free(launch);
    }
  for (size_t device = 0; device < YOKE_MAX_DEVICES; device++)
    bench_release_memory(capture->scratch[device]);
  free(capture);
}
