// A histogram on every device. Each counts its work-groups' samples, and yoke adds up the bins.
#include <stdio.h>
#include <stdlib.h>
#include <yoke.h>

extern const char histogram_source[]; // histogram.cl

enum {
  SAMPLES = 100003,
  SAMPLES_PER_GROUP = 4096,
  GROUP = 64,
  BINS = 256
};

static unsigned char samples[SAMPLES];
static uint32_t bins[BINS], expected[BINS];

int main(void) {
  for (int i = 0; i < SAMPLES; i++) {
    samples[i] = (unsigned char)(rand() % 128 + rand() % 129);
    expected[samples[i]]++;
  }
  yoke_runtime *runtime;
  yoke_kernel *histogram;
  yoke_buffer *source, *counts;
  yoke_stream *stream;
  yoke_runtime_create(NULL, &runtime);
  yoke_kernel_create(runtime, histogram_source, "histogram", NULL, &histogram);
  yoke_buffer_wrap(runtime, samples, sizeof samples, NULL, &source);
  yoke_buffer_wrap(runtime, bins, sizeof bins, NULL, &counts);
  yoke_stream_create(runtime, &stream);

  yoke_slices group = {.bytes = SAMPLES_PER_GROUP, .indices = YOKE_EACH_GROUP};
  yoke_reduction sum = {.combine = YOKE_COMBINE_SUM, .type = YOKE_TYPE_UINT32};
  uint32_t count = SAMPLES, per_group = SAMPLES_PER_GROUP;
  size_t groups = (count + per_group - 1) / per_group;
  yoke_arg args[] = {yoke_sliced(source, YOKE_READ, &group), yoke_reduced(counts, &sum),
                     yoke_value(&count, sizeof count), yoke_value(&per_group, sizeof per_group)};
  yoke_launch launch = {.kernel = histogram,
                        .range = {.global = {groups * GROUP}, .local = {GROUP}},
                        .args = args,
                        .arg_count = 4,
                        .split = YOKE_SPLIT_X};
  yoke_stream_launch(stream, &launch);
  if (yoke_stream_finish(stream) != YOKE_OK) // Any earlier failure ends up here.
    return fprintf(stderr, "%s\n", yoke_last_error()), 1;

  yoke_stream_release(stream);
  yoke_kernel_release(histogram);
  yoke_buffer_release(source);
  yoke_buffer_release(counts); // Writes the result back.
  yoke_runtime_release(runtime);
  int wrong = 0;
  for (int bin = 0; bin < BINS; bin++)
    wrong += bins[bin] != expected[bin];
  printf("%d bins, %d wrong\n", BINS, wrong);
  return wrong != 0;
}
