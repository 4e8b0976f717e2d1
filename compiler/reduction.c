#include "compiler/reduction.h"

#include <inttypes.h>
#include <math.h>

extern const char yk_reduction_source[];

typedef union element {
  int32_t int32;
  uint32_t uint32;
  int64_t int64;
  uint64_t uint64;
  float float32;
  double float64;
} element;

// The identities are by yoke_combine. That of a floating-point sum is -0, which keeps a zero's
// sign.
static const struct {
  const char *name;
  size_t size;
  element identities[3];
} types[] = {
    [YOKE_TYPE_INT32] = {"int", 4, {{.int32 = 0}, {.int32 = INT32_MAX}, {.int32 = INT32_MIN}}},
    [YOKE_TYPE_UINT32] = {"uint", 4, {{.uint32 = 0}, {.uint32 = UINT32_MAX}, {.uint32 = 0}}},
    [YOKE_TYPE_INT64] = {"long", 8, {{.int64 = 0}, {.int64 = INT64_MAX}, {.int64 = INT64_MIN}}},
    [YOKE_TYPE_UINT64] = {"ulong", 8, {{.uint64 = 0}, {.uint64 = UINT64_MAX}, {.uint64 = 0}}},
    [YOKE_TYPE_FLOAT32] = {"float",
                           4,
                           {{.float32 = -0.0F}, {.float32 = INFINITY}, {.float32 = -INFINITY}}},
    [YOKE_TYPE_FLOAT64] = {
        "double", 8, {{.float64 = -0.0}, {.float64 = INFINITY}, {.float64 = -INFINITY}}}};

static void write_rest(const unsigned char *identity, size_t size, yk_text *source) {
  yk_text_add(source, "#define IDENTITY");
  for (size_t i = 0; i < size; i++)
    yk_text_add(source, " %u,", identity[i]);
  yk_text_add(source, "\n%s", yk_reduction_source);
}

size_t yk_reduction_write_source(const yoke_reduction *reduction, yk_text *source) {
  static const char *const combined[] = {"a + b", "b < a ? b : a", "b > a ? b : a"};
  size_t size = reduction->element_size;
  const unsigned char *identity = reduction->identity;
  if (reduction->combine != YOKE_COMBINE_KERNEL) {
    size = types[reduction->type].size;
    identity = (const void *)&types[reduction->type].identities[reduction->combine];
    yk_text_add(source, "#define TYPE %s\n#define COMBINED %s\n", types[reduction->type].name,
                combined[reduction->combine]);
  }
  write_rest(identity, size, source);
  return size;
}

void yk_reduction_write_inferred(const yk_kernel_access *access, size_t size, yk_text *source) {
  static const char *const names[] = {[1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
  static const char *const combined[] = {[YK_ACCESS_WRITE] = "b == (TYPE)STORED ? b : a",
                                         [YK_ACCESS_SUM] = "a + b",
                                         [YK_ACCESS_MINIMUM] = "min(a, b)",
                                         [YK_ACCESS_MAXIMUM] = "max(a, b)",
                                         [YK_ACCESS_AND] = "a & b",
                                         [YK_ACCESS_OR] = "a | b",
                                         [YK_ACCESS_XOR] = "a ^ b"};
  bool is_signed = access->flags & YK_ACCESS_IS_SIGNED &&
                   (access->kind == YK_ACCESS_MINIMUM || access->kind == YK_ACCESS_MAXIMUM);
  uint64_t identity = access->kind == YK_ACCESS_WRITE ? ~(uint64_t)access->stored
                      : access->kind == YK_ACCESS_MINIMUM || access->kind == YK_ACCESS_AND
                          ? UINT64_MAX
                          : 0;
  identity ^= (uint64_t)is_signed << (8 * size - 1);
  yk_text_add(source, "#define TYPE %s\n#define STORED %" PRIu64 "UL\n#define COMBINED %s\n",
              names[size] + is_signed, (uint64_t)access->stored, combined[access->kind]);
  write_rest((const unsigned char *)&identity, size, source);
}
