#include "bench/inputs/inputs.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

double bench_random(uint64_t seed, uint64_t index) {
  return (double)(XXH3_64bits_withSeed(&index, sizeof index, seed) >> 40) * 0x1p-23 - 1;
}

void *bench_random_array(uint64_t seed, size_t count, size_t element_size) {
  void *array = calloc(count, element_size);
  for (size_t i = 0; array && i < count; i++)
    bench_store(array, element_size, i, bench_random(seed, i));
  return array;
}
