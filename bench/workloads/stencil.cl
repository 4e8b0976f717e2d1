// One step of diffusion on a row-major n × n grid. Each inner cell becomes the mean of itself and
// its four neighbours, and the border keeps its values. A work-item covers SPAN cells of a row.
kernel void stencil(global const float *restrict source, global float *restrict target, int n) {
  const int first = get_global_id(0) * SPAN, y = get_global_id(1);
  if (first >= n || y >= n)
    return;
  const int end = min(first + SPAN, n);
  global const float *in = source + (long)y * n;
  global float *out = target + (long)y * n;

  if (y == 0 || y == n - 1) {
    for (int x = first; x < end; x++)
      out[x] = in[x];
    return;
  }
  for (int x = max(first, 1); x < min(end, n - 1); x++)
    out[x] = (in[x] + in[x - 1] + in[x + 1] + in[x - n] + in[x + n]) * 0.2f;
  if (first == 0)
    out[0] = in[0];
  if (end == n)
    out[n - 1] = in[n - 1];
}
