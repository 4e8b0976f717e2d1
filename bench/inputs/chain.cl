// Eight element-wise kernels that update one array, and the same fused by hand. chain.c has the
// same arithmetic.
#define STEPS(STEP)                                                                                \
  STEP(0, x * 1.5f)                                                                                \
  STEP(1, x - 0.75f)                                                                               \
  STEP(2, fabs(x))                                                                                 \
  STEP(3, 0.125f + x * x)                                                                          \
  STEP(4, x < 0.5f ? x : 1 - x)                                                                    \
  STEP(5, (3 - 2 * x) * x)                                                                         \
  STEP(6, x > 0.9375f ? 0.9375f : x)                                                               \
  STEP(7, 1 - x)

#define KERNEL(n, expression)                                                                      \
  kernel void step_##n(global float *values) {                                                     \
    const float x = values[get_global_id(0)];                                                      \
    values[get_global_id(0)] = expression;                                                         \
  }
STEPS(KERNEL)

#define STATEMENT(n, expression) x = expression;
kernel void all_steps(global float *values) {
  float x = values[get_global_id(0)];
  STEPS(STATEMENT)
  values[get_global_id(0)] = x;
}
