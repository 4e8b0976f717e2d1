// Structs of other releases. A first release's struct ends at a page that cannot be touched, so a
// call that takes it for today's larger one crashes.
//
// The file is built twice: like a program of the first release, whose header passed no sizes, and
// with LATER_HEADERS, in which every struct that can grow ends with one more field.
#ifndef LATER_HEADERS
#define YOKE_UNSIZED 1
#endif
#include "tests/api/fixture.h"

#include <sys/mman.h>
#include <unistd.h>
#include <yoke_image.h>
#include <yoke_loop.h>
#include <yoke_opencl.h>
#include <yoke_program.h>
#include <yoke_sparse.h>

static yoke_blas *blas;
static yoke_sparse *sparse;
static yoke_sparse_matrix *matrices[2];
static yoke_kernel *kernel;
static yoke_program *program;
static yoke_plan *plan;
static yoke_profile *profile;
static char saved[1 << 14];
static const char source[] = "kernel void f(global int *x) {}";

static yoke_status take_runtime_options(void *given) {
  yoke_runtime *created;
  const yoke_status status = yoke_runtime_create(given, &created);
  yoke_runtime_release(created);
  return status;
}

static yoke_status take_variant(void *given) {
  yoke_kernel *created;
  const yoke_status status = yoke_kernel_create_variants(runtime, "f", given, 1, &created);
  yoke_kernel_release(created);
  return status;
}

static yoke_status take_opencl_kernel(void *given) {
  yoke_kernel *created;
  const yoke_status status = yoke_kernel_create_opencl(runtime, "f", given, &created);
  yoke_kernel_release(created);
  return status;
}

static yoke_status take_buffer_options(void *given) {
  yoke_buffer *created;
  const yoke_status status = yoke_buffer_create(runtime, 4, given, &created);
  yoke_buffer_release(created);
  return status;
}

static yoke_status take_wrap_options(void *given) {
  yoke_buffer *created;
  static int memory;
  const yoke_status status = yoke_buffer_wrap(runtime, &memory, sizeof memory, given, &created);
  yoke_buffer_release(created);
  return status;
}

static const yoke_image one_pixel = {
    .type = YOKE_IMAGE_1D, .channel_order = CL_RGBA, .channel_type = CL_FLOAT, .width = 1};

static yoke_status create_image(const yoke_image *image, const yoke_buffer_options *options) {
  yoke_buffer *created;
  const yoke_status status = yoke_image_create(runtime, image, options, &created);
  yoke_buffer_release(created);
  return status;
}

static yoke_status take_image(void *given) {
  return create_image(given, NULL);
}

static yoke_status take_image_options(void *given) {
  return create_image(&one_pixel, given);
}

static yoke_status take_source(void *given) {
  yoke_program *created;
  const yoke_status status = yoke_program_create(runtime, given, &created);
  yoke_program_release(created);
  return status;
}

static yoke_status take_launch(void *given) {
  return yoke_graph_launch(graph, given, NULL);
}

static yoke_status split_with(yoke_arg arg) {
  return take_launch(&(yoke_launch){
      .kernel = kernel, .range.global = {1}, .args = &arg, .arg_count = 1, .split = YOKE_SPLIT_X});
}

static yoke_status take_slices(void *given) {
  return split_with(yoke_sliced(numbers, YOKE_READ, given));
}

static yoke_status take_reduction(void *given) {
  return split_with(yoke_reduced(numbers, given));
}

static yoke_status change_to(yoke_arg arg) {
  OK(split_with(yoke_whole(numbers, YOKE_READ)));
  return yoke_node_set_arg(graph, 0, 0, arg);
}

static yoke_status take_new_slices(void *given) {
  return change_to(yoke_sliced(numbers, YOKE_READ, given));
}

static yoke_status take_new_reduction(void *given) {
  return change_to(yoke_reduced(numbers, given));
}

static yoke_status take_async(void *given) {
  return yoke_graph_async(graph, given, NULL);
}

static yoke_status take_run_options(void *given) {
  return yoke_graph_submit(graph, given, NULL);
}

static yoke_status take_loop_options(void *given) {
  yoke_loop *loop;
  OK(yoke_loop_create(&loop));
  const yoke_status status = yoke_loop_submit(loop, graph, given, NULL);
  yoke_loop_release(loop);
  return status;
}

