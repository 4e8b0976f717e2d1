#include "scheduler/cost/trial.h"

#include "base/tuning.h"

#include <math.h>
#include <stdlib.h>

// Whether enough has been run to pay for two windows of the other way, and for an iteration before
// them.
static bool may_retry(const yk_trial *trial, uint64_t window_iterations) {
  double own = trial->seconds[trial->is_together], other = trial->seconds[!trial->is_together];
  double loss = fmin(fmax(other / own - 1, YK_SEVERAL_DEVICES_MARGIN), YK_MOST_TRIAL_LOSS);
  return !other ||
         (double)trial->iterations * YK_TRIAL_SHARE >= (double)(2 * window_iterations + 1) * loss;
}

// The first iteration moves the data, and the lesser of two windows counts, since noise only adds.
bool yk_trial_add(yk_trial *trial, double seconds, double predicted_together) {
  if (!trial->iterations++)
    return false;
  trial->window_seconds += seconds;
  if (++trial->window_iterations < YK_TRIAL_ITERATIONS || trial->window_seconds < YK_TRIAL_SECONDS)
    return false;
  uint64_t count = trial->window_iterations;
  double mean = trial->window_seconds / (double)count, own = fmin(mean, trial->previous_mean);
  trial->previous_mean = mean;
  trial->window_seconds = (double)(trial->window_iterations = 0);
  if (!own)
    return false;
  trial->seconds[trial->is_together] = own;
  double other = !may_retry(trial, count) ? trial->seconds[!trial->is_together]
                 : trial->is_together     ? 0
                                          : predicted_together;
  if (other >= own * (trial->is_together ? 1 - YK_SEVERAL_DEVICES_MARGIN : 1))
    return false;
  *trial = (yk_trial){!trial->is_together, .seconds = {trial->seconds[0], trial->seconds[1]}};
  return true;
}

void yk_trial_replan(yk_trial *trial, double planned) {
  if (!trial->planned)
    trial->planned = planned;
  else if (fmax(planned, trial->planned) > (1 + 2 * YK_LEAST_DRIFT) * fmin(planned, trial->planned))
    *trial = (yk_trial){trial->is_together, .planned = planned};
}

void yk_joint_trial_admit(yk_joint_trial *joint, double weight) {
  joint->weight += weight;
  if (weight && joint->trial.is_together)
    joint->trial = (yk_trial){.is_together = true};
}

void yk_joint_trial_replan(yk_joint_trial *joint, double *earlier, double planned) {
  joint->trial.planned = *earlier;
  yk_trial_replan(&joint->trial, planned);
  *earlier = joint->trial.planned;
}

bool yk_joint_trial_add(yk_joint_trial *joint, yk_timed_run run) {
  const yk_timed_run *before = &joint->iteration;
  yk_timed_run all = {before->weight + run.weight, before->seconds + run.seconds,
                      before->predicted_together + run.predicted_together,
                      before->is_spread || run.is_spread};
  bool is_complete = all.weight > 0.99 * joint->weight; // Sums are rounded.
  joint->iteration = is_complete ? (yk_timed_run){0} : all;
  if (!is_complete || !(all.is_spread || joint->trial.is_together))
    return false;
  joint->unit = joint->unit ? joint->unit : all.weight;
  double scale = joint->unit / all.weight;
  return yk_trial_add(&joint->trial, scale * all.seconds, scale * all.predicted_together);
}

void yk_joint_trial_release(yk_joint_trial *joint) {
  if (joint && yk_release(&joint->refcount))
    free(joint);
}
