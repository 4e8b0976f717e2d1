// One kernel takes all six types, since each kernel costs a compilation on each device.
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

#define STEP(from, to, at, x, y, z)                                                                \
  write_imageui(to, at, (read_imageui(from, at) * 3 + (uint4)(x, y, z, 1)) & 255)

kernel void step_all(read_only image1d_t a, read_only image1d_buffer_t b,
                     read_only image1d_array_t c, read_only image2d_t d,
                     read_only image2d_array_t e, read_only image3d_t f, write_only image1d_t g,
                     write_only image1d_buffer_t h, write_only image1d_array_t i,
                     write_only image2d_t j, write_only image2d_array_t k, write_only image3d_t l) {
  int n = get_global_id(0);
  STEP(a, g, n, n, 0, 0);
  STEP(b, h, n, n, 0, 0);
  int2 p = (int2)(n % get_image_width(c), n / get_image_width(c));
  STEP(c, i, p, p.x, p.y, 0);
  p = (int2)(n % get_image_width(d), n / get_image_width(d));
  STEP(d, j, p, p.x, p.y, 0);
  p = (int2)(n % get_image_width(e), n / get_image_width(e));
  int4 q = (int4)(p.x, p.y % get_image_height(e), p.y / get_image_height(e), 0);
  STEP(e, k, q, q.x, q.y, q.z);
  p = (int2)(n % get_image_width(f), n / get_image_width(f));
  q = (int4)(p.x, p.y % get_image_height(f), p.y / get_image_height(f), 0);
  STEP(f, l, q, q.x, q.y, q.z);
}

kernel void sample(global float *out, global const float2 *at, read_only image2d_t from,
                   sampler_t sampler) {
  out[get_global_id(0)] = read_imagef(from, sampler, at[get_global_id(0)]).x;
}

typedef read_only image2d_t picture;
typedef picture photo;
typedef const sampler_t way;

kernel void sample_renamed(global float *out, global const float2 *at, photo from, way sampler) {
  out[get_global_id(0)] = read_imagef(from, sampler, at[get_global_id(0)]).x;
}
