// Goes before a source whose launches are cut into pieces, so that every function in it sees the
// ids and sizes of the whole launch. Its names are reserved ones, which no source or option
// defines.
//
// The true global offset is the only launch parameter that helper functions can reach, so it
// carries three numbers about dimension __yoke_split, in that dimension and the two after it.

// The build for whole launches has given the source's warnings.
#pragma clang diagnostic ignored "-Weverything"

#define __yoke_first_group get_global_offset(__yoke_split)
#define __yoke_all_groups get_global_offset((__yoke_split + 1) % 3)
#define __yoke_more_offset get_global_offset((__yoke_split + 2) % 3)

// Not from get_group_id: with that, NVIDIA's driver 580 faults in launches of two dimensions.
#if defined(__NV_CL_C_VERSION) || defined(cl_nv_pragma_unroll)
#define __yoke_own_index(d) (get_global_id(d) - get_global_offset(d))
#define __yoke_own_group(d) (__yoke_own_index(d) / get_local_size(d))
#else
#define __yoke_own_index(d) (get_group_id(d) * get_local_size(d) + get_local_id(d))
#define __yoke_own_group(d) get_group_id(d)
#endif

#define __yoke_offset(d) (__yoke_offset_##d + ((d) == __yoke_split ? __yoke_more_offset : 0))
#define __yoke_before(d) ((d) == __yoke_split ? __yoke_first_group : 0)
#define __yoke_group(d) (__yoke_own_group(d) + __yoke_before(d))
#define __yoke_groups(d) ((d) == __yoke_split ? __yoke_all_groups : get_num_groups(d))
#define __yoke_size(d) (__yoke_groups(d) * get_local_size(d))
#define __yoke_index(d) (__yoke_own_index(d) + __yoke_before(d) * get_local_size(d))
#define __yoke_id(d) (__yoke_offset(d) + __yoke_index(d))

#if __OPENCL_C_VERSION__ >= 120 || defined(__cplusplus)
#define __yoke_inline static __inline__ __attribute__((__always_inline__, __unused__))
#else
#define __yoke_inline __attribute__((__always_inline__))
#endif

#define __yoke_size_t __typeof__(sizeof 0)
#define __yoke_query(name, each, beyond)                                                           \
  __yoke_inline __yoke_size_t name(unsigned __d) {                                                 \
    return __d == 0 ? each(0) : __d == 1 ? each(1) : __d == 2 ? each(2) : (beyond);                \
  }

// clang-format off
__yoke_query(__yoke_get_global_offset, __yoke_offset, 0)
__yoke_query(__yoke_get_group_id, __yoke_group, 0)
__yoke_query(__yoke_get_num_groups, __yoke_groups, 1)
__yoke_query(__yoke_get_global_size, __yoke_size, 1)
__yoke_query(__yoke_get_global_id, __yoke_id, 0)

__yoke_inline __yoke_size_t __yoke_get_global_linear_id(void) {
  return (__yoke_index(2) * __yoke_size(1) + __yoke_index(1)) * __yoke_size(0) + __yoke_index(0);
}
// clang-format on

#define get_global_offset __yoke_get_global_offset
#define get_group_id __yoke_get_group_id
#define get_num_groups __yoke_get_num_groups
#define get_global_size __yoke_get_global_size
#define get_global_id __yoke_get_global_id
#define get_global_linear_id __yoke_get_global_linear_id
#define get_work_dim() ((unsigned)__yoke_dimensions)
