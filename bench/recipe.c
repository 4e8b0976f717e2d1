#include "bench/recipe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_ARGS = 16,
  MAX_VALUE_BYTES = 16,
  SCRATCH = BENCH_RECIPE_OPERANDS
};

typedef struct noted_kernel {
  struct noted_kernel *next;
  yoke_kernel *handle;
  struct {
    cl_kernel plain, entry; // The second takes offsets.
    const yoke_variant *variant;
  } built[YOKE_MAX_DEVICES];
  size_t variant_count;
  yoke_variant variants[]; // They own their strings.
} noted_kernel;

typedef struct noted_arg {
  size_t size; // Of the value, or 0 for a pointer.
  char value[MAX_VALUE_BYTES];
  size_t operand;
  cl_ulong offset;
} noted_arg;

typedef struct noted_launch {
  struct noted_launch *next;
  noted_kernel *kernel;
  yoke_range range;
  bool has_offsets;
  size_t arg_count;
  noted_arg args[MAX_ARGS];
} noted_launch;

struct bench_cookbook {
  noted_kernel *kernels;
  noted_launch *recipes[BENCH_MAX_RECIPES], **end;
  yoke_buffer *operands[BENCH_RECIPE_OPERANDS];
  size_t scratch_bytes;
  cl_mem scratch[YOKE_MAX_DEVICES];
};

static bench_cookbook *listener;

// ---- Listening ---------------------------------------------------------------------------------

__typeof__(yoke_kernel_create_variants)
    bench_create_kernel __asm__("__real_yoke_kernel_create_variants");
__typeof__(yoke_kernel_create_variants)
    bench_hear_kernel __asm__("__wrap_yoke_kernel_create_variants");
__typeof__(yoke_graph_launch) bench_add_launch __asm__("__real_yoke_graph_launch");
__typeof__(yoke_graph_launch) bench_hear_launch __asm__("__wrap_yoke_graph_launch");

