// Three ways to compute mix_in_order. Only the first allows `out` and `in` to overlap.

kernel void mix_serial(global uchar *out, global const uchar *in, mix_shape shape, uint salt) {
  mix_in_order(out, in, shape, salt);
}

// Launched in three dimensions with a global offset.
kernel void mix_grid(global uchar *out, global const uchar *in, mix_shape shape, uint salt) {
  uint row = (get_global_id(2) - 3) * get_global_size(1) + get_global_id(1) - 2;
  uint index = row * get_global_size(0) + get_global_id(0) - 1;
  mix_output(out, shape, salt, index, mix_input(in, shape, salt, index));
}

// Each input passes through a neighbour, by way of both kinds of local memory.
kernel void mix_local(global uchar *out, global const uchar *in, mix_shape shape, uint salt,
                      local uint *given) {
  local uint own[MIX_GROUP];
  uint lane = get_local_id(0), mirror = MIX_GROUP - 1 - lane;
  own[lane] = mix_input(in, shape, salt, get_global_id(0));
  barrier(CLK_LOCAL_MEM_FENCE);
  given[mirror] = own[mirror];
  barrier(CLK_LOCAL_MEM_FENCE);
  mix_output(out, shape, salt, get_global_id(0), given[lane]);
}
