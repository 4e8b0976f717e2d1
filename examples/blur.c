// An image filter on every device. The launch is split by rows, and each piece reads a halo.
#include <stdio.h>
#include <stdlib.h>
#include <yoke.h>

extern const char blur_source[]; // blur.cl

enum {
  WIDTH = 150,
  HEIGHT = 101,
  RADIUS = 2,
  GROUP = 8
};

static unsigned char image[HEIGHT][WIDTH], blurred[HEIGHT][WIDTH];

static int expected_pixel(int x, int y) {
  int sum = 0, count = 0;
  for (int row = y - RADIUS; row <= y + RADIUS; row++)
    for (int column = x - RADIUS; column <= x + RADIUS; column++)
      if (row >= 0 && row < HEIGHT && column >= 0 && column < WIDTH) {
        sum += image[row][column];
        count++;
      }
  return count ? sum / count : 0;
}

static size_t whole_groups(size_t size) {
  return (size + GROUP - 1) / GROUP * GROUP;
}

int main(void) {
  for (int i = 0; i < WIDTH * HEIGHT; i++)
    image[i / WIDTH][i % WIDTH] = (unsigned char)rand();
  yoke_runtime *runtime;
  yoke_kernel *blur;
  yoke_buffer *source, *target;
  yoke_stream *stream;
  yoke_runtime_create(NULL, &runtime);
  yoke_kernel_create(runtime, blur_source, "blur", NULL, &blur);
  yoke_buffer_wrap(runtime, image, sizeof image, NULL, &source);
  yoke_buffer_wrap(runtime, blurred, sizeof blurred, NULL, &target);
  yoke_stream_create(runtime, &stream);

  // The work-items of row y write that row, and read RADIUS more on each side. Slices are clipped
  // to the image, so the launch may be rounded up.
  yoke_slices row = {.bytes = WIDTH}, row_and_halo = {.bytes = WIDTH, .halo = RADIUS};
  int width = WIDTH, height = HEIGHT, radius = RADIUS;
  yoke_arg args[] = {yoke_sliced(source, YOKE_READ, &row_and_halo),
                     yoke_sliced(target, YOKE_DISCARD, &row), yoke_value(&width, sizeof width),
                     yoke_value(&height, sizeof height), yoke_value(&radius, sizeof radius)};
  yoke_launch launch = {
      .kernel = blur,
      .range = {.global = {whole_groups(WIDTH), whole_groups(HEIGHT)}, .local = {GROUP, GROUP}},
      .args = args,
      .arg_count = 5,
      .split = YOKE_SPLIT_Y};
  yoke_stream_launch(stream, &launch);
  if (yoke_stream_finish(stream) != YOKE_OK) // Any earlier failure ends up here.
    return fprintf(stderr, "%s\n", yoke_last_error()), 1;

  yoke_stream_release(stream);
  yoke_kernel_release(blur);
  yoke_buffer_release(source);
  yoke_buffer_release(target); // Writes the result back.
  yoke_runtime_release(runtime);
  int wrong = 0;
  for (int i = 0; i < WIDTH * HEIGHT; i++)
    wrong += blurred[i / WIDTH][i % WIDTH] != expected_pixel(i % WIDTH, i / WIDTH);
  printf("%d pixels, %d wrong\n", WIDTH * HEIGHT, wrong);
  return wrong != 0;
}
