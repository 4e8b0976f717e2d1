#include "compiler/signature.h"

#define DUMMY YK_RESERVED "dummy"

// PoCL's macros put this before the names of built-in functions, also where a kernel has one.
#define RENAMED "_cl_"

static yoke_image_type image_type_of(const char *type) {
  static const char *const names[] = {[YOKE_IMAGE_1D] = "image1d_t",
                                      [YOKE_IMAGE_1D_BUFFER] = "image1d_buffer_t",
                                      [YOKE_IMAGE_1D_ARRAY] = "image1d_array_t",
                                      [YOKE_IMAGE_2D] = "image2d_t",
                                      [YOKE_IMAGE_2D_ARRAY] = "image2d_array_t",
                                      [YOKE_IMAGE_3D] = "image3d_t"};
  for (size_t i = YOKE_IMAGE_1D; type && i < YK_COUNT(names); i++)
    if (strcmp(type, names[i]) == 0)
      return (yoke_image_type)i;
  return YOKE_IMAGE_NONE;
}

static const char *space_name(cl_kernel_arg_address_qualifier space,
                              cl_kernel_arg_access_qualifier access, const char *type) {
  if (image_type_of(type))
    return "image";
  if (strcmp(type, "queue_t") == 0 || (access != CL_KERNEL_ARG_ACCESS_NONE && !strchr(type, '*') &&
                                       space != CL_KERNEL_ARG_ADDRESS_PRIVATE))
    return "unsupported";
  return space == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? "global"
         : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant"
         : space == CL_KERNEL_ARG_ADDRESS_LOCAL    ? "local"
                                                   : "private";
}

static uint32_t qualifiers_of(cl_kernel_arg_address_qualifier space,
                              cl_kernel_arg_access_qualifier access,
                              cl_kernel_arg_type_qualifier own, const char *type) {
  bool is_image = image_type_of(type);
  return (own & CL_KERNEL_ARG_TYPE_CONST ? YOKE_QUALIFIER_CONST : 0) |
         (own & CL_KERNEL_ARG_TYPE_RESTRICT ? YOKE_QUALIFIER_RESTRICT : 0) |
         (own & CL_KERNEL_ARG_TYPE_VOLATILE ? YOKE_QUALIFIER_VOLATILE : 0) |
         (space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? YOKE_QUALIFIER_CONSTANT : 0) |
         (is_image && access == CL_KERNEL_ARG_ACCESS_READ_ONLY ? YOKE_QUALIFIER_READ_ONLY : 0) |
         (is_image && access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY ? YOKE_QUALIFIER_WRITE_ONLY : 0) |
         (strcmp(type, "sampler_t") == 0 ? YOKE_QUALIFIER_SAMPLER : 0);
}

// From the text where that is known, and otherwise from the name that the driver gives the type.
static yk_type find_type(const yk_types *types, yk_declaration own, bool has_name,
                         const char *listed) {
  yk_declarator declarator = {0};
  if (!own.first || !yk_declarator_next(&own, &declarator)) {
    yk_token word = {.text = listed, .length = (uint32_t)strcspn(listed, "*")};
    return (yk_type){.alignment = types->widest, .scalar = yk_built_in_type(&word).scalar};
  }
  if (!has_name && !declarator.star) // The last word is then the type's.
    declarator = (yk_declarator){.specifiers_end = own.end, .first = own.end, .end = own.end};
  return yk_type_declared(types, &own, &declarator);
}

static yoke_status read_parameter(cl_kernel kernel, cl_uint index, const yk_types *types,
                                  const yk_kernel_text *text, json_t *parameters) {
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
  yk_type own = find_type(types, yk_parameter_at(text->parameters, index), *name, type);
  yk_token listed = yk_token_of(type);
  const char *opaque = yk_type_named(types, &listed).opaque, *plain = opaque ? opaque : type;
  json_t *parameter = json_pack("{ss ss ss ss si ss sI}", "name", name, "type", type, "plain",
                                plain, "space", space_name(space, access, plain), "qualifiers",
                                (int)qualifiers_of(space, access, qualifiers, plain), "scalar",
                                own.scalar ? own.scalar : "", "alignment",
                                (json_int_t)YK_MAX(own.alignment, text->effects.alignment));
  return json_array_append_new(parameters, parameter) == 0 ? YOKE_OK : YK_OUT_OF_MEMORY();
}

struct signature_reader {
  cl_device_id device;
  const yk_analysis *analyses;
  size_t unit_count;
  bool shares_callees_locals;
  json_t *signatures;
  char text_hash[YK_KEY_TEXT_BYTES];
  yk_text outcomes;
  bool has_volatile;
};