static yoke_status take_profile_part(void *given) {
  yoke_profile *created;
  const yoke_status status = yoke_profile_merge(given, 1, &created);
  yoke_profile_release(created);
  return status;
}

static yoke_status take_blas_options(void *given) {
  yoke_blas *created;
  const yoke_status status = yoke_blas_create(runtime, given, &created);
  yoke_blas_release(created);
  return status;
}

// The cache is off, which is the last thing that tuning checks before it takes its time.
static yoke_status take_tuning(void *given) {
  const yoke_status status = yoke_blas_tune(blas, given);
  return strstr(yoke_last_error(), "the cache is off") ? YOKE_OK : status;
}

static yoke_status take_sparse_options(void *given) {
  yoke_sparse *created;
  const yoke_status status = yoke_sparse_create(runtime, given, &created);
  yoke_sparse_release(created);
  return status;
}

static yoke_status take_stack(void *given) {
  return yoke_sparse_stack(sparse, graph, given);
}

static yoke_status take_pattern(void *given) {
  yoke_sparse_matrix *created;
  const yoke_status status = yoke_sparse_matrix_create(sparse, given, &created);
  yoke_sparse_matrix_release(created);
  return status;
}

static yoke_status take_product(void *given) {
  return yoke_sparse_multiply(sparse, graph, 1, given, 1, matrices[1]);
}

static yoke_status take_new_product(void *given) {
  yoke_sparse_matrix *created;
  const yoke_status status = yoke_sparse_matrix_create_product(sparse, given, &created);
  yoke_sparse_matrix_release(created);
  return status;
}

static yoke_status fill_device_info(void *given) {
  return yoke_runtime_device(runtime, 0, given);
}

static yoke_status fill_kernel_info(void *given) {
  return yoke_kernel_query(kernel, 0, given);
}

static yoke_status fill_parameter(void *given) {
  return yoke_kernel_parameter(kernel, 0, 0, given);
}

static yoke_status fill_program_info(void *given) {
  return yoke_program_build(program, 0, given);
}

static yoke_status fill_plan_step(void *given) {
  return yoke_plan_node(plan, 0, given);
}

static yoke_status fill_plan_piece(void *given) {
  return yoke_plan_piece(plan, 0, 0, given);
}

static yoke_status fill_device_totals(void *given) {
  return yoke_profile_device(profile, 0, given);
}

static yoke_status fill_kernel_totals(void *given) {
  return yoke_profile_kernel(profile, 0, given);
}

static yoke_status fill_pattern(void *given) {
  return yoke_sparse_matrix_pattern(matrices[0], given);
}

static yoke_status enqueue_nothing(void *user, const yoke_opencl_call *call) {
  (void)user, (void)call;
  return YOKE_OK;
}

static void finish_at_once(void *user, yoke_task *task, void *const *args) {
  (void)user, (void)args;
  yoke_task_finish(task, YOKE_OK);
}

static const yoke_sparse_pattern no_blocks = {.precision = YOKE_F32,
                                              .row_starts = (const size_t[]){0}};

static void open_handles(void) {
  open_with((yoke_runtime_options){.devices = "portable", .cache_path = "off"});
  kernel = kernel_from(source, "f", NULL);
  OK(yoke_program_create(runtime, &(yoke_source){.text = source}, &program));
  add(numbers, 1);
  OK(yoke_graph_plan(graph, &plan));
  OK(yoke_graph_run(graph));
  OK(yoke_runtime_profile(runtime, &profile));
  OK(yoke_blas_create(runtime, NULL, &blas));
  OK(yoke_sparse_create(runtime, NULL, &sparse));
  for (size_t i = 0; i < 2; i++)
    OK(yoke_sparse_matrix_create(sparse, &no_blocks, &matrices[i]));
}

static void close_handles(void) {
  for (size_t i = 0; i < 2; i++)
    yoke_sparse_matrix_release(matrices[i]);
  yoke_sparse_release(sparse);
  yoke_blas_release(blas);
  yoke_profile_release(profile);
  yoke_plan_release(plan);
  yoke_program_release(program);
  close_all();
}

TestSuite(growth, .init = open_handles, .fini = close_handles);

typedef struct specimen {
  const char *name;
  yoke_status (*call)(void *given);
  size_t first_size;  // Never to be changed.
  size_t size;        // In the header.
  const void *fields; // NULL for a struct that yoke fills.
} specimen;

