// For the two filters of ffmpeg that take their kernel from the user.

kernel void mirror(write_only image2d_t out, unsigned frame, read_only image2d_t in) {
  const sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE;
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, read_imagef(in, sampler, (int2)(get_image_width(in) - frame - at.x, at.y)));
}

kernel void ramp(write_only image2d_t out, unsigned frame) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, (float4)(at.x, at.y, 32 * frame, 255) / 255);
}
