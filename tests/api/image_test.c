// Images and samplers, against a model of their bytes on the host.
#include "tests/api/fixture.h"

#include <CL/cl.h>
#include <math.h>
#include <yoke_image.h>
#include <yoke_program.h>

extern const char images_source[];

enum {
  TYPES = 6,
  SETS = 3, // Of an image of each type. A launch takes two.
  PIXELS = 3840,
  PIXEL = 4,
  BYTES = PIXELS * PIXEL,
  PLAIN = SETS * TYPES // The index of a buffer that is no image.
};

#define RGBA8 .channel_order = CL_RGBA, .channel_type = CL_UNSIGNED_INT8

static const yoke_image shapes[TYPES] = {
    {.type = YOKE_IMAGE_1D, RGBA8, .width = PIXELS},
    {.type = YOKE_IMAGE_1D_BUFFER, RGBA8, .width = PIXELS},
    {.type = YOKE_IMAGE_1D_ARRAY, RGBA8, .width = 120, .height = 32},
    {.type = YOKE_IMAGE_2D, RGBA8, .width = 60, .height = 64},
    {.type = YOKE_IMAGE_2D_ARRAY, RGBA8, .width = 20, .height = 12, .depth = 16},
    {.type = YOKE_IMAGE_3D, RGBA8, .width = 24, .height = 10, .depth = 16}};

static yoke_stream *stream;

static void open_stream_with(yoke_runtime_options options) {
  open_with(options);
  OK(yoke_stream_create(runtime, &stream));
}

static void close_stream(void) {
  yoke_stream_release(stream);
  stream = NULL;
  close_all();
}

TestSuite(image, .fini = close_stream, .timeout = 300);

static const yoke_runtime_options two_discrete = {.discrete = 1, .policy = YOKE_POLICY_ROUND_ROBIN};

static yoke_buffer *new_image(yoke_image shape) {
  yoke_buffer *image;
  OK(yoke_image_create(runtime, &shape, &(yoke_buffer_options){.name = "picture"}, &image));
  return keep_buffer(image);
}

// ---- Random operations

static yoke_buffer *buffers[PLAIN + 1];
static unsigned char model[PLAIN + 1][BYTES];
static unsigned seed;

static size_t below(size_t limit) {
  return (size_t)rand_r(&seed) % limit;
}

// Half of them have the pitch of the image's own rows, which yoke copies as one box.
static yoke_region place_for(size_t index, size_t width, size_t rows) {
  size_t pitch = index < PLAIN && below(2) ? shapes[index % TYPES].width : width + below(70);
  if (pitch < width || (rows - 1) * pitch + width > PIXELS)
    pitch = width;
  return yoke_rows(below(PIXELS - (rows - 1) * pitch - width + 1) * PIXEL, width * PIXEL, rows,
                   pitch * PIXEL);
}

static yoke_region any_region(size_t index) {
  return below(3) ? place_for(index, 1 + below(30), 1 + below(30))
                  : place_for(index, 1 + below(PIXELS), 1);
}

static unsigned char *model_at(size_t index, yoke_region region, size_t byte) {
  return &model[index]
               [region.offset + byte / region.row_bytes * region.pitch + byte % region.row_bytes];
}

static void step_set(yoke_kernel *kernel, bool is_in_graph) {
  size_t from = below(SETS), to = (from + 1 + below(SETS - 1)) % SETS;
  yoke_arg args[2 * TYPES];
  for (size_t i = 0; i < TYPES; i++) {
    args[i] = yoke_whole(buffers[from * TYPES + i], YOKE_READ);
    args[TYPES + i] = yoke_whole(buffers[to * TYPES + i], YOKE_DISCARD);
    size_t width = shapes[i].width, height = shapes[i].height ? shapes[i].height : 1;
    for (size_t byte = 0; byte < BYTES; byte++) {
      size_t n = byte / PIXEL, added[] = {n % width, n / width % height, n / width / height, 1};
      model[to * TYPES + i][byte] =
          (unsigned char)((size_t)model[from * TYPES + i][byte] * 3 + added[byte % PIXEL]);
    }
  }
  yoke_launch all = {.kernel = kernel,
                     .range = {.global = {PIXELS}, .local = {4}},
                     .args = args,
                     .arg_count = sizeof args / sizeof *args};
  OK(is_in_graph ? yoke_graph_launch(graph, &all, NULL) : yoke_stream_launch(stream, &all));
}

