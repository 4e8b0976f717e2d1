#include "compiler/fusion/dialect.h"

#define SPACES " \t\r\n"

// With these, a CPU's compiler rounds differently in a loop that it has vectorised.
#define REFUSED "-cl-fast-relaxed-math -cl-unsafe-math-optimizations"
#define REFUSED_LANGUAGES "-cl-std=CLC -cl-std=clc"

// Promises and requests for reports. A kernel does the same without them.
#define NEEDLESS                                                                                   \
  "-cl-kernel-arg-info -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp "       \
  "-cl-nv-verbose -w -g"

// Their order does not matter.
static const char *const arithmetic[] = {
    "-cl-denorms-are-zero", "-cl-finite-math-only", "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-mad-enable",       "-cl-no-signed-zeros",  "-cl-single-precision-constant"};

// Without the option, a driver takes 1.2 or a later version.
static const char *const versions[] = {"-cl-std=CL1.2", "", "-cl-std=CL2.0", "-cl-std=CL3.0"};
enum {
  DEFAULT_VERSION = 1
};

static int index_of(const yk_token *word, const char *const *choices, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (yk_token_is(word, choices[i]))
      return (int)i;
  return -1;
}

static bool asks_for_version(const yk_tokens *source) {
  YK_EACH (token, *source)
    if (yk_token_contains(token, "__OPENCL_C_VERSION__ __opencl_c_"))
      return true;
  return false;
}

yoke_status yk_dialect_read(const yk_preprocessor *source, yk_key source_key,
                            yk_dialect *out_dialect) {
  yk_dialect *self = out_dialect;
  *self = (yk_dialect){.version = DEFAULT_VERSION};
  uint32_t flags = 0;
  bool stands_alone = false;
  for (const char *at = yk_text_string(&source->options.others); *(at += strspn(at, SPACES));
       at += strcspn(at, SPACES)) {
    const yk_token word = {at, (uint32_t)strcspn(at, SPACES), .start = 0};
    if (yk_token_is_among(&word, REFUSED) || yk_token_contains(&word, REFUSED_LANGUAGES))
      return YK_FAIL(YOKE_ERROR_BUILD, "it is built with %.*s", YK_SPELL(&word));
    if (yk_token_is_among(&word, NEEDLESS) || strncmp(at, "-W", 2) == 0)
      continue;
    yk_text_add(&self->options, "%.*s ", YK_SPELL(&word));
    const int flag = index_of(&word, arithmetic, YK_COUNT(arithmetic));
    const int version = index_of(&word, versions, YK_COUNT(versions));
    if (flag >= 0)
      flags |= 1U << flag;
    else if (version >= 0 && self->version == DEFAULT_VERSION)
      self->version = version;
    else if (!yk_token_contains(&word, "-cl-nv-maxrregcount"))
      self->key = yk_key_add(self->key, word.text, word.length);
    // Before 1.2, a pragma gives literals their type.
    stands_alone |= yk_token_contains(&word, "CL1.0 CL1.1");
  }
  yk_text_add(&self->options, "-w");
  stands_alone |= asks_for_version(&source->tokens);
  self->key = stands_alone ? source_key : yk_key_add(self->key, &flags, sizeof flags);
  return YOKE_OK;
}
