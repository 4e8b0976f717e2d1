#include "devices/signature.h"

#include "base/table.h"

#include <stdio.h>
#include <string.h>

// OpenCL has no query for a type's size. An empty kernel carries it in its required work-group
// size, as two digits that stay within every device's limits.
#define SIZE_PREFIX "yoke_size_"
enum {
  SIZE_RADIX = 32
};

#define DUMMY "yoke_unused"

static const char *space_name(cl_kernel_arg_address_qualifier space,
                              cl_kernel_arg_access_qualifier access, const char *type) {
  if (strcmp(type, "sampler_t") == 0 || strcmp(type, "queue_t") == 0 ||
      (access != CL_KERNEL_ARG_ACCESS_NONE && !strchr(type, '*') &&
       space != CL_KERNEL_ARG_ADDRESS_PRIVATE))
    return "unsupported";
  return space == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? "global"
         : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant"
         : space == CL_KERNEL_ARG_ADDRESS_LOCAL    ? "local"
                                                   : "private";
}

static yoke_status read_parameter(cl_kernel kernel, cl_uint index, json_t *parameters) {
  char name[1024] = "", type[1024] = "";
  cl_kernel_arg_address_qualifier space;
  cl_kernel_arg_access_qualifier access;
  cl_kernel_arg_type_qualifier qualifiers;
#define QUERY(what, out)                                                                           \
  YK_TRY(YK_CL(clGetKernelArgInfo, kernel, index, what, sizeof(out), &(out), NULL))
  QUERY(CL_KERNEL_ARG_NAME, name);
  if (strcmp(name, DUMMY) == 0)
    return YOKE_OK;
  QUERY(CL_KERNEL_ARG_TYPE_NAME, type);
  QUERY(CL_KERNEL_ARG_ADDRESS_QUALIFIER, space);
  QUERY(CL_KERNEL_ARG_ACCESS_QUALIFIER, access);
  QUERY(CL_KERNEL_ARG_TYPE_QUALIFIER, qualifiers);
  json_t *parameter = json_pack("{ss ss ss sb sb}", "name", name, "type", type, "space",
                                space_name(space, access, type), "const",
                                (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0, "restrict",
                                (qualifiers & CL_KERNEL_ARG_TYPE_RESTRICT) != 0);
  return json_array_append_new(parameters, parameter) == 0 ? YOKE_OK : YK_OUT_OF_MEMORY();
}

struct reading {
  cl_device_id device;
  json_t *signatures;
};

static yoke_status read_kernel(cl_kernel kernel, const char *name, cl_uint count, void *context) {
  const struct reading *reading = context;
  cl_device_id device = reading->device;
  size_t required[3];
  YK_TRY(YK_CL(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
               sizeof required, required, NULL));
  cl_ulong local_bytes;
  YK_TRY(YK_CL(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE,
               sizeof local_bytes, &local_bytes, NULL));
  json_t *signature = json_pack("{sb s[III] s[]}", "has_locals", local_bytes > 0, "required",
                                (json_int_t)required[0], (json_int_t)required[1],
                                (json_int_t)required[2], "parameters");
  if (json_object_set_new(reading->signatures, name, signature) != 0)
    return YK_OUT_OF_MEMORY();
  for (cl_uint i = 0; i < count; i++)
    YK_TRY(read_parameter(kernel, i, json_object_get(signature, "parameters")));
  return YOKE_OK;
}

typedef yoke_status kernel_visitor(cl_kernel kernel, const char *name, cl_uint parameter_count,
                                   void *context);

static yoke_status visit_kernels(cl_program program, kernel_visitor *visitor, void *context) {
  char *names;
  yoke_status status = YK_CL_TEXT(&names, clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
  for (char *rest = names, *name; status == YOKE_OK && (name = strsep(&rest, ";")) && *name;) {
    cl_int error;
    cl_uint count;
    cl_kernel kernel = clCreateKernel(program, name, &error);
    if ((status = yk_opencl_check("clCreateKernel", error)) != YOKE_OK)
      break;
    status = YK_CL(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (status == YOKE_OK)
      status = visitor(kernel, name, count, context);
    clReleaseKernel(kernel);
  }
  free(names);
  return status;
}

yoke_status yk_signatures_read(cl_program program, cl_device_id device, json_t **out_signatures) {
  struct reading reading = {device, *out_signatures = json_object()};
  return reading.signatures ? visit_kernels(program, read_kernel, &reading) : YK_OUT_OF_MEMORY();
}

static yoke_status write_dummy(cl_kernel kernel, const char *name, cl_uint count, void *source) {
  (void)kernel;
  if (!count)
    yk_text_add(source, "#define %s(...) %s(int " DUMMY ")\n#line 1\n", name, name);
  return YOKE_OK;
}

yoke_status yk_signatures_write_dummies(cl_program program, yk_text *source) {
  return visit_kernels(program, write_dummy, source);
}

bool yk_signature_set_labelled(json_t *signature, bool is_labelled) {
  return json_object_set_new(signature, "is_labelled", json_boolean(is_labelled)) == 0;
}

bool yk_signature_find(const json_t *signatures, const char *kernel, yk_signature *out_signature) {
  const json_t *found = json_object_get(signatures, kernel);
  for (size_t i = 0; i < 3; i++)
    out_signature->required[i] =
        (size_t)json_integer_value(json_array_get(json_object_get(found, "required"), i));
  out_signature->has_locals = json_is_true(json_object_get(found, "has_locals"));
  out_signature->parameters = json_object_get(found, "parameters");
  out_signature->parameter_count = json_array_size(out_signature->parameters);
  return found != NULL;
}

yk_parameter yk_signature_parameter(const yk_signature *signature, size_t index) {
  const json_t *found = json_array_get(signature->parameters, index);
  return (yk_parameter){json_string_value(json_object_get(found, "name")),
                        json_string_value(json_object_get(found, "type")),
                        json_string_value(json_object_get(found, "space")),
                        json_is_true(json_object_get(found, "const")),
                        json_is_true(json_object_get(found, "restrict"))};
}

static const struct {
  const char *name;
  size_t size;
} scalars[] = {{"char", 1}, {"uchar", 1}, {"short", 2}, {"ushort", 2}, {"half", 2},  {"int", 4},
               {"uint", 4}, {"float", 4}, {"long", 8},  {"ulong", 8},  {"double", 8}};

// The size of one of OpenCL C's scalar or vector types, which `suffix` follows, or 0.
static size_t built_in_size(const char *type, const char *suffix) {
  size_t letters = strcspn(type, "0123456789*");
  char *end;
  size_t lanes = strtoul(type + letters, &end, 10);
  for (size_t i = 0; i < YK_COUNT(scalars) && strcmp(end, suffix) == 0 && lanes <= 16; i++)
    if (strlen(scalars[i].name) == letters && strncmp(scalars[i].name, type, letters) == 0)
      return scalars[i].size * (lanes == 3 ? 4 : YK_MAX(lanes, 1));
  return 0;
}

static bool is_in(const yk_parameter *parameter, const char *space) {
  return strcmp(parameter->space, space) == 0;
}

static void write_size_kernel(const char *type, yk_text *source) {
  char id[YK_KEY_TEXT_BYTES];
  yk_key_format(yk_key_of(type, strlen(type)), id);
  yk_text_add(source,
              "#ifndef YOKE_SIZE_%s\n#define YOKE_SIZE_%s\n"
              "__kernel __attribute__((reqd_work_group_size(sizeof(%s) %% %d + 1, "
              "sizeof(%s) / %d + 1, 1))) void " SIZE_PREFIX "%s(int unused) {}\n#endif\n",
              id, id, type, SIZE_RADIX, type, SIZE_RADIX, id);
}

static void write_entry(const char *kernel, const yk_signature *signature, yk_text *source) {
  yk_text_add(source, "__kernel ");
  if (signature->required[0])
    yk_text_add(source, "__attribute__((reqd_work_group_size(%zu, %zu, %zu))) ",
                signature->required[0], signature->required[1], signature->required[2]);
  yk_text_add(source, "void " YK_ENTRY_PREFIX "%s(%s", kernel,
              signature->parameter_count ? "" : "void");
  for (size_t i = 0; i < signature->parameter_count; i++) {
    yk_parameter parameter = yk_signature_parameter(signature, i);
    const char *comma = i ? ", " : "";
    // The name of a pointer to an array cannot be put before an identifier.
    if (is_in(&parameter, "local") && strchr(parameter.type, '['))
      parameter.type = "long16 *";
    if (is_in(&parameter, "private") || is_in(&parameter, "local"))
      yk_text_add(source, "%s__%s %s yoke_%zu", comma, parameter.space, parameter.type, i);
    else
      yk_text_add(source, "%s__%s %schar *%s yoke_%zu, long yoke_offset_%zu", comma,
                  parameter.space, parameter.is_const ? "const " : "",
                  parameter.is_restrict ? "restrict" : "", i, i);
  }
  yk_text_add(source, ") {\n#undef %s\n  %s(", kernel, kernel);
  for (size_t i = 0; i < signature->parameter_count; i++) {
    yk_parameter parameter = yk_signature_parameter(signature, i);
    const char *comma = i ? ", " : "";
    if (is_in(&parameter, "private") || is_in(&parameter, "local"))
      yk_text_add(source, "%s%syoke_%zu", comma,
                  is_in(&parameter, "local") ? "(__local void *)" : "", i);
    else
      yk_text_add(source, "%s(__%s void *)(yoke_%zu + yoke_offset_%zu)", comma, parameter.space, i,
                  i);
  }
  yk_text_add(source, ");\n}\n");
}

// A macro of the kernel's name turns its definition into a labelled declaration and the definition,
// wherever that stands: after the types it needs, in a header or in another macro.
void yk_signatures_write_labels(json_t *signatures, yk_text *source) {
  const char *kernel;
  json_t *signature;
  json_object_foreach (signatures, kernel, signature) {
    if (json_is_true(json_object_get(signature, "is_labelled")))
      yk_text_add(source,
                  "#define %s(...) %s(__VA_ARGS__) __asm__(\"" YK_ENTRY_PREFIX "%s.body\"); "
                  "__attribute__((always_inline)) __kernel void %s(__VA_ARGS__)\n#line 1\n",
                  kernel, kernel, kernel, kernel);
  }
}

void yk_signatures_write_entries(json_t *signatures, yk_text *source) {
  const char *kernel;
  json_t *unused;
  yk_text_add(source, "\n\n#line 1 \"yoke entry kernels\"\n");
  json_object_foreach (signatures, kernel, unused) {
    yk_signature signature;
    bool supported = yk_signature_find(signatures, kernel, &signature);
    for (size_t i = 0; i < signature.parameter_count; i++) {
      yk_parameter parameter = yk_signature_parameter(&signature, i);
      supported &= !is_in(&parameter, "unsupported");
      if (is_in(&parameter, "private") && !built_in_size(parameter.type, ""))
        write_size_kernel(parameter.type, source);
    }
    if (supported)
      write_entry(kernel, &signature, source);
  }
}

const char *yk_type_scalar(const char *type) {
  size_t letters = strcspn(type, "0123456789*");
  for (size_t i = 0; i < YK_COUNT(scalars); i++)
    if (strlen(scalars[i].name) == letters && strncmp(scalars[i].name, type, letters) == 0)
      return built_in_size(type, "") || built_in_size(type, "*") ? scalars[i].name : NULL;
  return NULL;
}

size_t yk_pointee_alignment(const char *type) {
  return YK_MAX(built_in_size(type, "*"), 1);
}

size_t yk_type_size(cl_program program, cl_device_id device, const char *type) {
  if (built_in_size(type, ""))
    return built_in_size(type, "");
  char name[sizeof SIZE_PREFIX + YK_KEY_TEXT_BYTES] = SIZE_PREFIX;
  yk_key_format(yk_key_of(type, strlen(type)), name + strlen(name));
  size_t digits[3] = {0};
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  if (kernel) {
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof digits,
                             digits, NULL);
    clReleaseKernel(kernel);
  }
  return digits[0] ? digits[0] - 1 + (digits[1] - 1) * SIZE_RADIX : 0;
}
