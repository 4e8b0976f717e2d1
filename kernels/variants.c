// Which program each device runs, and with what parameters.
#include "kernels/blas.h"

#include <stdarg.h>
#include <stdio.h>

extern const char yk_blas_cpu_source[], yk_blas_gpu_fma_source[], yk_blas_gpu_mma_source[],
    yk_blas_gpu_triangle_source[];

enum {
  CPU_LEAF = 256,
  GPU_LEAF = 64,
  VARIANTS_PER_DEVICE = 3,
  OPTIONS_BYTES = 256
};

// See gpu_block.cl. A work-group has at least as many work-items as the block has rows or columns.
typedef struct gpu_shape {
  const char *source;
  int block_rows, block_columns, item_rows, item_columns, slab_depth;
  const char *options;
} gpu_shape;

// The portable shapes need 256 work-items and under 32 KB of local memory.
static const gpu_shape portable_f32 = {yk_blas_gpu_fma_source, 128, 128, 8, 8, 8, ""};
static const gpu_shape portable_f64 = {yk_blas_gpu_fma_source, 64, 64, 4, 4, 8, ""};
static const gpu_shape nvidia_f32 = {yk_blas_gpu_fma_source,   128, 64, 8, 8, 8,
                                     "-cl-nv-maxrregcount=168"};
static const gpu_shape nvidia_f64 = {yk_blas_gpu_mma_source, 128, 64, 8, 8, 8, ""};

// For devices that allow fewer than 256 work-items, and for llvmpipe, which silently ends a
// work-item's loops after 65,535 turns in all. Even with nothing unrolled, this shape takes under
// 50 turns for each of the EMULATED_DEPTH columns.
static const gpu_shape narrow = {yk_blas_gpu_fma_source, 32, 16, 4, 4, 8, ""};
enum {
  EMULATED_DEPTH = 1024
};

// In rising order of speed.
typedef enum device_kind {
  KIND_UNABLE,
  KIND_GPU_CODE_ON_CPU,
  KIND_CPU,
  KIND_GPU
} device_kind;

typedef struct device {
  yoke_device_info info;
  device_kind kind;
  bool uses_ptx;
  uint64_t bit;
} device;

typedef struct variant_list {
  yoke_variant variants[YOKE_MAX_DEVICES * VARIANTS_PER_DEVICE];
  char options[YOKE_MAX_DEVICES * VARIANTS_PER_DEVICE][OPTIONS_BYTES];
  size_t count;
  yk_routine routine;
  int bits;
} variant_list;

static bool is_product(yk_routine routine) {
  return routine <= YK_GEMM_BOTH_TRANSPOSED;
}

// A CPU driver without fused multiply-add, such as llvmpipe, emulates a GPU: it vectorizes across
// work-items and cuts long loops short, so the CPU kernels are not for it. oclgrind, which claims
// to be both kinds, takes either family as it is.
static bool emulates_gpu(uint32_t capabilities) {
  return (capabilities & (YOKE_DEVICE_CPU | YOKE_DEVICE_GPU | YOKE_DEVICE_FMA)) == YOKE_DEVICE_CPU;
}

static device_kind kind_of(uint32_t capabilities, yoke_blas_family family, int bits) {
  const bool is_cpu = capabilities & YOKE_DEVICE_CPU;
  const bool takes_vectors = is_cpu && !emulates_gpu(capabilities);
  if ((bits == 64 && !(capabilities & YOKE_DEVICE_FP64)) ||
      (family == YOKE_BLAS_PTX && !(capabilities & YOKE_DEVICE_PTX)) ||
      (family == YOKE_BLAS_CPU && !takes_vectors))
    return KIND_UNABLE;
  if (takes_vectors && family != YOKE_BLAS_GPU)
    return KIND_CPU;
  return is_cpu ? KIND_GPU_CODE_ON_CPU : KIND_GPU;
}

