// yoke-bench-plain NAME [SIZE [PLATFORM]]: runs one of the programs of plain.h, and prints its
// seconds. It takes the first device of the first platform, or of the one with that name.
#include "bench/driver/plain.h"

static double run(const char *name, size_t size, double start) {
  static const struct {
    const char *name;
    double (*time)(size_t size);
  } programs[] = {
      {"nbody", time_nbody}, {"stencil", time_stencil}, {"cg", time_cg}, {"triad", time_triad}};
  for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
    if (strcmp(name, programs[i].name) == 0)
      return programs[i].time(size);
  if (strcmp(name, "start") == 0)
    return now() - start;
  if (strcmp(name, "launch") == 0 || strcmp(name, "event") == 0 || strcmp(name, "round-trip") == 0)
    return time_launches(*name == 'e', *name == 'r');
  if (strcmp(name, "read") == 0 || strcmp(name, "write") == 0)
    return time_transfer(size ? size : (size_t)256 << 20, *name == 'w');
  if (strcmp(name, "cold-build") == 0 || strcmp(name, "warm-build") == 0)
    return time_build(*name == 'c' ? 1 + (unsigned)fmod(now() * 1e6, 1e6) : 0);
  CHECK(strcmp(name, "one-queue") == 0 || strcmp(name, "two-queues") == 0);
  return time_queues(*name == 'o' ? 1 : 2);
}

int main(int count, char **arguments) {
  if (count < 2)
    error(2, 0, "this is run by `yoke-bench unchanged` and by bench/driver/compare.py");
  double start = now();
  open_device(count > 3 ? arguments[3] : NULL);
  printf("%.9g\n", run(arguments[1], count > 2 ? strtoull(arguments[2], NULL, 10) : 0, start));
}
