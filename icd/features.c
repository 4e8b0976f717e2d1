#include "icd/features.h"

#include "base/text.h"
#include "icd/members.h"

#include <fnmatch.h>
#include <stdio.h>

static const char *const patterns[] = {
    "cl_khr_*_atomics",
    "cl_khr_3d_image_writes",
    "cl_khr_async_work_group_copy_fence",
    "cl_khr_byte_addressable_store",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_async_copies",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_integer_dot_product",
    "cl_khr_kernel_clock",
    "cl_khr_pci_bus_info",
    "cl_khr_srgb_image_writes",
    "cl_ext_float_atomics",
    "cl_*_device_attribute_query",
    "cl_amd_fp64",
    "cl_amd_media_ops*",
    "cl_amd_popcnt",
    "cl_amd_printf",
    "cl_amd_vec3",
    "cl_nv_compiler_options",
    "cl_nv_pragma_unroll",
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_*",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_ext_fp*_atomic_*",
    "__opencl_c_fp16",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_*",
    "__opencl_c_kernel_clock_*",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
};

typedef YK_ARRAY(cl_name_version) icd_names;

// OpenCL C 2.0 has pipes and program-scope variables, which in 3.0 are optional.
static bool is_reported(const cl_name_version *item) {
  for (size_t i = 0; i < YK_COUNT(patterns); i++)
    if (fnmatch(patterns[i], item->name, 0) == 0)
      return true;
  return strcmp(item->name, "OpenCL C") == 0 && CL_VERSION_MAJOR(item->version) != 2;
}

// It is empty where the driver has no answer, and NULL when out of memory.
static void *ask(cl_device_info what, size_t *out_size) {
  *out_size = 0;
  clGetDeviceInfo(icd_machine.info.opencl_device, what, 0, NULL, out_size);
  char *bytes = yk_allocate(*out_size + 1, 1);
  if (bytes && *out_size)
    clGetDeviceInfo(icd_machine.info.opencl_device, what, *out_size, bytes, NULL);
  return bytes;
}

// What a driver from before OpenCL 3.0 would have listed.
static bool list_as_of_old(cl_device_info what, icd_names *names) {
  size_t size;
  YK_SCOPED_FREE char *text = ask(CL_DEVICE_EXTENSIONS, &size);
  bool has_room = text;
  for (cl_uint minor = 0; what == CL_DEVICE_OPENCL_C_ALL_VERSIONS && minor <= 2; minor++)
    has_room &= YK_PUSH(*names, (cl_name_version){CL_MAKE_VERSION(1, minor, 0), "OpenCL C"});
  for (char *rest = text, *word;
       what == CL_DEVICE_EXTENSIONS_WITH_VERSION && (word = strsep(&rest, " "));) {
    cl_name_version item = {CL_MAKE_VERSION(1, 0, 0), ""};
    snprintf(item.name, sizeof item.name, "%s", word);
    has_room &= YK_PUSH(*names, item);
  }
  return has_room;
}

static bool list(cl_device_info what, icd_names *names) {
  size_t size;
  names->items = ask(what, &size);
  names->count = names->capacity = size / sizeof *names->items;
  if (!names->items || (!size && !list_as_of_old(what, names)))
    return false;
  size_t kept = 0;
  YK_EACH (item, *names)
    if (is_reported(item))
      names->items[kept++] = *item;
  names->count = kept;
  return true;
}

cl_int icd_features_reply(cl_device_info what, icd_reply reply) {
  if (what == CL_DEVICE_OPENCL_C_VERSION) {
    size_t size;
    YK_SCOPED_FREE char *own = ask(what, &size);
    return icd_reply_text(reply, own && strstr(own, "OpenCL C 1.") ? own : "OpenCL C 1.2 ");
  }
  YK_SCOPED_FREE icd_names names = {0};
  if (!list(what == CL_DEVICE_EXTENSIONS ? CL_DEVICE_EXTENSIONS_WITH_VERSION : what, &names))
    return CL_OUT_OF_HOST_MEMORY;
  if (what != CL_DEVICE_EXTENSIONS)
    return icd_reply_bytes(reply, names.items, names.count * sizeof *names.items);
  YK_SCOPED_FREE yk_text text = {0};
  YK_EACH (item, names)
    yk_text_add(&text, "%s%s", item > names.items ? " " : "", item->name);
  return text.failed ? CL_OUT_OF_HOST_MEMORY : icd_reply_text(reply, yk_text_string(&text));
}