static void fill_part(size_t index, bool is_in_graph) {
  yoke_region region = any_region(index);
  unsigned char pattern[] = {(unsigned char)below(256), (unsigned char)below(256)};
  for (size_t i = 0; i < region.rows * region.row_bytes; i++)
    *model_at(index, region, i) = pattern[i % 2];
  OK(is_in_graph ? yoke_graph_fill(graph, buffers[index], region, pattern, 2, NULL)
                 : yoke_stream_fill(stream, buffers[index], region, pattern, 2));
}

static void copy_part(size_t index, bool is_in_graph) {
  size_t other = (index + 1 + below(PLAIN)) % (PLAIN + 1);
  yoke_region to = any_region(index), from = place_for(other, to.row_bytes / PIXEL, to.rows);
  for (size_t i = 0; i < to.rows * to.row_bytes; i++)
    *model_at(index, to, i) = *model_at(other, from, i);
  OK(is_in_graph ? yoke_graph_copy(graph, buffers[index], to, buffers[other], from, NULL)
                 : yoke_stream_copy(stream, buffers[index], to, buffers[other], from));
}

static void write_part(size_t index, yoke_region region) {
  static unsigned char bytes[BYTES];
  for (size_t i = 0; i < region.rows * region.row_bytes; i++)
    bytes[i] = *model_at(index, region, i) = (unsigned char)below(256);
  OK(yoke_stream_write(stream, buffers[index], region, bytes));
}

static void expect_part(size_t index, yoke_region region) {
  static unsigned char bytes[BYTES];
  OK(yoke_stream_read(stream, buffers[index], region, bytes));
  for (size_t i = 0; i < region.rows * region.row_bytes; i++)
    if (bytes[i] != *model_at(index, region, i))
      cr_assert_fail("buffer %zu, byte %zu of %zu x %zu at %zu: %d, not %d", index, i, region.rows,
                     region.row_bytes, region.offset, bytes[i], *model_at(index, region, i));
}

static void operate(yoke_kernel *kernel, bool is_in_graph) {
  size_t index = below(PLAIN + 1), choice = below(is_in_graph ? 6 : 12);
  if (choice == 0)
    step_set(kernel, is_in_graph);
  else if (choice < 3)
    fill_part(index, is_in_graph);
  else if (choice < 6)
    copy_part(index, is_in_graph);
  else if (choice < 8)
    write_part(index, any_region(index));
  else
    expect_part(index, any_region(index));
}

static void check_operations(yoke_runtime_options options) {
  open_stream_with(options);
  seed = seed_offset() + 1;
  yoke_kernel *kernel = kernel_from(images_source, "step_all", NULL);
  for (size_t i = 0; i <= PLAIN; i++) {
    buffers[i] = i < PLAIN ? new_image(shapes[i % TYPES]) : new_buffer(BYTES, "plain");
    cr_assert_eq(yoke_buffer_size(buffers[i]), BYTES);
  }
  step_set(kernel, false); // Of new images, which are zero.
  for (int round = 0; round < 24; round++) {
    start_new_graph();
    for (int i = 0; i < 40; i++)
      operate(kernel, round % 2);
    OK(yoke_graph_run(graph));
    for (size_t i = 0; round % 3 == 2 && i <= PLAIN; i++)
      expect_part(i, yoke_bytes(0, BYTES));
  }
  OK(yoke_stream_finish(stream));
}

Test(image, each_type_keeps_its_value_on_two_discrete_devices) {
  check_operations(two_discrete);
  cr_assert(totals_of(0).bytes_in && totals_of(1).bytes_in);
}

Test(image, each_type_keeps_its_value_on_rusticl) {
  check_operations((yoke_runtime_options){.devices = "rusticl"});
}

Test(image, each_type_keeps_its_value_on_a_device_that_shares_memory) {
  check_operations((yoke_runtime_options){.devices = "portable"});
}

Test(image, each_type_keeps_its_value_when_it_is_evicted) {
  const uint64_t limit = (2 * TYPES + 2) * (uint64_t)BYTES;
  check_operations((yoke_runtime_options){.devices = "portable", .memory_limit = limit});
  cr_assert_leq(totals_of(0).peak_bytes, limit);
  cr_assert_gt(totals_of(0).bytes_in, 10 * limit);
}

// ---- Samplers