// Appends a variant for one device. Its work-group is one work-item until the caller says
// otherwise.
__attribute__((format(printf, 4, 5))) static yoke_variant *
add_variant(variant_list *list, const device *target, const char *source, const char *format, ...) {
  static const char *const functions[] = {
      [YK_TRSM] = "trsm", [YK_POTRF] = "potrf", [YK_SCALE] = "scale"};
  char *options = list->options[list->count];
  const int used = snprintf(options, OPTIONS_BYTES, "-DBITS=%d ", list->bits);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(options + used, OPTIONS_BYTES - used, format, arguments);
  va_end(arguments);
  yoke_variant *variant = &list->variants[list->count++];
  *variant =
      (yoke_variant){.struct_size = sizeof *variant,
                     .source = source,
                     .function = is_product(list->routine) ? "gemm" : functions[list->routine],
                     .build_options = options,
                     .devices = target->bit,
                     .block = {1, 1, 1},
                     .local = {1, 1, 1}};
  return variant;
}

// The kernels share out their work by the number of work-items, so the blocks only set the grain:
// coarse enough to pay for packing, and fine enough for every core.
static void add_cpu_variant(variant_list *list, const device *target) {
  const bool is_wide = target->info.vector_floats >= 16; // And so has 32 vector registers.
  yoke_variant *variant =
      add_variant(list, target, yk_blas_cpu_source, "-DLANES=%d -DVECTORS=%d -DLEAF=%d",
                  (is_wide ? 512 : 256) / list->bits, is_wide ? 4 : 2, CPU_LEAF);
  const uint32_t cores = target->info.compute_units;
  const size_t rows = cores == 1 ? 4096 : cores <= 4 ? 512 : 256;
  if (is_product(list->routine)) {
    variant->block[0] = rows;
    variant->block[1] = 256;
  } else if (list->routine == YK_TRSM) {
    variant->block[0] = rows / 2;
  } else if (list->routine == YK_SCALE) {
    variant->local[0] = 64;
  }
}

// A CPU takes the transposes as arguments: there, another build costs more than it would save.
static void add_gpu_product(variant_list *list, const device *target, const gpu_shape *shape) {
  char transposes[64] = "";
  if (target->kind == KIND_GPU)
    snprintf(transposes, sizeof transposes, "-DTRANSPOSE_A=%d -DTRANSPOSE_B=%d",
             (list->routine & YK_GEMM_A_TRANSPOSED) != 0,
             (list->routine & YK_GEMM_B_TRANSPOSED) != 0);
  yoke_variant *variant = add_variant(
      list, target, shape->source,
      "-DBLOCK_ROWS=%d -DBLOCK_COLUMNS=%d -DITEM_ROWS=%d -DITEM_COLUMNS=%d -DSLAB_DEPTH=%d %s %s",
      shape->block_rows, shape->block_columns, shape->item_rows, shape->item_columns,
      shape->slab_depth, transposes, shape->options);
  variant->block[0] = shape->item_rows;
  variant->block[1] = shape->item_columns;
  variant->local[0] = shape->block_rows / shape->item_rows;
  variant->local[1] = shape->block_columns / shape->item_columns;
}

static void add_gpu_triangle(variant_list *list, const device *target, int solve_group,
                             int items_down, int items_across) {
  yoke_variant *variant =
      add_variant(list, target, yk_blas_gpu_triangle_source,
                  "-DLEAF=%d -DSOLVE_GROUP=%d -DITEMS_DOWN=%d -DITEMS_ACROSS=%d", GPU_LEAF,
                  solve_group, items_down, items_across);
  variant->local[0] = list->routine == YK_POTRF ? items_down * items_across : solve_group;
}

