#include "bench/inputs/launches.h"

static size_t rounds_of_chain(const bench_launches *problem, size_t rounds, size_t chain) {
  return rounds / problem->chains + (chain < rounds % problem->chains);
}

yoke_status bench_launches_check(const bench_launches *problem, const char *who, size_t runs,
                                 size_t rounds, size_t chain, uint32_t count) {
  const size_t own_rounds = runs * rounds_of_chain(problem, problem->rounds, chain) +
                            rounds_of_chain(problem, rounds, chain);
  const uint32_t expected = (uint32_t)(own_rounds * problem->round_launches);
  return count == expected
             ? YOKE_OK
             : bench_wrong("%s read %u launches in chain %zu, not %u", who, count, chain, expected);
}
