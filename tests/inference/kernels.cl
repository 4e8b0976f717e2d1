// For launch_test.c, which knows the line of the first store.
kernel void scale(global const uint *in, global uint *out, int n) {
  int i = get_global_id(0);
  if (i < n)
    out[i] = 3 * in[i] + 1;
}

kernel void ring(global const uint *in, global uint *out, int n) {
  int i = get_global_id(0);
  out[i] = in[(i + n - 1) % n] + 2 * in[i] + 4 * in[(i + 1) % n];
}

kernel void smooth(global const uint *in, global uint *out, int w) {
  int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
  if (x > 0 && x < w - 1 && y > 0 && y < get_global_size(1) - 1)
    out[i] = in[i - w] + 2 * in[i - 1] + 3 * in[i + 1] + 5 * in[i + w];
}

kernel void gather_all(global const uint *in, global uint *bins, global int *least,
                       global uint *bits, global uchar *is_found) {
  uint own = in[get_global_id(0)];
  atomic_add(&bins[own % 16], own);
  atomic_min(least, (int)(own * 999));
  atomic_xor(bits + 1, own);
  if (get_global_id(0) == get_global_size(0) - 1)
    is_found[own % 8] = 7;
}

kernel void queue_up(global uint *count, global uint *places) {
  places[atomic_inc(count)] = 1;
}

kernel void sparse(global const uint *starts, global const uint *columns, global const uint *x,
                   global uint *y) {
  uint sum = 0;
  for (uint j = starts[get_global_id(0)]; j < starts[get_global_id(0) + 1]; j++)
    sum = 3 * sum + x[columns[j]];
  y[get_global_id(0)] = sum;
}

kernel void shift(read_only image2d_t in, write_only image2d_t out) {
  const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imageui(out, at, read_imageui(in, edge, at + (int2)(1, 1)));
}

kernel void churn(global uint *words, uint rounds) {
  uint own = words[get_global_id(0)];
  for (uint i = 0; i < rounds; i++)
    own = own * own * 2 + own + 1;
  words[get_global_id(0)] = own;
}

kernel void number_both(global uint *up, global uint *down) {
  uint i = get_group_id(0) * get_local_size(0) + get_local_id(0);
  up[i] = i;
  down[i] = get_global_size(0) - 1 - i;
}

kernel void look_up(global const uint *places, global const uint *x, global uint *y) {
  y[get_global_id(0)] = x[places[get_global_id(0)]];
}

kernel void count_all(global uint *bins) {
  atomic_inc(&bins[get_global_id(0) * 40503 % get_global_size(0)]);
}