static const yoke_image row_of_floats = {.type = YOKE_IMAGE_2D,
                                         .channel_order = CL_RGBA,
                                         .channel_type = CL_FLOAT,
                                         .width = 4,
                                         .height = 1};

// Its red channels are `scale` times 1, 2, 3 and 4.
static yoke_buffer *new_ramp(float scale) {
  yoke_buffer *image = new_image(row_of_floats);
  const float pixels[4][4] = {{scale}, {2 * scale}, {3 * scale}, {4 * scale}};
  OK(yoke_stream_write(stream, image, yoke_all(), pixels));
  return image;
}

static yoke_status try_sample(yoke_kernel *kernel, yoke_arg image, yoke_sampler sampler, float x,
                              float *out_value) {
  yoke_buffer *at = new_buffer(sizeof(float[2]), "at"), *out = new_buffer(sizeof(float), "out");
  OK(yoke_stream_write(stream, at, yoke_all(), (float[]){x, 0.5f}));
  yoke_arg args[] = {yoke_whole(out, YOKE_DISCARD), yoke_whole(at, YOKE_READ), image,
                     yoke_value(&sampler, sizeof sampler)};
  yoke_stream_launch(
      stream, &(yoke_launch){.kernel = kernel, .range.global = {1}, .args = args, .arg_count = 4});
  yoke_status status = yoke_stream_finish(stream);
  yoke_stream_clear_error(stream);
  return status == YOKE_OK ? yoke_stream_read(stream, out, yoke_all(), out_value) : status;
}

static float sample(yoke_kernel *kernel, yoke_buffer *image, yoke_sampler sampler, float x) {
  float value = NAN;
  OK(try_sample(kernel, yoke_whole(image, YOKE_READ), sampler, x, &value));
  return value;
}

static void check_samplers(yoke_kernel *kernel) {
  const yoke_sampler normalized = YOKE_SAMPLER_NORMALIZED;
  const struct {
    yoke_sampler sampler;
    float x, expected;
  } cases[] = {{0, 2.25f, 30},
               {YOKE_SAMPLER_CLAMP_TO_EDGE, 9, 40},
               {YOKE_SAMPLER_CLAMP, 9, 0},
               {YOKE_SAMPLER_CLAMP_TO_EDGE | normalized, 0.3f, 20},
               {YOKE_SAMPLER_REPEAT | normalized, 1.1f, 10},
               {YOKE_SAMPLER_MIRRORED_REPEAT | normalized, 1.1f, 40},
               {YOKE_SAMPLER_CLAMP_TO_EDGE | YOKE_SAMPLER_LINEAR, 2, 25}};
  yoke_buffer *image = new_ramp(10);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    float value = sample(kernel, image, cases[i].sampler, cases[i].x);
    cr_expect_float_eq(value, cases[i].expected, 0.01, "case %zu gave %g", i, value);
  }
}

static yoke_kernel *direct_kernel(const char *name) {
  yoke_program *program;
  yoke_kernel *kernel;
  OK(yoke_program_create(runtime, &(yoke_source){.text = images_source}, &program));
  OK(yoke_program_kernel(program, name, &kernel));
  yoke_program_release(program);
  return keep_kernel(kernel);
}

Test(image, a_sampler_addresses_and_filters_as_its_bits_say) {
  open_stream_with((yoke_runtime_options){.devices = "portable", .discrete = 1});
  check_samplers(kernel_from(images_source, "sample", NULL));
  check_samplers(direct_kernel("sample"));
}

Test(image, a_typedef_may_name_an_image_or_a_sampler) {
  open_stream_with((yoke_runtime_options){.devices = "portable"});
  yoke_kernel *kernels[] = {kernel_from(images_source, "sample_renamed", NULL),
                            direct_kernel("sample_renamed")};
  for (size_t i = 0; i < 2; i++) {
    yoke_parameter image = {0}, sampler = {0};
    OK(yoke_kernel_parameter(kernels[i], 0, 2, &image));
    OK(yoke_kernel_parameter(kernels[i], 0, 3, &sampler));
    cr_assert_str_eq(image.type, "photo");
    cr_assert(image.image_type == YOKE_IMAGE_2D && image.qualifiers == YOKE_QUALIFIER_READ_ONLY);
    cr_assert(sampler.qualifiers & YOKE_QUALIFIER_SAMPLER && sampler.size == sizeof(yoke_sampler));
    check_samplers(kernels[i]);
  }
}

