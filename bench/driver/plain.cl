kernel void tick(global uint *count) {
  if (get_global_id(0) == 0)
    ++*count;
}

kernel void increment(global uint *words) {
  words[get_global_id(0)]++;
}

// One work-item, which keeps one core busy.
kernel void churn(global uint *state, uint rounds) {
  uint own = *state;
  for (uint i = 0; i < rounds; i++)
    own = own * own + i;
  *state = own;
}

// Something of ordinary size for a compiler to work on. SALT makes each build a new one.
kernel void smooth(global const float *in, global float *out, local float *tile, int width) {
  int x = get_global_id(0), own = get_local_id(0), side = get_local_size(0);
  tile[own] = in[x];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0, weights = 0;
  for (int i = max(own - 8, 0); i < min(own + 9, side); i++) {
    float weight = exp(-0.1F * (i - own) * (i - own));
    sum += weight * tile[i];
    weights += weight;
  }
  if (x < width)
    out[x] = sum / weights + SALT;
}

kernel void diffuse(global const float *in, global float *out, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  long i = (long)y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = 0.2F * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

kernel void triad(global uint *a, global const uint *b, global const uint *c, global uint *d,
                  global uint *e, global const uint *f, global const uint *g, global uint *h) {
  size_t i = get_global_id(0);
  d[i] = a[i] += b[i] + 3 * c[i];
  h[i] = e[i] += f[i] + 3 * g[i];
}
