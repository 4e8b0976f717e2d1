kernel void paint(write_only image2d_t image, float4 colour) {
  write_imagef(image, (int2)(get_global_id(0), 0), colour);
}

kernel void paint_integers(write_only image2d_t image, int4 colour) {
  write_imagei(image, (int2)(get_global_id(0), 0), colour);
}

kernel void shift(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imageui(to, at, read_imageui(from, sampler, at + (int2)(1, 0)));
}

kernel void twice(read_only image1d_buffer_t from, write_only image1d_buffer_t to) {
  int at = get_global_id(0);
  write_imageui(to, at, 2 * read_imageui(from, at));
}
