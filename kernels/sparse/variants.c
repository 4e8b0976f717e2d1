#include "kernels/sparse/variants.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char yk_sparse_cpu_source[], yk_sparse_gpu_source[], yk_sparse_staged_source[],
    yk_sparse_tensor_source[];

enum {
  MOST_VARIANTS = 5 * YOKE_MAX_DEVICES,
  LEAST_STAGED = 256, // The entries of A and B for which it pays to use local memory.
  MOST_STAGED = 2048,
  WARP = 32,
  WIDEST_GROUP = 256,
  GENERAL_DEPTH = 8,     // How much of k a general kernel takes at once. k may be less.
  EMULATED_TURNS = 60000 // llvmpipe silently ends a work-item's loops after 65,535 turns in all.
};

typedef struct stack_variants {
  yk_stack_kernel *kernel;
  int m, n, k, element_bytes;
  size_t device; // The one that the next variants are for.
  yoke_variant variants[MOST_VARIANTS];
  char options[MOST_VARIANTS][256];
  size_t count;
} stack_variants;

// The size of the fewest equal pieces, of at most `most`, that cover `size`.
static int even_piece(int size, int most) {
  return SPARSE_PIECES(size, SPARSE_PIECES(size, most));
}

// `items` is the size of its work-group.
__attribute__((format(printf, 4, 5))) static void
add_variant(stack_variants *list, const char *source, int items, const char *format, ...) {
  char *options = list->options[list->count];
  const int used =
      snprintf(options, sizeof *list->options, "-DREAL=%s -DM=%d -DN=%d -DK=%d -DEXACT=%d ",
               list->kernel->precision == YOKE_F64 ? "double" : "float", list->m, list->n, list->k,
               list->kernel->shape.is_exact);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(options + used, sizeof *list->options - used, format, arguments);
  va_end(arguments);
  list->variants[list->count++] = (yoke_variant){.struct_size = sizeof(yoke_variant),
                                                 .source = source,
                                                 .function = "stack",
                                                 .build_options = options,
                                                 .devices = UINT64_C(1) << list->device,
                                                 .block = {YK_RUN_RANGE / items, 1, 1},
                                                 .local = {items, 1, 1}};
}

// A vector is no longer than the usual column, and a patch leaves registers for a row of operands.
static void add_cpu_variant(stack_variants *list, const yoke_device_info *info) {
  const bool has_32_registers = info->vector_floats >= 16;
  const int usual_rows = list->kernel->shape.is_exact ? list->m : list->m / 4;
  int lanes = (has_32_registers ? 64 : 32) / list->element_bytes;
  while (lanes > 2 && lanes > usual_rows)
    lanes /= 2;
  const int vectors = even_piece(SPARSE_PIECES(list->m, lanes), has_32_registers ? 4 : 3);
  const int columns = even_piece(list->n, YK_MIN((has_32_registers ? 24 : 12) / vectors, 8));
  // The version is named for the reason given in kernels/kernel_set.c.
  add_variant(list, yk_sparse_cpu_source, 1,
              "-cl-std=CL1.2 -DLANES=%d -DPATCH_VECTORS=%d -DPATCH_COLUMNS=%d", lanes, vectors,
              columns);
}

// A warp's tile is counted in fragments of 8 × 8. These limits give at most 8 warps.
static void add_tensor_variant(stack_variants *list, bool pairs, bool is_staged) {
  const int most_down = 5, most_across = 3;
  const int down = even_piece(SPARSE_PIECES(list->m, 8), most_down);
  const int across = even_piece(SPARSE_PIECES(list->n, 8), most_across);
  const int warps_down = SPARSE_PIECES(list->m, 8 * down);
  const int warps_across = SPARSE_PIECES(list->n, 8 * across);
  // The smaller the tile, the more registers are left for operands and for other teams.
  const bool is_lone = warps_down * warps_across == 1;
  const int most_operands = is_lone && down * across <= 9 ? 36 : 24;
  const int steps = list->kernel->shape.is_exact
                        ? even_piece(SPARSE_PIECES(list->k, 4), most_operands / (down + across))
                        : GENERAL_DEPTH / 4;
  const int teams = !is_lone ? 1 : down * across <= 4 && !is_staged ? 4 : 2;
  add_variant(list, is_staged ? yk_sparse_staged_source : yk_sparse_tensor_source,
              teams * WARP * warps_down * warps_across,
              "-DITEM_ROWS=%d -DITEM_COLUMNS=%d -DWARPS_DOWN=%d -DWARPS_ACROSS=%d -DSTEPS=%d "
              "-DPAIRS=%d -DTEAMS=%d -DSPACE=%s",
              down, 2 * across, warps_down, warps_across, steps, pairs, teams,
              is_staged ? "local" : "global");
}

// It takes three eighths of local memory at most: padding adds some, and rusticl counts it twice.
static int slab_depth(const stack_variants *list, const yoke_device_info *info, int items) {
  const int most_for_item = 34, deepest = list->kernel->shape.is_exact ? 32 : GENERAL_DEPTH;
  const int room = (int)YK_MIN(info->local_memory_bytes, 64 << 10) * 3 / 8;
  const int elements = YK_MIN(most_for_item * items, room / list->element_bytes);
  return even_piece(list->k, YK_MAX(YK_MIN(elements / (list->m + list->n), deepest), 1));
}