// A JSON string, or JSON's null if the kernel may be launched.
static json_t *find_refusal(const struct signature_reader *reading, const yk_effects *effects,
                            const json_t *parameters) {
  for (size_t i = 0; i < json_array_size(parameters); i++) {
    yk_parameter own = yk_signature_parameter(&(yk_signature){.parameters = parameters}, i);
    if (strcmp(own.space, "unsupported") == 0)
      return json_sprintf("parameter '%s' is of type %s, which yoke cannot pass", own.name,
                          own.type);
  }
  if (effects->variable)
    return json_sprintf(
        "the kernel uses the variable '%.*s', which outlasts a launch and may be written, "
        "and each device and build would have a copy of its own; pass it in a buffer, or "
        "declare it const, with no mutable member",
        YK_SPELL(effects->variable));
  if (effects->local_callee && reading->shares_callees_locals)
    return json_sprintf(
        "the kernel calls kernel '%.*s', whose `local` variables this driver would share "
        "between work-groups; declare them in the launched kernel and pass pointers",
        YK_SPELL(effects->local_callee));
  return json_null();
}

// The unit that defines the kernel, or else the number of units.
static size_t find_unit(const struct signature_reader *reading, const char *name) {
  size_t unit = 0;
  while (unit < reading->unit_count &&
         !yk_analysis_kernel(&reading->analyses[unit], name).definition)
    unit++;
  return unit;
}

// Calls are not followed into other units, so the kernel is taken to do all that those may.
static yk_kernel_text text_of(const struct signature_reader *reading, size_t unit,
                              const char *name) {
  yk_kernel_text text = yk_analysis_kernel(&reading->analyses[unit], name);
  for (size_t i = 0; i < reading->unit_count; i++) {
    if (i == unit)
      continue;
    text.effects.alignment = YK_MAX(text.effects.alignment, YK_MOST_ALIGNMENT);
    text.effects.prints |= reading->analyses[i].everything.prints;
    if (!text.effects.variable)
      text.effects.variable = reading->analyses[i].everything.variable;
  }
  return text;
}

static bool takes_locals(const json_t *parameters) {
  for (size_t i = 0; i < json_array_size(parameters); i++)
    if (strcmp(yk_signature_parameter(&(yk_signature){.parameters = parameters}, i).space,
               "local") == 0)
      return true;
  return false;
}

static void read_tokens(struct signature_reader *reading) {
  yk_key key = {0};
  for (size_t i = 0; i < reading->unit_count; i++)
    YK_EACH (token, reading->analyses[i].preprocessor->tokens) {
      key = yk_key_add(key, token->text, token->length);
      reading->has_volatile |= yk_token_is_among(token, "volatile __volatile __volatile__");
    }
  yk_key_format(key, reading->text_hash);
}

yoke_status yk_kernel_limits_read(cl_kernel kernel, cl_device_id device,
                                  yk_kernel_limits *out_limits) {
#define LIMIT(what, out)                                                                           \
  YK_CL(clGetKernelWorkGroupInfo, kernel, device, what, sizeof(out), &(out), NULL)
  YK_TRY(LIMIT(CL_KERNEL_WORK_GROUP_SIZE, out_limits->group_size));
  YK_TRY(LIMIT(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, out_limits->group_multiple));
  YK_TRY(LIMIT(CL_KERNEL_LOCAL_MEM_SIZE, out_limits->local_bytes));
  return LIMIT(CL_KERNEL_PRIVATE_MEM_SIZE, out_limits->private_bytes);
}

static yoke_status read_kernel(cl_kernel kernel, const char *symbol, cl_uint count, void *context) {
  const struct signature_reader *reading = context;
  const char *name = symbol;
  if (strncmp(name, RENAMED, strlen(RENAMED)) == 0 &&
      find_unit(reading, name) == reading->unit_count)
    name += strlen(RENAMED);
  size_t unit = find_unit(reading, name) % reading->unit_count;
  yk_kernel_text text = text_of(reading, unit, name);
  YK_SCOPED_FREE char *attributes = NULL;
  YK_TRY(YK_CL_TEXT(&attributes, clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES));
  for (char *at = attributes; *at; at++) // Oclgrind gives freed memory, which JSON would refuse.
    if (*at & 0x80)
      *at = '?';
  size_t required[3];
  YK_TRY(YK_CL(clGetKernelWorkGroupInfo, kernel, reading->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
               sizeof required, required, NULL));
  yk_kernel_limits limits;
  YK_TRY(yk_kernel_limits_read(kernel, reading->device, &limits));
  const cl_ulong local_bytes = limits.local_bytes;
  json_t *signature =
      json_pack("{ss sb sI ss sb s[III] s[IIII] s[]}", "symbol", symbol, "prints",
                text.effects.prints, "unit", (json_int_t)unit, "attributes", attributes,
                "has_locals", text.has_locals || local_bytes, "required", (json_int_t)required[0],
                (json_int_t)required[1], (json_int_t)required[2], "limits",
                (json_int_t)limits.group_size, (json_int_t)limits.group_multiple,
                (json_int_t)local_bytes, (json_int_t)limits.private_bytes, "parameters");
  if (json_object_set_new(reading->signatures, name, signature) != 0)
    return YK_OUT_OF_MEMORY();
  json_t *parameters = json_object_get(signature, "parameters");
  for (cl_uint i = 0; i < count; i++)
    YK_TRY(read_parameter(kernel, i, &reading->analyses[unit].types, &text, parameters));
  json_t *refusal = find_refusal(reading, &text.effects, parameters);
  bool needs_lockstep =
      reading->has_volatile && (text.has_locals || local_bytes || takes_locals(parameters));
  return json_object_update_new(signature,
                                json_pack("{so sb ss ss}", "refusal", refusal, "lockstep",
                                          needs_lockstep, "text", reading->text_hash, "outcomes",
                                          yk_text_string(&reading->outcomes))) == 0
             ? YOKE_OK
             : YK_OUT_OF_MEMORY();
}

