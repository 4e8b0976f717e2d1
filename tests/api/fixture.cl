typedef struct {
  char tag;
  int offsets[20];
  float4 scale;
} settings;

kernel void add(global int *x, int amount) {
  x[get_global_id(0)] += amount;
}

kernel void gather(global int *out, constant int *table) {
  out[get_global_id(0)] = table[get_global_id(0) % 4];
}

kernel void apply(global int *out, settings given) {
  out[0] = given.tag + given.offsets[19] * (int)given.scale.w;
}

kernel void shape(global int *out) {
  size_t row = (get_global_id(2) - get_global_offset(2)) * get_global_size(1) + get_global_id(1) -
               get_global_offset(1);
  out[row * get_global_size(0) + get_global_id(0) - get_global_offset(0)] =
      get_global_id(0) + 100 * get_global_id(1) + 10000 * get_global_id(2);
}

kernel __attribute__((reqd_work_group_size(8, 1, 1))) void sum(global int *x, local int *scratch) {
  scratch[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  int total = 0;
  for (int i = 0; i < 8; i++)
    total += scratch[i];
  x[get_global_id(0)] = total;
}

// Long enough for work-groups to overlap, so that a shared array would show.
kernel void mirror(global int *x) {
  local int tile[64];
  int lane = get_local_id(0), value = x[get_global_id(0)];
  for (int round = 0; round < 101; round++) {
    tile[lane] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = tile[63 - lane];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  x[get_global_id(0)] = value;
}

kernel void alignment(global int *out, global const float16 *wide) {
  *out = (int)((size_t)wide % 128) + (int)wide->s0;
}
