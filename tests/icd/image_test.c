// Images and samplers.
#include "tests/icd/fixture.h"

SUITE(images);

static const size_t corner[3];
static const cl_image_format numbers_format = {CL_RGBA, CL_UNSIGNED_INT8};

static cl_mem new_image(cl_mem_flags flags, cl_image_format format, cl_image_desc description,
                        void *host) {
  return keep_memory(MADE(clCreateImage, context, flags, &format, &description, host));
}

Test(images, a_fill_gives_the_pixel_that_a_kernel_writes) {
  static const cl_image_format formats[] = {{CL_RGBA, CL_UNORM_INT8},  {CL_BGRA, CL_UNORM_INT8},
                                            {CL_RGBA, CL_SNORM_INT16}, {CL_RGBA, CL_HALF_FLOAT},
                                            {CL_RGBA, CL_FLOAT},       {CL_R, CL_UNORM_INT16},
                                            {CL_RGBA, CL_SIGNED_INT8}, {CL_RGBA, CL_SIGNED_INT32}};
  cl_kernel kernels[] = {kernel_from(images_source, "paint"),
                         kernel_from(images_source, "paint_integers")};
  const cl_float4 real = {{0.2F, 1.5F, -0.25F, 0.75F}};
  const cl_int4 whole = {{5, 300, -300, -7}};
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
    bool is_whole = i >= 6;
    const void *colour = is_whole ? (const void *)&whole : &real;
    cl_mem image = new_image(0, formats[i],
                             (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 2, .image_height = 1}, NULL);
    SET(kernels[is_whole], 0, cl_mem, image);
    CL(clSetKernelArg(kernels[is_whole], 1, sizeof real, colour));
    CL(clEnqueueTask(queue, kernels[is_whole], NO_EVENTS));
    CL(clEnqueueFillImage(queue, image, colour, (size_t[]){1, 0, 0}, (size_t[]){1, 1, 1},
                          NO_EVENTS));
    char pixels[32];
    CL(clEnqueueReadImage(queue, image, CL_TRUE, corner, (size_t[]){2, 1, 1}, 0, 0, pixels,
                          NO_EVENTS));
    size_t size = INFO(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
    cr_expect_arr_eq(pixels, pixels + size, size, "format %zu", i);
  }
}

Test(images, a_map_has_the_host_pointers_pitch_and_a_sampler_its_addressing) {
  static cl_uint source[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}}, target[3][6];
  cl_mem from = new_image(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, numbers_format,
                          (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, .image_height = 3}, source);
  cl_mem to = new_image(
      CL_MEM_USE_HOST_PTR, numbers_format,
      (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 3, .image_row_pitch = sizeof *target}, target);
  cl_kernel shift = kernel_from(images_source, "shift");
  GIVES(clSetKernelArg(shift, 2, sizeof(cl_mem), &from), CL_INVALID_ARG_VALUE);
  GIVES(clSetKernelArg(shift, 0, sizeof(cl_mem), &(cl_mem){new_numbers(0)}), CL_INVALID_MEM_OBJECT);
  GIVES(clSetKernelArg(shift, 1, sizeof(cl_mem), &from), CL_INVALID_SAMPLER);
  for (cl_addressing_mode mode = CL_ADDRESS_CLAMP_TO_EDGE; mode <= CL_ADDRESS_CLAMP; mode++) {
    cl_sampler sampler = MADE(clCreateSampler, context, CL_FALSE, mode, CL_FILTER_NEAREST);
    SET(shift, 0, cl_mem, from);
    SET(shift, 1, cl_sampler, sampler);
    SET(shift, 2, cl_mem, to);
    CL(clEnqueueNDRangeKernel(queue, shift, 2, NULL, (size_t[]){4, 3}, NULL, NO_EVENTS));
    CL(clReleaseSampler(sampler));
    size_t pitch;
    cl_uint *map = MADE(clEnqueueMapImage, queue, to, CL_TRUE, CL_MAP_READ, ((size_t[]){2, 1, 0}),
                        ((size_t[]){2, 2, 1}), &pitch, NULL, NO_EVENTS);
    cr_assert(map == &target[1][2] && pitch == sizeof *target);
    cr_expect(target[1][2] == 8 && target[2][2] == 12 && target[1][4] == 0);
    cr_expect_eq(target[2][3], mode == CL_ADDRESS_CLAMP ? 0 : 12);
    CL(clEnqueueUnmapMemObject(queue, to, map, NO_EVENTS));
  }
}

