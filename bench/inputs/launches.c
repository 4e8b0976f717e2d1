#include "bench/inputs/launches.h"

// What the first `rounds` of a run add to a chain.
static size_t sum_of_chain(const bench_launches *problem, size_t rounds, size_t chain) {
  const size_t launches =
      (rounds / problem->chains + (chain < rounds % problem->chains)) * problem->round_launches;
  const size_t kernels = bench_launches_kernel_count(problem), rest = launches % kernels;
  return launches / kernels * (kernels * (kernels + 1) / 2) + rest * (rest + 1) / 2;
}

yoke_status bench_launches_check(const bench_launches *problem, const char *who, size_t runs,
                                 size_t rounds, size_t chain, uint32_t count) {
  const uint32_t expected = (uint32_t)(runs * sum_of_chain(problem, problem->rounds, chain) +
                                       sum_of_chain(problem, rounds, chain));
  return count == expected
             ? YOKE_OK
             : bench_wrong("%s read %u in chain %zu, not %u", who, count, chain, expected);
}
