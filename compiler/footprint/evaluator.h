// Evaluates a footprint's expressions for a launch, over a box of its work-items.
#pragma once

#include "compiler/footprint/cases.h"
#include "compiler/footprint/footprint.h"

// An argument of the launch.
typedef struct yk_actual {
  const char *value; // NULL if it is no value, or if the result is to hold for any.
  size_t size;
  size_t start, end; // The bytes that a pointer may touch, from its address. Equal for a null one.
  size_t image[4];   // As YK_IMAGE has them.
} yk_actual;

// Gives the least and the greatest of the signed integers of `size` bytes, at multiples of that,
// among these bytes of an argument. False unless they are known, and stay the same.
typedef bool yk_measure(void *context, size_t parameter, size_t start, size_t end, size_t size,
                        yk_interval *out_range);

typedef struct yk_evaluation {
  const yk_footprint *footprint;
  const yk_actual *actuals; // One for each parameter.
  size_t dimensions, global[3], offset[3];
  size_t local[3]; // 0 where it is not known.
  // The work-items, counted from the launch's first. A box starts and ends with whole work-groups.
  size_t first[3], end[3];
  yk_measure *measure; // May be NULL.
  void *context;
  bool by_groups; // Work-groups have ids even if the footprint does not ask for them.
} yk_evaluation;

typedef struct yk_known {
  yk_form form;
  uint32_t stamp;
} yk_known;

typedef struct yk_evaluator {
  const yk_evaluation *launch;
  size_t steps_left; // Once this is 0, nothing that it gives holds.
  bool ignores_data; // Comparisons of data are not worth following.
  uint32_t stamp, last_stamp;
  yk_known *known, *trial; // By expression. The second is for the trial of a loop's count.
  yk_expression_id tried;
  yk_form ids[3], local_ids[3], group_ids[3];
  yk_cases cases;
} yk_evaluator;

// NULL when out of memory. The caller frees it.
yk_evaluator *yk_evaluator_create(const yk_evaluation *launch);

// For a case that has just begun.
void yk_evaluator_begin_case(yk_evaluator *self);

yk_form yk_evaluate(yk_evaluator *self, yk_expression_id id, bool is_signed);

// `wanted` is as for yk_test_sign.
yk_verdict yk_decide(yk_evaluator *self, yk_expression_id id, yk_verdict wanted);
