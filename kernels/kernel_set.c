#include "kernels/kernel_set.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

extern const char yk_blas_gpu_triangle_source[], yk_blas_convert_source[];

enum {
  CPU_LEAF = 256,
  GPU_LEAF = 64,
  OPTIONS_BYTES = 256
};

typedef struct variant_list {
  yoke_variant variants[YK_MOST_VARIANTS];
  char options[YK_MOST_VARIANTS][OPTIONS_BYTES];
  size_t count;
  yk_routine routine;
} variant_list;

static bool is_product(yk_routine routine) {
  return routine < YK_SCALE;
}

// A CPU that is given such a launch runs the GPU code.
static bool needs_gpu_code(yk_routine routine) {
  return is_product(routine) ? routine & YK_GEMM_SLICED
                             : routine == YK_SOLVE_UNFACTORED || routine == YK_POTRF_LEAVES;
}

static int bits_of(yoke_precision precision) {
  return 8 * (int)yoke_precision_bytes(precision);
}

// As BLAS names the products, in which B is n × k when it is transposed.
static const char *name_of(yk_routine routine) {
  static const char *const products[] = {"gemm_nt", "gemm_tt", "gemm_nn", "gemm_tn"};
  static const char *const others[] = {"scale", "add_slices", "trsm",  "potrf", "solve_unfactored",
                                       "potrf", "widen",      "narrow"};
  return is_product(routine) ? products[routine % YK_GEMM_SMALL] : others[routine - YK_SCALE];
}

// Appends a variant for one device. Its work-group is one work-item until the caller says
// otherwise.
__attribute__((format(printf, 4, 5))) static yoke_variant *add_variant(variant_list *list,
                                                                       const yk_blas_device *device,
                                                                       const char *source,
                                                                       const char *format, ...) {
  char *options = list->options[list->count];
  const int used = snprintf(options, OPTIONS_BYTES, "-DBITS=%d ", bits_of(device->precision));
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(options + used, OPTIONS_BYTES - used, format, arguments);
  va_end(arguments);
  yoke_variant *variant = &list->variants[list->count++];
  *variant = (yoke_variant){.struct_size = sizeof *variant,
                            .source = source,
                            .function = is_product(list->routine) ? "gemm" : name_of(list->routine),
                            .build_options = options,
                            .devices = UINT64_C(1) << device->index,
                            .block = {1, 1, 1},
                            .local = {1, 1, 1}};
  return variant;
}

// One program holds a CPU's products and triangles. With the generic pointers of later versions,
// its private vectors could not be told from a buffer's, and buffers would need their alignment.
static void add_cpu_variant(variant_list *list, const yk_blas_device *device,
                            const yk_shape *shape) {
  const int vector_bits = device->info.vector_floats >= 16 ? 512 : 256;
  yoke_variant *variant = add_variant(
      list, device, shape->source,
      "-cl-std=CL1.2 -DLANES=%d -DVECTORS=%d -DPANEL=%d -DWIDTH=%d -DBLOCK_DEPTH=%d -DLEAF=%d",
      vector_bits / (device->precision == YOKE_F64 ? 64 : 32), shape->item_rows,
      shape->item_columns, shape->block_columns, shape->depth, CPU_LEAF);
  variant->fills_units = is_product(list->routine) || list->routine == YK_TRSM;
  if (is_product(list->routine)) {
    variant->block[0] = shape->block_rows;
    variant->block[1] = shape->block_columns;
  } else if (list->routine == YK_TRSM) {
    variant->block[0] = shape->block_rows / 2;
  } else if (list->routine != YK_POTRF) {
    variant->local[0] = 64;
  }
}

// A CPU takes the transposes as arguments: there, another build costs more than it would save.
static void add_gpu_product(variant_list *list, const yk_blas_device *device,
                            const yk_shape *shape) {
  char transposes[64] = "";
  if (device->kind == YK_KIND_GPU)
    snprintf(transposes, sizeof transposes, "-DTRANSPOSE_A=%d -DTRANSPOSE_B=%d",
             (list->routine & YK_GEMM_A_TRANSPOSED) != 0,
             (list->routine & YK_GEMM_B_TRANSPOSED) != 0);
  const int down = shape->block_rows / shape->item_rows;
  const int layers = yk_shape_has_loaders(shape)
                         ? down * shape->block_columns / shape->item_columns / YK_LOADERS
                         : 1;
  const int across = shape->block_columns / shape->item_columns / layers;
  const int deep = layers + yk_shape_has_loaders(shape);
  yoke_variant *variant = add_variant(
      list, device, shape->source,
      "-DBLOCK_ROWS=%d -DBLOCK_COLUMNS=%d -DITEM_ROWS=%d -DITEM_COLUMNS=%d -DSLAB_DEPTH=%d "
      "-DGROUP_X=%d -DGROUP_Y=%d -DGROUP_Z=%d -DSLICE_UNIT=%d %s %s",
      shape->block_rows, shape->block_columns, shape->item_rows, shape->item_columns, shape->depth,
      down, across, deep, YK_SLICE_UNIT, transposes, shape->options);
  variant->block[0] = shape->item_rows;
  variant->block[1] = shape->block_columns / across;
  variant->block[2] = YK_SLICE_RANGE / deep;
  variant->local[0] = down;
  variant->local[1] = across;
  variant->local[2] = deep;
}

