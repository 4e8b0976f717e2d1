// Changes each word by all 64 bits of its index, and by the ids and sizes of the whole launch.
kernel void stream(global uint *words, ulong count) {
  const ulong i = get_global_id(0);
  if (i < count)
    words[i] = words[i] * 3 + (uint)i + (uint)(i >> 32) * 5 + (uint)get_group_id(0) * 7 +
               (uint)((ulong)get_global_size(0) >> 8);
}