Test(images, boxes_go_between_volumes_arrays_and_buffers) {
  cl_uint all[4][8][8], box[2][3][2];
  cl_mem numbers = new_numbers(0), packed = new_numbers(0);
  cl_mem volume = new_image(0, numbers_format,
                            (cl_image_desc){CL_MEM_OBJECT_IMAGE3D, 8, 8, .image_depth = 4}, NULL);
  cl_mem array =
      new_image(0, numbers_format,
                (cl_image_desc){CL_MEM_OBJECT_IMAGE2D_ARRAY, 3, 4, .image_array_size = 3}, NULL);
  size_t extent[] = {2, 3, 2}, inner[] = {1, 1, 1};
  CL(clEnqueueCopyBufferToImage(queue, numbers, volume, 0, corner, (size_t[]){8, 8, 4}, NO_EVENTS));
  CL(clEnqueueCopyImage(queue, volume, array, (size_t[]){5, 2, 1}, inner, extent, NO_EVENTS));
  CL(clEnqueueCopyImageToBuffer(queue, array, packed, inner, extent, 6, NO_EVENTS));
  CL(clEnqueueReadBuffer(queue, packed, CL_TRUE, 6, sizeof box, box, NO_EVENTS));
  CL(clEnqueueReadImage(queue, array, CL_TRUE, inner, extent, sizeof **all, sizeof *all, all,
                        NO_EVENTS));
  for (cl_uint i = 0; i < 12; i++) {
    cl_uint z = i / 6, y = i / 2 % 3, x = i % 2, expected = 64 * (z + 1) + 8 * (y + 2) + x + 5;
    cr_expect(box[z][y][x] == expected && all[z][y][x] == expected, "pixel %u", i);
  }
  GIVES(clEnqueueCopyImage(queue, volume, volume, corner, inner, extent, NO_EVENTS),
        CL_MEM_COPY_OVERLAP);
  GIVES(clEnqueueCopyImage(queue, volume, array, corner, (size_t[]){2, 0, 0}, extent, NO_EVENTS),
        CL_INVALID_VALUE);
}

Test(images, an_image_over_a_buffer_shares_its_bytes) {
  cl_mem buffers[] = {new_numbers(0), new_numbers(0)}, image;
  cl_kernel twice = kernel_from(images_source, "twice");
  for (cl_uint i = 0; i < 2; i++) {
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE1D_BUFFER, COUNT, .buffer = buffers[i]};
    image = new_image(0, (cl_image_format){CL_R, CL_UNSIGNED_INT32}, description, NULL);
    SET(twice, i, cl_mem, image);
  }
  blend(queue, buffers[0], NULL, 1, NULL, NULL);
  CL(clEnqueueNDRangeKernel(queue, twice, 1, NULL, &(size_t){COUNT}, NULL, NO_EVENTS));
  expect_numbers(buffers[1], 2, 6);
  cl_kernel both =
      kernel_from("kernel void both(write_only image1d_buffer_t a, global int *b) {}", "both");
  SET(both, 0, cl_mem, image);
  SET(both, 1, cl_mem, buffers[1]);
  GIVES(clEnqueueTask(queue, both, NO_EVENTS), CL_INVALID_OPERATION);
  SAYS(last_message, "both an image and the buffer");
}