Test(image, a_sampler_with_wrong_bits_fails_only_its_launch) {
  open_stream_with((yoke_runtime_options){.devices = "portable", .discrete = 1});
  yoke_kernel *kernel = kernel_from(images_source, "sample", NULL);
  yoke_buffer *image = new_ramp(1);
  const yoke_sampler wrong[] = {10, 14, 0x40, UINT32_MAX, YOKE_SAMPLER_REPEAT};
  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
    FAILS(try_sample(kernel, yoke_whole(image, YOKE_READ), wrong[i], 0, &(float){0}),
          YOKE_ERROR_INVALID, "is no sampler");
  cr_assert_eq(sample(kernel, image, 0, 1.5f), 2);
}

// ---- Graphs and devices

enum {
  POINTS = 256
};

// Adds a node that samples the pixels of a ramp in turn, and gives the buffer that it writes.
static yoke_buffer *add_sampling(yoke_buffer *image, yoke_split split) {
  yoke_buffer *at = new_buffer(POINTS * sizeof(float[2]), "at"),
              *out = new_buffer(POINTS * sizeof(float), "out");
  const float turn[] = {0.5f, 0.5f, 1.5f, 0.5f, 2.5f, 0.5f, 3.5f, 0.5f};
  OK(yoke_stream_fill(stream, at, yoke_all(), turn, sizeof turn));
  const yoke_slices values = {.bytes = sizeof(float)}, points = {.bytes = sizeof(float[2])};
  yoke_arg args[] = {split ? yoke_sliced(out, YOKE_DISCARD, &values)
                           : yoke_whole(out, YOKE_DISCARD),
                     split ? yoke_sliced(at, YOKE_READ, &points) : yoke_whole(at, YOKE_READ),
                     yoke_whole(image, YOKE_READ), yoke_value(&(yoke_sampler){0}, 4)};
  OK(yoke_graph_launch(graph,
                       &(yoke_launch){.kernel = kernel_from(images_source, "sample", NULL),
                                      .range = {.global = {POINTS}, .local = {1}},
                                      .args = args,
                                      .arg_count = 4,
                                      .split = split},
                       NULL));
  return out;
}

static void expect_ramps(yoke_buffer *out, float scale) {
  float values[POINTS];
  OK(yoke_graph_run(graph));
  OK(yoke_stream_read(stream, out, yoke_all(), values));
  for (int i = 0; i < POINTS; i++)
    cr_assert_eq(values[i], scale * (float)(i % 4 + 1), "%d: %g", i, values[i]);
}

Test(image, a_graph_takes_another_image_of_the_same_shape) {
  open_stream_with((yoke_runtime_options){.devices = "portable", .discrete = 1});
  yoke_buffer *first = new_ramp(1), *second = new_ramp(2), *third = new_ramp(3);
  yoke_buffer *out = add_sampling(first, YOKE_SPLIT_NONE);
  expect_ramps(out, 1);
  OK(yoke_graph_swap(graph, first, second));
  expect_ramps(out, 2);
  OK(yoke_node_set_arg(graph, 0, 2, yoke_whole(third, YOKE_READ)));
  expect_ramps(out, 3);
  yoke_image square = row_of_floats;
  square.width = square.height = 2;
  FAILS(yoke_graph_rebind(graph, third, new_image(square)), YOKE_ERROR_INVALID, "same format");
  yoke_graph_clear_error(graph);
  FAILS(yoke_graph_rebind(graph, third, new_buffer(64, NULL)), YOKE_ERROR_INVALID, "same format");
}

Test(image, each_piece_of_a_checked_split_launch_reads_all_of_it) {
  open_stream_with((yoke_runtime_options){
      .discrete = 1, .policy = YOKE_POLICY_ROUND_ROBIN, .splitting = YOKE_SPLITTING_CHECK});
  expect_ramps(add_sampling(new_ramp(5), YOKE_SPLIT_X), 5);
}

Test(image, a_kernel_runs_on_a_device_that_has_the_format) {
  open_stream_with(
      (yoke_runtime_options){.devices = "rusticl,portable", .policy = YOKE_POLICY_ROUND_ROBIN});
  yoke_kernel *kernel = kernel_from(images_source, "sample", NULL);
  yoke_buffer *common = new_ramp(1);
  for (int i = 0; i < 2; i++)
    cr_assert_eq(sample(kernel, common, 0, 2.5f), 3);
  cr_assert(totals_of(0).nodes == 1 && totals_of(1).nodes == 1);

  yoke_image shape = row_of_floats;
  shape.channel_order = CL_ARGB; // rusticl has none.
  shape.channel_type = CL_UNORM_INT8;
  yoke_buffer *rare = new_image(shape);
  OK(yoke_stream_write(stream, rare, yoke_all(), (unsigned char[16]){[9] = 255}));
  for (int i = 0; i < 2; i++)
    cr_assert_eq(sample(kernel, rare, 0, 2.5f), 1);
  cr_assert(totals_of(0).nodes == 1 && totals_of(1).nodes == 3);
}

