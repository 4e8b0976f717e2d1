#define STEP 0.7f
typedef uint real;
enum {
  BIAS = 5
};
struct pair {
  float low, high;
};
constant float weights[] = {0.3f, 0.9f};

float shape(float x) {
  return x * SCALE + get_global_size(0) % 7;
}

// With `product` before it, a compiler that saw both could make one operation of them.
kernel void sum(global float *out, global const float *in, int n, float k) {
  int i = get_global_id(0);
  if (i < n)
    out[i] = in[i] + k;
}

kernel void shaped(global float *out, global const float *in, int n, float k) {
  struct pair own = {weights[get_global_id(0) % 2], STEP};
#pragma unroll
  for (int round = 0; round < 2; round++)
    own.high = own.high * own.low + k;
  if (get_global_id(0) < n)
    out[get_global_id(0)] = shape(in[get_global_id(0)]) * own.high;
}

kernel void bits(global real *out, global const real *in, int n, float k) {
  int i = get_global_id(0);
  if (i > 0 && i < n)
    out[i] ^= in[i] & BIAS;
}

// The first stage of a reduction.
kernel void totals(global float *out, global const float *in, int n, float k) {
  local float terms[GROUP];
  terms[get_local_id(0)] = get_global_id(0) < n ? in[get_global_id(0)] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0))
    return;
  for (int i = 0; i < GROUP; i++)
    k += terms[i];
  out[get_group_id(0)] = k;
}

kernel void tabled(global float *out, constant float *in, int n, float k) {
  if (get_global_id(0) < n)
    out[get_global_id(0)] = in[get_global_id(0)] - k;
}
