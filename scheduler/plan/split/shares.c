#include "scheduler/plan/split/shares.h"

#include "base/tuning.h"

#include <math.h>
#include <string.h>
#include <yoke.h>

static double seconds_for(const yk_device_cost *cost, double share) {
  return share * (cost->seconds + (share > cost->fitting * (1 + 1e-4) ? cost->stream_seconds : 0));
}

static double share_within(const yk_device_cost *cost, double seconds) {
  return fmax(fmin(seconds / cost->seconds, cost->fitting),
              seconds / (cost->seconds + cost->stream_seconds));
}

static double length_of(const yk_share_problem *problem, const double *shares) {
  double longest = 0;
  size_t used = 0;
  for (size_t i = 0; i < problem->device_count; i++)
    if (shares[i] > 0) {
      longest = fmax(longest, seconds_for(&problem->costs[i], shares[i]));
      used++;
    }
  return longest + (used > 1 ? problem->spread_seconds : 0);
}

size_t yk_shares_best(const yk_share_problem *problem) {
  size_t best = 0;
  for (size_t i = 1; i < problem->device_count; i++)
    if (seconds_for(&problem->costs[i], 1) < seconds_for(&problem->costs[best], 1))
      best = i;
  return best;
}

// Among the devices that would take at most `slowest` alone.
static void divide(const yk_share_problem *problem, double slowest, double *shares) {
  double low = 0, high = seconds_for(&problem->costs[yk_shares_best(problem)], 1), total = 0;
  for (int step = 0; step <= 32; step++) {
    double seconds = step < 32 ? (low + high) / 2 : high;
    total = 0;
    for (size_t i = 0; i < problem->device_count; i++)
      total += shares[i] = seconds_for(&problem->costs[i], 1) <= slowest
                               ? share_within(&problem->costs[i], seconds)
                               : 0;
    *(total < 1 ? &low : &high) = seconds;
  }
  for (size_t i = 0; i < problem->device_count; i++)
    shares[i] /= total;
}

static void level_twins(const yk_share_problem *problem, yk_device_cost *levelled) {
  for (size_t i = 0; i < problem->device_count; i++) {
    const yk_device_cost *own = &problem->costs[i];
    levelled[i] = *own;
    for (const yk_device_cost *other = problem->costs;
         isfinite(own->seconds) && other < problem->costs + problem->device_count; other++)
      if (other->twin == own->twin && other->seconds < levelled[i].seconds &&
          (!problem->is_settled || own->seconds <= YK_TWIN_RATIO * other->seconds)) {
        levelled[i].seconds = other->seconds;
        levelled[i].stream_seconds = other->stream_seconds;
      }
  }
}

static void take_if_within(const yk_share_problem *problem, const double *offered, double limit,
                           double *shares) {
  if (length_of(problem, offered) <= limit)
    memcpy(shares, offered, problem->device_count * sizeof *shares);
}

// Streaming holds a link that others need too, and its cost is the least well known.
static void prefer_staying(const yk_share_problem *problem, yk_device_cost *costs) {
  yk_device_cost staying[YOKE_MAX_DEVICES] = {0};
  yk_share_problem other = *problem;
  other.costs = staying;
  for (size_t i = 0; i < problem->device_count; i++) {
    staying[i] = costs[i];
    staying[i].stream_seconds = costs[i].stream_seconds > 0
                                    ? YK_DETERRENT * (costs[i].seconds + costs[i].stream_seconds)
                                    : 0;
  }
  double shares[YOKE_MAX_DEVICES], staying_shares[YOKE_MAX_DEVICES];
  divide(problem, INFINITY, shares);
  divide(&other, INFINITY, staying_shares);
  if (length_of(&other, staying_shares) <= YK_STAYING_RATIO * length_of(problem, shares))
    memcpy(costs, staying, problem->device_count * sizeof *costs);
}

void yk_shares_balance(const yk_share_problem *problem, double *out_shares) {
  yk_device_cost costs[YOKE_MAX_DEVICES] = {0};
  yk_share_problem level = *problem;
  level.costs = costs;
  level_twins(problem, costs);
  prefer_staying(&level, costs);
  size_t best = yk_shares_best(&level);
  double fewer[YOKE_MAX_DEVICES] = {0}, alone[YOKE_MAX_DEVICES] = {0}, last[YOKE_MAX_DEVICES] = {0};
  alone[best] = 1;
  divide(&level, INFINITY, out_shares);
  // The least error in the time of a device that adds less than the margin would hold up the rest.
  double margin = YK_SEVERAL_DEVICES_MARGIN;
  divide(&level, length_of(&level, alone) / margin, fewer);
  take_if_within(&level, fewer, (1 + margin) * length_of(&level, out_shares), out_shares);
  take_if_within(&level, alone, (1 + margin) * length_of(&level, out_shares), out_shares);
  double total = 0, moving = 0;
  for (size_t i = 0; i < problem->device_count; i++) {
    total += last[i] = costs[i].last_share;
    moving += fabs(out_shares[i] - last[i]) * costs[i].move_seconds;
  }
  if (total > 0)
    take_if_within(&level, last,
                   YK_LEAST_GAIN * length_of(&level, out_shares) + moving / problem->runs,
                   out_shares);
}
