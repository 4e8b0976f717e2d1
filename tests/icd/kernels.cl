// x becomes 3x + y + k, so that any two orders of launches differ.
kernel void blend(global uint *x, global const uint *y, uint k) {
  size_t i = get_global_id(0);
  x[i] = 3 * x[i] + (y ? y[i] : 0) + k;
}

// It takes some milliseconds, so that commands that do not wait for it overtake it.
kernel void slow_set(global uint *x, uint value, uint rounds) {
  uint state = value | 1;
  for (uint i = 0; i < rounds; i++)
    state = state * state + 2;
  x[get_global_id(0)] = state == 0 ? 0 : value; // The state stays odd.
}

typedef struct pair {
  int first;
  float second;
} pair;

__attribute__((reqd_work_group_size(4, 1, 1))) kernel void
reverse(global int *restrict x, local int *room, constant int *amount, pair both) {
  size_t i = get_local_id(0);
  room[i] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = room[3 - i] + *amount + both.first + (int)both.second;
}