static void add_product_variants(variant_list *list, const yk_kernel_set *kernel_set,
                                 const yk_blas_device *device) {
  const bool is_cpu = device->kind == YK_KIND_CPU;
  if (is_cpu ? needs_gpu_code(list->routine) : list->routine & YK_GEMM_SMALL) {
    const yk_shape_list shapes = yk_small_shapes_for(device);
    for (size_t i = 0; i < shapes.count; i++)
      add_gpu_product(list, device, shapes.items[i]);
    return;
  }
  for (size_t i = 0; i < kernel_set->choice_count; i++)
    if (kernel_set->choices[i].device == device->index)
      (is_cpu ? add_cpu_variant : add_gpu_product)(list, device, kernel_set->choices[i].shape);
}

static void add_gpu_triangle(variant_list *list, const yk_blas_device *device, int items_down,
                             int items_across) {
  yoke_variant *variant = add_variant(
      list, device, yk_blas_gpu_triangle_source, "-DLEAF=%d -DITEMS_DOWN=%d -DITEMS_ACROSS=%d %s",
      GPU_LEAF, items_down, items_across, device->uses_ptx ? "-cl-nv-maxrregcount=128" : "");
  const bool is_triangle = list->routine >= YK_TRSM;
  variant->block[0] = is_triangle ? GPU_LEAF / items_down : 1;
  variant->local[0] = is_triangle ? items_down : items_down * items_across;
  variant->local[1] = is_triangle ? items_across : 1;
}

// For the routines that are not products.
static void add_other_variants(variant_list *list, const yk_blas_device *device) {
  if (device->precision == YOKE_F16) {
    add_variant(list, device, yk_blas_convert_source, " ")->local[0] = 32;
  } else if (device->kind == YK_KIND_CPU && !needs_gpu_code(list->routine)) {
    add_cpu_variant(list, device, yk_shapes_for(device).items[0]);
  } else {
    if (!device->emulates_gpu)
      add_gpu_triangle(list, device, 16, 16);
    add_gpu_triangle(list, device, 8, 4);
  }
}

static yoke_status create_kernel(yk_kernel_set *kernel_set, yoke_runtime *runtime,
                                 const yk_blas_device *devices, size_t device_count,
                                 variant_list *list) {
  for (const yk_blas_device *device = devices; device < devices + device_count; device++) {
    if (device->kind != YK_KIND_UNABLE && is_product(list->routine))
      add_product_variants(list, kernel_set, device);
    else if (device->kind != YK_KIND_UNABLE)
      add_other_variants(list, device);
  }
  for (size_t i = 0; i < list->count; i++)
    list->variants[i].is_declared = true;
  char name[32];
  snprintf(name, sizeof name, "%s_f%d", name_of(list->routine), bits_of(devices->precision));
  return yoke_kernel_create_variants(runtime, name, list->variants, list->count,
                                     &kernel_set->kernels[list->routine]);
}

static bool has_routine(const yk_kernel_set *kernel_set, yoke_precision precision,
                        yk_routine routine) {
  if (routine > YK_ADD_SLICES && (routine >= YK_WIDEN) != (precision == YOKE_F16))
    return false;
  return kernel_set->units || !(needs_gpu_code(routine) || routine == YK_ADD_SLICES ||
                                (is_product(routine) && routine & YK_GEMM_SMALL));
}

static void describe_blocks(yk_kernel_set *kernel_set, const yk_blas_device *device) {
  if (device->kind == YK_KIND_CPU || device->emulates_gpu)
    return;
  const yk_choice *choice = kernel_set->choices;
  while (choice->device != device->index)
    choice++;
  kernel_set->units = device->info.compute_units;
  kernel_set->shapes[0] = choice->shape;
  kernel_set->shapes[1] = yk_small_shapes_for(device).items[0];
}

yoke_status yk_kernel_set_init(yk_kernel_set *kernel_set, yoke_runtime *runtime,
                               const yk_blas_device *devices, size_t device_count) {
  kernel_set->leaf = CPU_LEAF;
  kernel_set->depth = YOKE_MAX_MATRIX_SIZE;
  for (const yk_blas_device *device = devices; device < devices + device_count; device++) {
    if (device->kind != YK_KIND_CPU && device->kind != YK_KIND_UNABLE)
      kernel_set->leaf = GPU_LEAF;
    if (device->kind != YK_KIND_UNABLE && device->emulates_gpu)
      kernel_set->depth = YK_EMULATED_DEPTH;
  }
  kernel_set->fastest = yk_fastest_among(devices, device_count);
  if (kernel_set->fastest.count == 0)
    return YOKE_OK;
  describe_blocks(kernel_set, &devices[kernel_set->fastest.first]);
  variant_list *list = malloc(sizeof *list);
  if (!list)
    return yk_blas_out_of_memory();
  yoke_status status = YOKE_OK;
  for (yk_routine routine = 0; routine < YK_ROUTINE_COUNT && status == YOKE_OK; routine++) {
    list->routine = routine;
    list->count = 0;
    if (has_routine(kernel_set, devices->precision, routine))
      status = create_kernel(kernel_set, runtime, devices, device_count, list);
  }
  free(list);
  return status;
}

void yk_kernel_set_destroy(yk_kernel_set *kernel_set) {
  for (size_t routine = 0; routine < YK_ROUTINE_COUNT; routine++)
    yoke_kernel_release(kernel_set->kernels[routine]);
}
