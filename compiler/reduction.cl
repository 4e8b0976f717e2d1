// Starts and merges the private copies of a reduced argument, with a work-item for each element.
// IDENTITY is a list of bytes. TYPE and COMBINED are defined unless the application merges them.

constant uchar identity[] = {IDENTITY};

kernel void yoke_clear(global uchar *part) {
  for (uint i = 0; i < sizeof identity; i++)
    part[get_global_id(0) * sizeof identity + i] = identity[i];
}

#ifdef TYPE
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

kernel void yoke_combine(global TYPE *total, global const TYPE *part) {
  TYPE a = total[get_global_id(0)], b = part[get_global_id(0)];
  total[get_global_id(0)] = COMBINED;
}
#endif
