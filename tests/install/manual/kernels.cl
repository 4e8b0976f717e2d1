kernel void add(global const int *x, global int *y) {
  y[get_global_id(0)] += x[get_global_id(0)];
}

kernel void shift(global const int *now, global int *next, int amount) {
  next[get_global_id(0)] = now[get_global_id(0)] + amount;
}

kernel void halve(global const double *from, global double *to) {
  *to = *from / 2;
}

kernel void blur(global const float *in, global float *out) {
  size_t x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
  size_t above = y ? y - 1 : y, below = min(y + 1, get_global_size(1) - 1);
  out[y * width + x] = in[above * width + x] + in[y * width + x] + in[below * width + x];
}

kernel void brighten(global const float *in, global float *out, float amount) {
  size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  out[i] = in[i] + amount * get_local_size(0) * get_local_size(1);
}

kernel void count(global uint *bins) {
  atomic_inc(&bins[get_global_id(0) % 4]);
}

kernel void fence(global int *x) {
#include "drivers.0.inc"
  *x = 3;
}

#include "inference.0.inc"