typedef yoke_status kernel_visitor(cl_kernel kernel, const char *name, cl_uint parameter_count,
                                   void *context);

static yoke_status visit_kernels(cl_program program, kernel_visitor *visitor, void *context) {
  YK_SCOPED_FREE char *names = NULL;
  YK_TRY(YK_CL_TEXT(&names, clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES));
  for (char *rest = names, *name; (name = strsep(&rest, ";")) && *name;) {
    if (strncmp(name, YK_RESERVED, strlen(YK_RESERVED)) == 0)
      continue;
    cl_int error;
    cl_uint count;
    cl_kernel kernel = clCreateKernel(program, name, &error);
    YK_TRY(yk_opencl_check("clCreateKernel", error));
    yoke_status status =
        YK_CL(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (status == YOKE_OK)
      status = visitor(kernel, name, count, context);
    clReleaseKernel(kernel);
    YK_TRY(status);
  }
  return YOKE_OK;
}

yoke_status yk_signatures_read(cl_program program, cl_device_id device, const yk_analysis *analyses,
                               size_t unit_count, bool shares_callees_locals,
                               json_t **out_signatures) {
  struct signature_reader reading = {device, analyses, unit_count, shares_callees_locals,
                                     .signatures = *out_signatures = json_object()};
  read_tokens(&reading);
  yk_preprocessor_write_outcomes(analyses->preprocessor, &reading.outcomes);
  yoke_status status = reading.signatures && !reading.outcomes.failed
                           ? visit_kernels(program, read_kernel, &reading)
                           : YK_OUT_OF_MEMORY();
  free(reading.outcomes.bytes.items);
  return status;
}

const char *yk_signatures_outcomes(json_t *signatures) {
  const json_t *first = json_object_iter_value(json_object_iter(signatures));
  return json_string_value(json_object_get(first, "outcomes"));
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

bool yk_signatures_have_opaque_typedefs(json_t *signatures) {
  const char *name;
  json_t *signature, *parameter;
  size_t index;
  json_object_foreach (signatures, name, signature)
    json_array_foreach (json_object_get(signature, "parameters"), index, parameter)
      if (!json_equal(json_object_get(parameter, "type"), json_object_get(parameter, "plain")))
        return true;
  return false;
}

static size_t number_at(const json_t *signature, const char *name, size_t index) {
  return (size_t)json_integer_value(json_array_get(json_object_get(signature, name), index));
}

bool yk_signature_find(const json_t *signatures, const char *kernel, yk_signature *out_signature) {
  const json_t *found = json_object_get(signatures, kernel);
  for (size_t i = 0; i < 3; i++)
    out_signature->required[i] = number_at(found, "required", i);
  out_signature->limits =
      (yk_kernel_limits){number_at(found, "limits", 0), number_at(found, "limits", 1),
                         number_at(found, "limits", 2), number_at(found, "limits", 3)};
  out_signature->symbol = json_string_value(json_object_get(found, "symbol"));
  out_signature->attributes = json_string_value(json_object_get(found, "attributes"));
  out_signature->unit = (size_t)json_integer_value(json_object_get(found, "unit"));
  out_signature->is_direct = false;
  out_signature->may_need_lockstep = json_is_true(json_object_get(found, "lockstep"));
  out_signature->text_hash = json_string_value(json_object_get(found, "text"));
  out_signature->prints = json_is_true(json_object_get(found, "prints"));
  out_signature->refusal = json_string_value(json_object_get(found, "refusal"));
  out_signature->has_locals = json_is_true(json_object_get(found, "has_locals"));
  out_signature->parameters = json_object_get(found, "parameters");
  out_signature->parameter_count = json_array_size(out_signature->parameters);
  return found != NULL;
}

static yk_type built_in_type(const json_t *name) {
  yk_token word = yk_token_of(json_is_string(name) ? json_string_value(name) : "");
  return yk_built_in_type(&word);
}

yk_parameter yk_signature_parameter(const yk_signature *signature, size_t index) {
  const json_t *found = json_array_get(signature->parameters, index);
  return (yk_parameter){json_string_value(json_object_get(found, "name")),
                        json_string_value(json_object_get(found, "type")),
                        json_string_value(json_object_get(found, "plain")),
                        json_string_value(json_object_get(found, "space")),
                        (uint32_t)json_integer_value(json_object_get(found, "qualifiers")),
                        image_type_of(json_string_value(json_object_get(found, "plain"))),
                        built_in_type(json_object_get(found, "scalar")).scalar,
                        (size_t)json_integer_value(json_object_get(found, "alignment")),
                        built_in_type(json_object_get(found, "type")).size};
}