// Each variant is followed by those for a device that cannot build or fit it.
static void add_gpu_variants(variant_list *list, const device *target) {
  const bool takes_wide_groups = !emulates_gpu(target->info.capabilities);
  if (is_product(list->routine)) {
    if (target->uses_ptx)
      add_gpu_product(list, target, list->bits == 64 ? &nvidia_f64 : &nvidia_f32);
    if (takes_wide_groups)
      add_gpu_product(list, target, list->bits == 64 ? &portable_f64 : &portable_f32);
    add_gpu_product(list, target, &narrow);
  } else {
    if (takes_wide_groups)
      add_gpu_triangle(list, target, 128, 16, 16);
    add_gpu_triangle(list, target, 32, 8, 4);
  }
}

static yoke_status create_kernel(yoke_runtime *runtime, const device *devices, size_t device_count,
                                 yk_routine routine, int bits, yoke_kernel **out_kernel) {
  // As BLAS names them, in which B is n × k when it is transposed.
  static const char *const names[] = {"gemm_nt", "gemm_tt", "gemm_nn", "gemm_tn",
                                      "trsm",    "potrf",   "scale"};
  variant_list list = {.routine = routine, .bits = bits};
  for (size_t i = 0; i < device_count; i++) {
    if (devices[i].kind == KIND_CPU)
      add_cpu_variant(&list, &devices[i]);
    else if (devices[i].kind != KIND_UNABLE)
      add_gpu_variants(&list, &devices[i]);
  }
  char name[32];
  snprintf(name, sizeof name, "%s_f%d", names[routine], bits);
  return yoke_kernel_create_variants(runtime, name, list.variants, list.count, out_kernel);
}

static yk_leaders find_leaders(const device *devices, size_t device_count) {
  device_kind fastest = KIND_GPU_CODE_ON_CPU;
  for (size_t i = 0; i < device_count; i++)
    if (devices[i].kind > fastest)
      fastest = devices[i].kind;
  yk_leaders leaders = {.are_gpus = fastest == KIND_GPU, .span_bytes = UINT64_MAX};
  for (size_t i = 0; i < device_count; i++) {
    if (devices[i].kind != fastest)
      continue;
    // A node's three matrices must fit together.
    const yoke_device_info *info = &devices[i].info;
    leaders.span_bytes =
        yk_smaller(leaders.span_bytes, yk_smaller(info->allocation_bytes, info->memory_bytes / 3));
    leaders.count++;
  }
  return leaders;
}

yoke_status yk_suite_init(yk_suite *suite, yoke_runtime *runtime, yoke_blas_family family,
                          yoke_precision precision) {
  const int bits = 8 * (int)yoke_precision_bytes(precision);
  const size_t device_count = yoke_runtime_device_count(runtime);
  device devices[YOKE_MAX_DEVICES];
  suite->leaf = CPU_LEAF;
  suite->depth = YOKE_MAX_MATRIX_SIZE;
  for (size_t i = 0; i < device_count; i++) {
    device *next = &devices[i];
    *next = (device){.info.struct_size = sizeof next->info, .bit = UINT64_C(1) << i};
    const yoke_status status = yoke_runtime_device(runtime, i, &next->info);
    if (status != YOKE_OK)
      return status;
    next->kind = kind_of(next->info.capabilities, family, bits);
    next->uses_ptx = (next->info.capabilities & YOKE_DEVICE_PTX) && family != YOKE_BLAS_GPU;
    if (next->kind != KIND_CPU && next->kind != KIND_UNABLE)
      suite->leaf = GPU_LEAF;
    if (next->kind != KIND_UNABLE && emulates_gpu(next->info.capabilities))
      suite->depth = EMULATED_DEPTH;
  }
  suite->leaders = find_leaders(devices, device_count);
  yoke_status status = YOKE_OK;
  for (yk_routine routine = 0; routine < YK_ROUTINE_COUNT; routine++)
    if (status == YOKE_OK && suite->leaders.count > 0)
      status =
          create_kernel(runtime, devices, device_count, routine, bits, &suite->kernels[routine]);
  return status;
}
