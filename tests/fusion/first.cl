// second.cl gives each of these names another meaning. Every kernel takes (out, in, n, k).
#define STEP 3
typedef float real;
enum {
  BIAS = 1
};
struct pair {
  real low, high;
};

static real shape(real x) {
  struct pair own = {x, x * SCALE};
  return own.high + BIAS;
}

kernel void product(global real *out, global const real *in, int n, real k) {
  int i = get_global_id(0);
  if (i >= n)
    return;
  out[i] = in[i] * k;
}

kernel void shaped(global real *restrict out, global const real *in, int n, real k) {
  size_t i = get_global_id(0);
  if (i < n && in[i] > k)
    out[i] = shape(in[i]);
}

kernel void shifted(global real *out, global const real *in, int n, real k) {
  int i = get_global_id(0);
  if (i + STEP < n)
    out[i] = in[i + STEP] - k;
}

// It reads what the other work-items of its group may have written.
kernel void mirrored(global real *out, global const real *in, int n, real k) {
  local real tile[GROUP];
  int i = get_global_id(0), own = get_local_id(0), other = i - own + (own ^ 1);
  tile[own] = other < n ? in[other] : k;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (i < n)
    out[i] = tile[GROUP - 1 - own] + get_num_groups(0);
}

kernel void strided(global real *out, global const real *in, int n, real k) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0))
    out[i] += in[i] / k;
}

kernel void quads(global float4 *out, global const float4 *in, int n, real k) {
  size_t i = get_global_id(0);
  if (i < n / 4)
    out[i] = in[i] * k - out[i];
}

// As an array library writes it.
kernel void elementwise(global real *out_base, global const real *in_base, int n, real k) {
  int own = get_local_id(0);
  int start = get_local_size(0) * get_group_id(0);
  int offset = 0;
  long i;
  global real *out = (global real *)((global char *)out_base + offset);
  global const real *in = (global const real *)((global const char *)in_base + offset);
  for (i = start + own; i < n; i += get_num_groups(0) * get_local_size(0)) {
    if (i % 5 == BIAS)
      continue;
    out[i] = in[i] * k + i;
  }
}
