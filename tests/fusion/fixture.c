#include "tests/fusion/fixture.h"

#include <stdio.h>
#include <stdlib.h>

extern const char first_source[], second_source[];

yoke_stream *stream;
atomic_size_t built, dropped;
static yoke_kernel *kernels[KERNEL_COUNT];

static void count(void *user, yoke_log_level level, const char *message) {
  (void)user, (void)level;
  built += strstr(message, ": fused ") != NULL;
  dropped += strstr(message, "dropped a fusion") != NULL;
  if (strstr(message, "dropped a fusion") || strstr(message, "is not fused"))
    fprintf(stderr, "%s\n", message);
}

void begin_fusing(yoke_runtime_options options) {
  if (!options.devices && !getenv("YOKE_TEST_DEVICES"))
    options.devices = "portable";
  options.analyser = "compiler/analyser/yoke-analyser";
  options.policy = YOKE_POLICY_AUTO;
  options.profile_path = scratch_path("run.txt");
  options.log = count;
  built = dropped = 0;
  begin(options);
  memset(kernels, 0, sizeof kernels);
  OK(yoke_stream_create(runtime, &stream));
}

const char *end_fusing(void) {
  static char *text;
  yoke_stream_release(stream);
  end();
  free(text);
  return text = read_text(scratch_path("run.txt"));
}

yoke_buffer *new_floats(const char *name, size_t count) {
  yoke_buffer *buffer = new_words(name, count);
  float *numbers = calloc(count, sizeof *numbers);
  for (size_t i = 0; i < count; i++)
    numbers[i] = (float)initial(i + (size_t)*name) / 7e6F;
  store(buffer, numbers);
  free(numbers);
  return buffer;
}

const yoke_launch *describe(step *out, which kernel, size_t items, yoke_arg target, yoke_arg source,
                            size_t n) {
  static const char *const names[] = {"product", "shaped", "shifted",     "mirrored",
                                      "strided", "quads",  "elementwise", "sum",
                                      "shaped",  "bits",   "totals",      "tabled"};
  if (!kernels[kernel])
    kernels[kernel] =
        kernel < SUM
            ? compile(first_source, names[kernel], "-DGROUP=16 -DSCALE=0.3f -cl-std=CL1.2")
            : compile(second_source, names[kernel], "-DGROUP=16 -DSCALE=0.6f -cl-std=CL3.0");
  *out = (step){
      {target, source, yoke_value(&out->n, sizeof out->n), yoke_value(&out->k, sizeof out->k)},
      {.kernel = kernels[kernel], LINE(items), .args = out->args, .arg_count = 4},
      (int)n,
      kernel == SUM ? -1.1F : 1.1F};
  return &out->launch;
}

void launch(which kernel, yoke_buffer *target, yoke_buffer *source) {
  OK(yoke_stream_launch(stream,
                        describe(&(step){0}, kernel, FLOATS, ANY(target), ANY(source), FLOATS)));
}
