#include "compiler/analyser/calls.h"

#include <stdio.h>

// Passes over pointers, qualifiers and the length of a vector.
static const char *scalar_type_in(const char *types, uint64_t *out_lanes) {
  for (char *end;; types = end) {
    end = (char *)types + 1;
    if (*types == 'U') {
      size_t length = strtoul(end, &end, 10);
      end += strnlen(end, length);
    } else if (strncmp(types, "Dv", 2) == 0 && strchr(types, '_')) {
      *out_lanes = strtoul(types + 2, NULL, 10);
      end = strchr(types, '_') + 1;
    } else if (!*types || !strchr("PVK", *types)) {
      return types;
    }
  }
}

yk_builtin_call yk_call_read(LLVMValueRef value) {
  yk_builtin_call call = {.types = ""};
  LLVMValueRef callee = LLVMIsACallInst(value) ? LLVMIsAFunction(LLVMGetCalledValue(value)) : NULL;
  if (!callee || !LLVMIsDeclaration(callee))
    return call;
  size_t length;
  char *name = (char *)LLVMGetValueName2(callee, &length);
  if (strncmp(name, "_Z", 2) == 0) {
    length = strtoul(name + 2, &name, 10);
    call.types = name + strnlen(name, length);
  }
  snprintf(call.name, sizeof call.name, "%.*s", (int)length, name);
  uint64_t lanes = 1;
  char type = *scalar_type_in(call.types, &lanes);
  call.is_signed = type && strchr("acsil", type);
  call.element_size = (lanes + (lanes == 3)) * (strchr("ach", type)   ? 1
                                                : strchr("stD", type) ? 2
                                                : strchr("ijf", type) ? 4
                                                                      : 8);
  return call;
}

const char *yk_call_starts(const yk_builtin_call *call, const char *start) {
  return strncmp(call->name, start, strlen(start)) == 0 ? call->name + strlen(start) : NULL;
}

yk_access_kind yk_call_atomic_kind(const yk_builtin_call *call) {
  static const struct {
    const char *verb;
    yk_access_kind kind;
  } verbs[] = {{"add", YK_ACCESS_SUM}, {"sub", YK_ACCESS_SUM},     {"inc", YK_ACCESS_SUM},
               {"dec", YK_ACCESS_SUM}, {"min", YK_ACCESS_MINIMUM}, {"max", YK_ACCESS_MAXIMUM},
               {"and", YK_ACCESS_AND}, {"or", YK_ACCESS_OR},       {"xor", YK_ACCESS_XOR}};
  static const char *const starts[] = {"atomic_fetch_", "atomic_", "atom_"};
  const char *verb = NULL;
  for (size_t i = 0; !verb && i < YK_COUNT(starts); i++)
    verb = yk_call_starts(call, starts[i]);
  for (size_t i = 0; verb && i < YK_COUNT(verbs); i++)
    if (strncmp(verb, verbs[i].verb, strlen(verbs[i].verb)) == 0)
      return verbs[i].kind;
  return verb && *call->types == 'P' ? YK_ACCESS_ATOMIC : YK_ACCESS_READ;
}

bool yk_call_is_followed(LLVMValueRef value, unsigned argument) {
  static const char *const starts[] = {
      "vload",        "vstore",        "async_work_group_", "prefetch",    "llvm.memcpy.",
      "llvm.memset.", "llvm.memmove.", "read_image",        "write_image", "get_image_"};
  yk_builtin_call call = yk_call_read(value);
  bool is_built_in = *call.types || yk_call_starts(&call, "llvm.");
  for (size_t i = 0; i < YK_COUNT(starts); i++)
    if (yk_call_starts(&call, starts[i]))
      return is_built_in && !strstr(call.name, "_copy_"); // As in async_work_group_copy_2D2D.
  return argument == 0 && yk_call_atomic_kind(&call) != YK_ACCESS_READ;
}