#define INPUT(call, first_size, ...)                                                               \
  ((specimen){#call, call, first_size, sizeof *(__VA_ARGS__), __VA_ARGS__})
#define OUTPUT(call, first_size, type) ((specimen){#call, call, first_size, sizeof(type), NULL})

// The struct has `size` bytes, states `stated`, and has `last` in its last byte if that is not 0.
static yoke_status attempt(specimen own, size_t size, size_t stated, char last) {
  const size_t page = (size_t)getpagesize();
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cr_assert(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  char *given = pages + page - size;
  if (own.fields)
    memcpy(given, own.fields, own.first_size);
  if (last)
    given[size - 1] = last;
  memcpy(given, &stated, sizeof stated);
  if (own.fields)
    cr_assert_eq(mprotect(pages, page, PROT_READ), 0);
  start_new_graph();
  const yoke_status status = own.call(given);
#ifdef LATER_HEADERS
  stated = own.fields || stated ? stated : size; // That is how the library learns an output's.
#endif
  cr_expect_arr_eq(given, &stated, sizeof stated, "%s changed struct_size", own.name);
  munmap(pages, 2 * page);
  return status;
}

#ifdef LATER_HEADERS
static void check(specimen own) {
  const size_t size = own.size, first = own.first_size;
  cr_assert_gt(size, first);
  cr_expect_eq(attempt(own, size, 0, 0), YOKE_OK, "%s: %s", own.name, yoke_last_error());
  cr_expect_eq(attempt(own, size, size, 0), YOKE_OK, "%s: %s", own.name, yoke_last_error());
  // A library built on yoke may pass on the struct of an older program.
  cr_expect_eq(attempt(own, first, first, 0), YOKE_OK, "%s: %s", own.name, yoke_last_error());
  if (own.fields)
    FAILS(attempt(own, size, 0, 1), YOKE_ERROR_INVALID, "does not have");
}
#else
static void check(specimen own) {
  const size_t first = own.first_size, later = 1024;
  cr_expect_eq(attempt(own, first, first, 0), YOKE_OK, "%s: %s", own.name, yoke_last_error());
  cr_expect_eq(attempt(own, first, 0, 0), YOKE_OK, "%s: %s", own.name, yoke_last_error());
  cr_expect_eq(attempt(own, later, later, 0), YOKE_OK, "%s: %s", own.name, yoke_last_error());
  FAILS(attempt(own, first, first - 1, 0), YOKE_ERROR_INVALID, "struct_size");
  FAILS(attempt(own, first, SIZE_MAX, 0), YOKE_ERROR_INVALID, "struct_size");
  if (own.fields)
    FAILS(attempt(own, later, later, 1), YOKE_ERROR_INVALID, "does not have");
}
#endif

Test(growth, an_input_may_be_of_the_first_release_or_of_a_later_one) {
  yoke_profile_part part = {.bytes = saved};
  OK(yoke_profile_save(profile, saved, sizeof saved, &part.size));
  const yoke_arg arg = yoke_whole(numbers, YOKE_READ);
  const yoke_stack stack = {0, YOKE_F32, 1, 1, 1, numbers, numbers, .c = new_buffer(4, "C")};
  check(INPUT(take_runtime_options, 112,
              &(yoke_runtime_options){.devices = "portable", .cache_path = "off"}));
  check(INPUT(take_variant, 96, &(yoke_variant){.source = source}));
  check(INPUT(take_opencl_kernel, 40, &(yoke_opencl_kernel){.function = enqueue_nothing}));
  check(INPUT(take_buffer_options, 40, &(yoke_buffer_options){.name = "mine"}));
  check(INPUT(take_wrap_options, 40, &(yoke_buffer_options){.name = "mine"}));
  check(INPUT(take_image, 48, &one_pixel));
  check(INPUT(take_image_options, 40, &(yoke_buffer_options){.name = "mine"}));
  check(INPUT(take_source, 40, &(yoke_source){.text = source}));
  check(INPUT(take_launch, 128, &(yoke_launch){.kernel = kernel, .args = &arg, .arg_count = 1}));
  check(INPUT(take_slices, 56, &(yoke_slices){.bytes = 4}));
  check(INPUT(take_reduction, 40, &(yoke_reduction){.type = YOKE_TYPE_INT32}));
  check(INPUT(take_new_slices, 56, &(yoke_slices){.bytes = 4}));
  check(INPUT(take_new_reduction, 40, &(yoke_reduction){.type = YOKE_TYPE_INT32}));
  check(INPUT(take_async, 48, &(yoke_async){.start = finish_at_once}));
  check(INPUT(take_run_options, 56, &(yoke_run_options){0}));
  check(INPUT(take_loop_options, 56, &(yoke_run_options){0}));
  check(INPUT(take_profile_part, 40, &part));
  check(INPUT(take_blas_options, 16, &(yoke_blas_options){.family = YOKE_BLAS_GPU}));
  check(INPUT(take_tuning, 56, &(yoke_blas_tuning){.precision = YOKE_F32}));
  check(INPUT(take_sparse_options, 16, &(yoke_sparse_options){.family = YOKE_BLAS_GPU}));
  check(INPUT(take_stack, 64, &stack));
  check(INPUT(take_pattern, 56, &no_blocks));
  const yoke_sparse_product product = {.a = matrices[0], .b = matrices[0]};
  check(INPUT(take_product, 32, &product));
  check(INPUT(take_new_product, 32, &product));
}

Test(growth, an_output_may_be_of_the_first_release_or_of_a_later_one) {
  check(OUTPUT(fill_device_info, 152, yoke_device_info));
  check(OUTPUT(fill_kernel_info, 64, yoke_kernel_info));
  check(OUTPUT(fill_parameter, 40, yoke_parameter));
  check(OUTPUT(fill_program_info, 32, yoke_program_info));
  check(OUTPUT(fill_plan_step, 64, yoke_plan_step));
  check(OUTPUT(fill_plan_piece, 64, yoke_plan_step));
  check(OUTPUT(fill_device_totals, 72, yoke_device_totals));
  check(OUTPUT(fill_kernel_totals, 48, yoke_kernel_totals));
  check(OUTPUT(fill_pattern, 56, yoke_sparse_pattern));
}

#ifdef LATER_HEADERS
Test(growth, an_array_has_the_stride_of_its_header) {
  yoke_variant variants[] = {{.source = "not a program", .capabilities = YOKE_DEVICE_PTX},
                             {.source = source}};
  yoke_kernel *created;
  yoke_kernel_info info = {.later = 7};
  OK(yoke_kernel_create_variants(runtime, "f", variants, 2, &created));
  OK(yoke_kernel_query(created, 0, &info));
  cr_expect(info.variant == 1 && info.later == 7);
  yoke_kernel_release(created);
  variants[1].later = 1;
  FAILS(yoke_kernel_create_variants(runtime, "f", variants, 2, &created), YOKE_ERROR_INVALID,
        "does not have");

  yoke_profile_part parts[2] = {{.bytes = saved}};
  OK(yoke_profile_save(profile, saved, sizeof saved, &parts[0].size));
  parts[1] = parts[0];
  yoke_profile *merged;
  OK(yoke_profile_merge(parts, 2, &merged));
  cr_expect_eq(yoke_profile_device_count(merged), 2 * yoke_profile_device_count(profile));
  yoke_profile_release(merged);
}
#else
Test(growth, the_first_item_of_an_array_states_its_stride) {
  struct {
    yoke_variant known;
    size_t later;
  } variants[2] = {{.known.source = "not a program"}, {.known.source = source}};
  yoke_variant *first = &variants[0].known;
  yoke_kernel *created;
  FAILS(yoke_kernel_create_variants(runtime, "f", first, 2, &created), YOKE_ERROR_INVALID,
        "stride is unknown");
  first->struct_size = sizeof *variants;
  first->capabilities = YOKE_DEVICE_PTX;
  OK(yoke_kernel_create_variants(runtime, "f", first, 2, &created));
  OK(yoke_kernel_build(created));
  yoke_kernel_release(created);
  variants[1].later = 1;
  FAILS(yoke_kernel_create_variants(runtime, "f", first, 2, &created), YOKE_ERROR_INVALID,
        "does not have");
  variants[1].known.struct_size = sizeof *first;
  FAILS(yoke_kernel_create_variants(runtime, "f", first, 2, &created), YOKE_ERROR_INVALID,
        "at the array's start");

  yoke_profile_part parts[2] = {{.bytes = saved}};
  OK(yoke_profile_save(profile, saved, sizeof saved, &parts[0].size));
  parts[1] = parts[0];
  yoke_profile *merged;
  FAILS(yoke_profile_merge(parts, 2, &merged), YOKE_ERROR_INVALID, "stride is unknown");
}
#endif