yoke_status bench_hear_kernel(yoke_runtime *runtime, const char *name, const yoke_variant *variants,
                              size_t variant_count, yoke_kernel **out_kernel) {
  yoke_status status = bench_create_kernel(runtime, name, variants, variant_count, out_kernel);
  if (!listener || status != YOKE_OK)
    return status;
  noted_kernel *kernel = calloc(1, sizeof *kernel + variant_count * sizeof *variants);
  if (!kernel)
    return bench_out_of_memory();
  *kernel = (noted_kernel){listener->kernels, *out_kernel, .variant_count = variant_count};
  listener->kernels = kernel;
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

static bool note_arg(const yoke_arg *arg, noted_arg *noted) {
  if (arg->kind == YOKE_ARG_VALUE && arg->size <= MAX_VALUE_BYTES) {
    noted->size = arg->size;
    memcpy(noted->value, arg->value, arg->size);
    return true;
  }
  while (noted->operand < SCRATCH && listener->operands[noted->operand] != arg->buffer)
    noted->operand++;
  noted->offset = arg->region.offset;
  if (arg->kind == YOKE_ARG_BUFFER && noted->operand == SCRATCH)
    listener->scratch_bytes = BENCH_MAX(listener->scratch_bytes, yoke_buffer_size(arg->buffer));
  return arg->kind == YOKE_ARG_BUFFER && arg->layout == YOKE_LAYOUT_REGION;
}

yoke_status bench_hear_launch(yoke_graph *graph, const yoke_launch *launch, yoke_node *out_node) {
  if (!listener)
    return bench_add_launch(graph, launch, out_node);
  noted_launch *noted = *listener->end = calloc(1, sizeof *noted);
  if (!noted)
    return bench_out_of_memory();
  listener->end = &noted->next;
  *noted = (noted_launch){NULL, listener->kernels, launch->range, .arg_count = launch->arg_count};
  while (noted->kernel && noted->kernel->handle != launch->kernel)
    noted->kernel = noted->kernel->next;
  bool understood = noted->kernel && launch->arg_count <= MAX_ARGS && !out_node;
  for (size_t i = 0; i < launch->arg_count && understood; i++) {
    understood = note_arg(&launch->args[i], &noted->args[i]);
    noted->has_offsets |= noted->args[i].offset != 0;
  }
  return understood ? YOKE_OK
                    : yoke_fail(YOKE_ERROR_NO_DEVICE, "a launch needs more than plain OpenCL");
}

yoke_status bench_cookbook_open(bench_cookbook **out_cookbook) {
  listener = *out_cookbook = calloc(1, sizeof *listener);
  return listener ? YOKE_OK : bench_out_of_memory();
}

void bench_cookbook_begin(bench_cookbook *cookbook, size_t recipe,
                          yoke_buffer *const operands[BENCH_RECIPE_OPERANDS]) {
  cookbook->end = &cookbook->recipes[recipe];
  memcpy(cookbook->operands, operands, sizeof cookbook->operands);
}

void bench_cookbook_seal(bench_cookbook *cookbook) {
  if (listener == cookbook)
    listener = NULL;
}

// ---- Building and launching --------------------------------------------------------------------

// Appends a kernel that takes each pointer as memory and an offset, since sub-buffers cannot start
// just anywhere. `plain` is the kernel that it calls, for the types of its values.
static cl_int write_entry(const noted_launch *launch, const yoke_variant *variant, cl_kernel plain,
                          const char *name, FILE *text) {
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

static yoke_status build_entry(const noted_launch *launch, size_t device,
                               const bench_queue *queue) {
  noted_kernel *kernel = launch->kernel;
  yoke_kernel_info info = {0};
  BENCH_TRY(yoke_kernel_query(kernel->handle, device, &info));
  const yoke_variant *variant = kernel->built[device].variant = &kernel->variants[info.variant];

  // PoCL aborts when two devices run one program at once over different ranges, so the name makes
  // each device's program its own.
  char name[32], options[1024], *source = NULL;
  snprintf(name, sizeof name, "bench_entry_%zu", device);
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

yoke_status bench_cookbook_build(bench_cookbook *cookbook, size_t device,
                                 const bench_queue *queue) {
  for (size_t i = 0; i < BENCH_MAX_RECIPES; i++)
    for (const noted_launch *launch = cookbook->recipes[i]; launch; launch = launch->next)
      if (!launch->kernel->built[device].entry)
        BENCH_TRY(build_entry(launch, device, queue));
  return bench_queue_allocate(queue, cookbook->scratch_bytes + 1, NULL, &cookbook->scratch[device]);
}

static cl_int set_args(const noted_launch *launch, cl_kernel entry, const cl_mem *operands,
                       cl_mem scratch) {
  cl_int error = CL_SUCCESS;
  cl_uint index = 0;
  for (const noted_arg *arg = launch->args;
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

cl_int bench_cookbook_enqueue(const bench_cookbook *cookbook, size_t recipe, size_t device,
                              cl_command_queue queue, const cl_mem *operands) {
  cl_int error = CL_SUCCESS;
  for (const noted_launch *launch = cookbook->recipes[recipe]; launch && error == CL_SUCCESS;
       launch = launch->next) {
    cl_kernel entry = launch->has_offsets ? launch->kernel->built[device].entry
                                          : launch->kernel->built[device].plain;
    error = set_args(launch, entry, operands, cookbook->scratch[device]);
    if (error == CL_SUCCESS)
      error = enqueue(&launch->range, launch->kernel->built[device].variant, entry, queue);
  }
  return error;
}

static void free_kernel(noted_kernel *kernel) {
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

void bench_cookbook_free(bench_cookbook *cookbook) {
  if (!cookbook)
    return;
  bench_cookbook_seal(cookbook);
  for (noted_kernel *kernel = cookbook->kernels, *next; kernel; kernel = next) {
    next = kernel->next;
    free_kernel(kernel);
  }
  for (size_t i = 0; i < BENCH_MAX_RECIPES; i++)
    for (noted_launch *launch = cookbook->recipes[i], *next; launch; launch = next) {
      next = launch->next;
      free(launch);
    }
  for (size_t device = 0; device < YOKE_MAX_DEVICES; device++)
    bench_release_memory(cookbook->scratch[device]);
  free(cookbook);
}