// The copy is too large for the device, and its rows end inside the image's pixels.
Test(image, a_copy_that_is_cut_to_fit_moves_whole_pixels) {
  enum {
    ROW = 1023,
    ROWS = 64,
    SIZE = ROW * ROWS
  };
  open_stream_with((yoke_runtime_options){.devices = "portable", .memory_limit = SIZE * 3 / 2});
  yoke_image shape = row_of_floats;
  shape.width = SIZE / 16;
  yoke_buffer *image = new_image(shape), *rows = new_buffer(SIZE + ROWS, "rows");
  static unsigned char given[SIZE], got[SIZE];
  for (size_t i = 0; i < SIZE; i++)
    given[i] = (unsigned char)(i % 61);
  OK(yoke_stream_write(stream, image, yoke_all(), given));
  yoke_kernel *kernel = kernel_from(images_source, "sample", NULL);
  const float last = sample(kernel, image, YOKE_SAMPLER_CLAMP_TO_EDGE, SIZE);
  const yoke_region spaced = yoke_rows(0, ROW, ROWS, ROW + 1);
  OK(yoke_graph_copy(graph, rows, spaced, image, yoke_all(), NULL));
  OK(yoke_graph_fill(graph, image, yoke_all(), "", 1, NULL));
  OK(yoke_graph_copy(graph, image, yoke_all(), rows, spaced, NULL));
  OK(yoke_graph_run(graph));
  cr_assert_eq(sample(kernel, image, YOKE_SAMPLER_CLAMP_TO_EDGE, SIZE), last);
  cr_assert_arr_eq(&last, given + SIZE - 16, sizeof last);
  OK(yoke_stream_read(stream, rows, spaced, got));
  cr_assert_arr_eq(got, given, SIZE);
  OK(yoke_stream_read(stream, image, yoke_all(), got));
  cr_assert_arr_eq(got, given, SIZE);
}

// ---- Bad input

Test(image, a_pixel_has_the_size_of_its_format) {
  cr_expect_eq(yoke_pixel_size(CL_R, CL_UNORM_INT8), 1);
  cr_expect_eq(yoke_pixel_size(CL_RG, CL_HALF_FLOAT), 4);
  cr_expect_eq(yoke_pixel_size(CL_RGBA, CL_FLOAT), 16);
  cr_expect_eq(yoke_pixel_size(CL_RGB, CL_UNORM_SHORT_565), 2);
  cr_expect_eq(yoke_pixel_size(CL_RGBx, CL_UNORM_INT_101010), 4);
  cr_expect_eq(yoke_pixel_size(CL_RGB, CL_UNORM_INT8), 0);
  cr_expect_eq(yoke_pixel_size(CL_RGBA, CL_UNORM_SHORT_565), 0);
  cr_expect_eq(yoke_pixel_size(CL_DEPTH, CL_FLOAT), 0);
  cr_expect_eq(yoke_pixel_size(0, 0), 0);
}

static yoke_status create(yoke_image shape, yoke_buffer_options options) {
  yoke_buffer *image = numbers;
  yoke_status status = yoke_image_create(runtime, &shape, &options, &image);
  cr_assert_null(image);
  return status;
}

#define CREATE(...) create((yoke_image){__VA_ARGS__}, (yoke_buffer_options){0})

