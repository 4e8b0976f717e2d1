#include "kernels/shapes.h"

extern const char yk_blas_cpu_source[], yk_blas_cpu_half_source[], yk_blas_fma_source[],
    yk_blas_ffma_source[], yk_blas_dmma_source[], yk_blas_mma_source[], yk_blas_wgmma_source[];

#define TEXT(token) #token
#define NAME(core, rows, columns, depth, item_rows, item_columns)                                  \
  TEXT(core rows##x##columns##x##depth by item_rows##x##item_columns)
#define SHAPE(label, options, core, ...)                                                           \
  { NAME(core, __VA_ARGS__) label, yk_blas_##core##_source, __VA_ARGS__, options }
#define PLAIN(...) SHAPE("", "", __VA_ARGS__)
#define STAGED(stages, registers, ...)                                                             \
  SHAPE(", " #stages " stages", "-DSTAGES=" #stages " -cl-nv-maxrregcount=" #registers, __VA_ARGS__)

// Each table ends with a shape that has no name.

// The kernels share out C by the number of work-items, so the blocks only set the granularity:
// coarse enough to pay for packing, and fine enough for every core. The first three are for one
// core, for a few and for many. A patch takes 12 of 16 vector registers, or 24 of 32.
#define CPU_SHAPES(core, vectors, other_vectors, other_panel)                                      \
  PLAIN(core, 4096, 256, 256, vectors, 6), PLAIN(core, 512, 256, 256, vectors, 6),                 \
      PLAIN(core, 256, 256, 256, vectors, 6), PLAIN(core, 1024, 256, 256, vectors, 6),             \
      PLAIN(core, 512, 512, 256, vectors, 6), PLAIN(core, 256, 512, 256, vectors, 6),              \
      PLAIN(core, 512, 256, 128, vectors, 6), PLAIN(core, 512, 512, 128, vectors, 6),              \
      PLAIN(core, 512, 256, 256, other_vectors, other_panel)
static const yk_shape cpu_shapes[2][2][10] = {
    {{CPU_SHAPES(cpu, 2, 3, 4)}, {CPU_SHAPES(cpu, 4, 2, 12)}},
    {{CPU_SHAPES(cpu_half, 2, 3, 4)}, {CPU_SHAPES(cpu_half, 4, 2, 12)}}};

// A work-group has at least as many work-items as its block has rows or columns. The first is for
// llvmpipe and for devices that allow under 256 work-items. The next two are for f64 and for the
// other precisions, and take under 32 KB of local memory.
static const yk_shape portable_shapes[] = {PLAIN(fma, 32, 16, 8, 4, 4),
                                           PLAIN(fma, 64, 64, 8, 4, 4),
                                           PLAIN(fma, 128, 128, 8, 8, 8),
                                           PLAIN(fma, 32, 32, 8, 4, 4),
                                           PLAIN(fma, 64, 64, 16, 4, 4),
                                           PLAIN(fma, 64, 64, 8, 8, 8),
                                           PLAIN(fma, 128, 64, 8, 8, 8),
                                           PLAIN(fma, 128, 64, 16, 8, 4),
                                           PLAIN(fma, 128, 128, 16, 8, 8),
                                           PLAIN(fma, 128, 128, 8, 16, 8),
                                           {0}};

// The first of each is built in for large products and the second for small ones. f16 has two more
// for cards other than Hopper, of which the second needs only 48 KB of local memory.
static const yk_shape nvidia_f16_shapes[] = {STAGED(4, 168, wgmma, 256, 128, 64, 64, 2),
                                             STAGED(6, 168, wgmma, 128, 128, 64, 32, 2),
                                             STAGED(3, 255, mma, 128, 128, 32, 16, 8),
                                             STAGED(5, 255, mma, 128, 128, 16, 16, 8),
                                             STAGED(3, 255, mma, 128, 256, 64, 16, 8),
                                             STAGED(3, 168, mma, 128, 64, 32, 16, 4),
                                             {0}};
static const yk_shape nvidia_f32_shapes[] = {STAGED(3, 128, ffma, 128, 64, 16, 8, 8),
                                             STAGED(3, 128, ffma, 64, 64, 16, 8, 4),
                                             STAGED(3, 128, ffma, 128, 128, 16, 8, 8),
                                             STAGED(3, 255, ffma, 256, 128, 16, 16, 8),
                                             {0}};
static const yk_shape nvidia_f64_shapes[] = {STAGED(4, 255, dmma, 128, 64, 16, 8, 8),
                                             STAGED(3, 168, dmma, 64, 64, 16, 4, 8),
                                             STAGED(4, 255, dmma, 128, 128, 16, 8, 8),
                                             {0}};

bool yk_shape_has_loaders(const yk_shape *shape) {
  return shape->source == yk_blas_wgmma_source;
}

static void add(yk_shape_list *list, const yk_shape *shape) {
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i] == shape)
      return;
  list->items[list->count++] = shape;
}

static void add_all(yk_shape_list *list, const yk_shape *table) {
  for (; table->name; table++)
    add(list, table);
}

static void add_cpu_shapes(yk_shape_list *list, const yk_blas_device *device) {
  const yk_shape *table =
      cpu_shapes[device->precision == YOKE_F16][device->info.vector_floats >= 16];
  const uint32_t cores = device->info.compute_units;
  add(list, table + (cores > 1) + (cores > 4));
  list->built_in_count = list->count;
  add_all(list, table);
}

static const yk_shape *nvidia_shapes(const yk_blas_device *device) {
  return device->precision == YOKE_F16   ? nvidia_f16_shapes
         : device->precision == YOKE_F32 ? nvidia_f32_shapes
                                         : nvidia_f64_shapes;
}

static void add_built_in_gpu_shapes(yk_shape_list *list, const yk_blas_device *device,
                                    bool are_small) {
  if (device->uses_ptx)
    add(list, nvidia_shapes(device) + are_small);
  for (size_t i = 2; device->uses_ptx && device->precision == YOKE_F16 && i < 4; i++)
    add(list, nvidia_f16_shapes + i);
  if (!device->emulates_gpu)
    add(list, portable_shapes + (are_small || device->precision == YOKE_F64 ? 1 : 2));
  add(list, portable_shapes);
  list->built_in_count = list->count;
}

static void add_gpu_shapes(yk_shape_list *list, const yk_blas_device *device) {
  add_built_in_gpu_shapes(list, device, false);
  if (device->uses_ptx)
    add_all(list, nvidia_shapes(device));
  if (!device->emulates_gpu)
    add_all(list, portable_shapes);
}

yk_shape_list yk_shapes_for(const yk_blas_device *device) {
  yk_shape_list list = {0};
  (device->kind == YK_KIND_CPU ? add_cpu_shapes : add_gpu_shapes)(&list, device);
  return list;
}

yk_shape_list yk_small_shapes_for(const yk_blas_device *device) {
  yk_shape_list list = {0};
  add_built_in_gpu_shapes(&list, device, true);
  return list;
}
