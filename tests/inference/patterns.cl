// Ways of addressing `x`, for footprint_test.c. Each takes the same parameters, and `n` and `w` are
// 1000 and 100 there.
#define PATTERN(name) kernel void name(global uint *x, global uint *y, int n, int w, shape s)
#define I ((int)get_global_id(0))
#define J ((int)get_global_id(1))

typedef struct shape {
  float beta;
  int2 corner;
} shape;

typedef struct point {
  uint a, b;
} point;

constant int steps[] = {-2, 0, 5};

static uint at(global uint *x, int i, int n) {
  return x[clamp(i, 0, n - 1)];
}

PATTERN(guard) {
  if (I < n && I >= 10)
    x[I] = 1;
}

PATTERN(early_return) {
  if (I >= n - 1 || I == 0)
    return;
  y[I] = x[I - 1] + x[I + 1];
}

PATTERN(clamped) {
  y[I] = at(x, I - 30, n) + at(x, I + 30, n);
}

PATTERN(counted) {
  for (int k = 0; k < 4; k++)
    x[4 * I + k] = k;
}

PATTERN(walking) {
  for (global uint *p = x + 3 * I; p != x + 3 * I + 3; p++)
    *p = 0;
}

PATTERN(grid_stride) {
  for (int i = I; i < 5 * n; i += get_global_size(0))
    x[i] = i;
}

PATTERN(three_lanes) {
  ((global int3 *)x)[I] = (int3)(1, 2, I);
}

PATTERN(one_lane) {
  ((global int4 *)x)[I].y = I;
}

PATTERN(vectors) {
  vstore4(vload4(I, y), I, x);
}

PATTERN(fields) {
  ((global point *)x)[I].a = 1;
  ((global point *)x)[I].b = 2;
}

PATTERN(one_field) {
  ((global point *)x)[I].b = 2;
}

PATTERN(by_group) {
  local uint tile[8];
  tile[get_local_id(0)] = y[I];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0)
    x[get_group_id(0)] = tile[7];
}

PATTERN(halving) {
  for (uint step = get_local_size(0) / 2; step > 0; step >>= 1)
    if (get_local_id(0) < step)
      y[I] += x[I + step];
}

PATTERN(interior) {
  if (I > 0 && I < w - 1 && J > 0)
    x[J * w + I] = 0;
}

PATTERN(columns) {
  for (int row = 0; row < 10; row++)
    x[row * 2 * n + I] = 0;
}

PATTERN(recovered) {
  int row = I / w, column = I % w;
  x[(row + 1) * w + column] = 0;
}

PATTERN(transposed) {
  x[I % 8 * n + I / 8] = 0;
}

PATTERN(periodic) {
  if (I < n)
    y[I] = x[(I + n - 1) % n] + x[I == n - 1 ? 0 : I + 1];
}

PATTERN(bordered) {
  int border = s.corner.y, side = get_local_size(0) - 2 * border;
  int i = get_group_id(0) * side - border + get_local_id(0);
  if (get_local_id(0) >= border && get_local_id(0) < border + side)
    x[i] = 0;
}

PATTERN(pivot) {
  for (int k = 0; k < w; k++)
    y[I * w + k] += x[(I + 1) * w + k] * x[k];
}

PATTERN(unsigned_wrap) {
  if ((uint)I - 1 < (uint)n - 2)
    x[I] = 0;
}

PATTERN(narrow_wrap) {
  y[I] = x[(uchar)(I + 10)];
}

PATTERN(overflow) {
  y[I] = x[I * n * n * n];
}

PATTERN(table) {
  y[I] = x[I + steps[y[I] % 3]];
}

PATTERN(indirect) {
  y[I] = x[y[I]];
}

PATTERN(masked) {
  x[I * 16 + (y[I] & 15)] = 0;
}

PATTERN(on_data) {
  if (y[I])
    x[I] = 0;
}

PATTERN(both_branches) {
  if (y[I] > 3)
    x[I] = 0;
  else if (y[I])
    x[I] = 1;
  else
    x[I] = y[I];
}

PATTERN(breaking) {
  for (int k = 0; k < 4; k++) {
    x[4 * I + k] = k;
    if (y[k])
      break;
  }
}

PATTERN(on_float) {
  x[I] = s.beta != 0 ? x[I] + 1 : 0;
  x[I] += 2;
}

PATTERN(chosen) {
  (n > w ? y : x)[I] = 0;
}

PATTERN(escaping) {
  y[I] = (uint)(size_t)x;
}

PATTERN(summed) {
  atomic_inc(&x[y[I] % 16]);
}

PATTERN(flag) {
  if (y[I])
    *x = 1;
}

PATTERN(ticket) {
  y[atomic_inc(x)] = 0;
}