Test(image, a_wrong_description_is_named) {
  open_stream_with(two_discrete);
  FAILS(CREATE(RGBA8, .width = 1), YOKE_ERROR_INVALID, "no image type 0");
  FAILS(CREATE(.type = (yoke_image_type)7, RGBA8), YOKE_ERROR_INVALID, "no image type 7");
  FAILS(CREATE(.type = YOKE_IMAGE_1D, .width = 1), YOKE_ERROR_INVALID, "no images of order 0x0");
  FAILS(CREATE(.type = YOKE_IMAGE_1D, RGBA8, .reserved = 1), YOKE_ERROR_INVALID, "reserved");
  FAILS(CREATE(.type = YOKE_IMAGE_2D, RGBA8, .width = 1), YOKE_ERROR_INVALID, "in dimension 1");
  FAILS(CREATE(.type = YOKE_IMAGE_2D, RGBA8, .width = 1, .height = 1, .depth = 2),
        YOKE_ERROR_INVALID, "2 pixels in dimension 2");
  FAILS(CREATE(.type = YOKE_IMAGE_2D, RGBA8, .width = SIZE_MAX, .height = SIZE_MAX),
        YOKE_ERROR_MEMORY, "no image can have");
  FAILS(CREATE(.type = YOKE_IMAGE_2D, RGBA8, .width = 1, .height = 1 << 24), YOKE_ERROR_NO_DEVICE,
        "pixels in dimension 1");
  FAILS(CREATE(.type = YOKE_IMAGE_1D, .channel_order = CL_sBGRA, .channel_type = CL_FLOAT,
               .width = 1),
        YOKE_ERROR_NO_DEVICE, "it has no images of order");
  FAILS(create(shapes[0], (yoke_buffer_options){.temporary = 1}), YOKE_ERROR_INVALID, "temporary");
  yoke_buffer *image;
  FAILS(yoke_image_create(runtime, NULL, NULL, &image), YOKE_ERROR_INVALID, "no image type");
  FAILS(yoke_image_create(NULL, shapes, NULL, &image), YOKE_ERROR_INVALID, "runtime");
  FAILS(yoke_image_create(runtime, shapes, NULL, NULL), YOKE_ERROR_INVALID, "NULL");
  close_stream();
  open_stream_with((yoke_runtime_options){.devices = "portable", .allocation_limit = 64});
  FAILS(create(row_of_floats, (yoke_buffer_options){0}), YOKE_ERROR_NO_DEVICE, "no staging");
}

Test(image, a_region_is_whole_pixels) {
  open_stream_with(two_discrete);
  yoke_buffer *image = new_image(shapes[3]);
  const yoke_region wrong[] = {yoke_bytes(2, 4), yoke_bytes(4, 6), yoke_rows(0, 4, 2, 10)};
  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
    FAILS(yoke_host_acquire(image, wrong[i], YOKE_READ, NULL), YOKE_ERROR_INVALID,
          "not whole pixels of 4 bytes");
    FAILS(yoke_stream_fill(stream, image, wrong[i], "", 1), YOKE_ERROR_INVALID, "not whole pixels");
    yoke_stream_clear_error(stream);
  }
  OK(yoke_stream_fill(stream, image, yoke_rows(4, 4, 1, 10), "\1", 1)); // One row has no pitch.
  cr_assert(value_at(image, 0) == 0 && value_at(image, 1) == 0x01010101);
}

Test(image, a_kernel_takes_it_whole_and_for_a_parameter_of_its_type) {
  open_stream_with((yoke_runtime_options){.devices = "portable"});
  yoke_kernel *kernel = kernel_from(images_source, "sample", NULL);
  yoke_buffer *image = new_image(shapes[3]);
  float value;
  FAILS(try_sample(kernel, yoke_part(image, yoke_bytes(0, 8), YOKE_READ), 0, 0, &value),
        YOKE_ERROR_INVALID, "which a kernel takes whole");
  FAILS(try_sample(kernel, yoke_whole(numbers, YOKE_READ), 0, 0, &value), YOKE_ERROR_INVALID,
        "argument 2 (image2d_t from) is given no image");
  FAILS(try_sample(kernel, yoke_whole(new_image(shapes[2]), YOKE_READ), 0, 0, &value),
        YOKE_ERROR_INVALID, "an image of another type");
  LAUNCH(kernel, 1, yoke_whole(image, YOKE_DISCARD), yoke_whole(numbers, YOKE_READ),
         yoke_whole(image, YOKE_READ), INT(0));
  FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID, "argument 0 (float* out) is given an image");

  yoke_arg args[2 * TYPES];
  for (size_t i = 0; i < TYPES; i++)
    args[i] = args[TYPES + i] = yoke_whole(new_image(shapes[i]), YOKE_READ);
  start_new_graph();
  launch(kernel_from(images_source, "step_all", NULL), (yoke_range){.global = {1}}, args,
         sizeof args / sizeof *args);
  FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID, "argument 6 (image1d_t g) is write_only");
}