// The smallest work-group whose sums fit in 50 registers for each work-item.
static void add_gpu_variant(stack_variants *list, const yoke_device_info *info, yk_method method,
                            int most_items) {
  const int most_sums = 50 * (int)sizeof(float) / list->element_bytes;
  int down = 8, across = 4;
  while (down * across < most_items &&
         SPARSE_PIECES(list->m, down) * SPARSE_PIECES(list->n, across) > most_sums)
    *(list->m * across > list->n * down ? &down : &across) *= 2;
  const int items = down * across, slab = slab_depth(list, info, items);
  const int rows = SPARSE_PIECES(list->m, down), columns = SPARSE_PIECES(list->n, across);
  add_variant(list, yk_sparse_gpu_source, items,
              "-DITEM_ROWS=%d -DITEM_COLUMNS=%d -DITEMS_DOWN=%d -DITEMS_ACROSS=%d -DSLAB=%d "
              "-DIS_GPU=%d",
              rows, columns, down, across, slab, method == YK_METHOD_GPU);
  if (method != YK_METHOD_EMULATED)
    return;
  // As if no loop were unrolled, and each took a turn to end.
  const int copy_turns = 2 * (SPARSE_PIECES((list->m + list->n) * slab, items) + 4);
  const int slab_turns = copy_turns + slab * (rows + 3 + columns * (rows + 2)) + 2;
  list->kernel->longest_run = EMULATED_TURNS / (slab_turns * SPARSE_PIECES(list->k, slab));
}

// Each variant is followed by those for a device that cannot build or fit it.
static void add_variants(stack_variants *list, const yoke_sparse *sparse) {
  const yoke_device_info *info = &sparse->devices[list->device];
  const yk_method method = yk_sparse_method(sparse, list->device, list->kernel->precision);
  if (method == YK_METHOD_CPU)
    add_cpu_variant(list, info);
  if (method == YK_METHOD_CPU || method == YK_METHOD_NONE)
    return;
  if (info->capabilities & YOKE_DEVICE_PTX && sparse->family != YOKE_BLAS_GPU &&
      list->kernel->precision == YOKE_F64) {
    const int entries = (list->m + list->n) * list->k;
    if (list->kernel->shape.is_exact && entries >= LEAST_STAGED && entries <= MOST_STAGED)
      add_tensor_variant(list, true, true);
    add_tensor_variant(list, true, false);
    add_tensor_variant(list, false, false);
    if (sparse->family == YOKE_BLAS_PTX)
      return;
  }
  add_gpu_variant(list, info, method, WIDEST_GROUP);
  if (method != YK_METHOD_EMULATED && list->variants[list->count - 1].local[0] > WARP)
    add_gpu_variant(list, info, method, WARP);
}

// Fills in `kernel` and `longest_run`.
static yoke_status create_kernel(const yoke_sparse *sparse, yk_stack_kernel *kernel) {
  const yk_stack_shape shape = kernel->shape;
  stack_variants list = {kernel, shape.m, shape.n, shape.k,
                         .element_bytes = (int)yk_element_bytes(kernel->precision)};
  kernel->longest_run = UINT32_MAX;
  for (; list.device < sparse->device_count; list.device++)
    add_variants(&list, sparse);
  for (size_t i = 0; i < list.count; i++)
    list.variants[i].is_declared = true;
  char name[48];
  snprintf(name, sizeof name, "stack_%s%dx%dx%d_f%d", shape.is_exact ? "" : "up_to_", list.m,
           list.n, list.k, 8 * list.element_bytes);
  return yoke_kernel_create_variants(sparse->runtime, name, list.variants, list.count,
                                     &kernel->kernel);
}

static yoke_status find_or_add(yoke_sparse *sparse, yoke_precision precision, yk_stack_shape shape,
                               const yk_stack_kernel **out_kernel) {
  for (const yk_stack_kernel *known = sparse->kernels; known; known = known->next) {
    if (known->precision == precision && memcmp(&known->shape, &shape, sizeof shape) == 0) {
      *out_kernel = known;
      return YOKE_OK;
    }
  }
  yk_stack_kernel *added = malloc(sizeof *added);
  if (!added)
    return YK_OUT_OF_MEMORY();
  *added = (yk_stack_kernel){.next = sparse->kernels, .precision = precision, .shape = shape};
  const yoke_status status = create_kernel(sparse, added);
  if (status == YOKE_OK)
    *out_kernel = sparse->kernels = added;
  else
    free(added);
  return status;
}

yoke_status yk_sparse_kernel(yoke_sparse *sparse, yoke_precision precision, yk_stack_shape shape,
                             const yk_stack_kernel **out_kernel) {
  uv_mutex_lock(&sparse->mutex);
  const yoke_status status = find_or_add(sparse, precision, shape, out_kernel);
  uv_mutex_unlock(&sparse->mutex);
  return status;
}
