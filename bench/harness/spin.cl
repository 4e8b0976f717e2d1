// Kernels that take as long as they are told to.

// Keeps the multiply-add units busy with eight independent chains, as a dense kernel would.
static uint spin_for(uint iterations, uint seed) {
  const float8 start = (float8)(0, 1, 2, 3, 4, 5, 6, 7) + (float)(seed & 0xff);
  float8 a = start, b = start + 8, c = start + 16, d = start + 24;
  float8 e = start + 32, f = start + 40, g = start + 48, h = start + 56;
  for (uint i = 0; i < iterations; i++) {
    a = a * 0.5f + 1, b = b * 0.5f + 1, c = c * 0.5f + 1, d = d * 0.5f + 1;
    e = e * 0.5f + 1, f = f * 0.5f + 1, g = g * 0.5f + 1, h = h * 0.5f + 1;
  }
  const float8 sum = a + b + c + d + e + f + g + h;
  const float4 folded = sum.lo + sum.hi;
  return as_uint(folded.x + folded.y + folded.z + folded.w);
}

// Each work-item owns two words: a count of its launches, and one that keeps the loop alive.
kernel void spin(global uint *words, uint iterations) {
  global uint *own = words + 2 * get_global_id(0);
  const uint launches = own[0];
  own[1] = spin_for(iterations, launches);
  own[0] = launches + 1;
}

// A task of a graph: task_N mixes the first words of N inputs into its own. It reads them before it
// spins and writes after, so a broken order shows. tasks.c has the same arithmetic.
static uint mix_in(uint state, uint input) {
  return state * 1664525u + input;
}

static void run_task(global uint *own, uint iterations, uint name, uint inputs) {
  const uint state = mix_in(mix_in(own[0], name), inputs);
  own[1] = spin_for(iterations, state);
  own[0] = state;
}

kernel void task_0(global uint *own, uint iterations, uint name) {
  run_task(own, iterations, name, 0);
}

kernel void task_1(global uint *own, uint iterations, uint name, global const uint *a) {
  run_task(own, iterations, name, *a);
}

kernel void task_2(global uint *own, uint iterations, uint name, global const uint *a,
                   global const uint *b) {
  run_task(own, iterations, name, mix_in(*a, *b));
}

kernel void task_3(global uint *own, uint iterations, uint name, global const uint *a,
                   global const uint *b, global const uint *c) {
  run_task(own, iterations, name, mix_in(mix_in(*a, *b), *c));
}

kernel void task_4(global uint *own, uint iterations, uint name, global const uint *a,
                   global const uint *b, global const uint *c, global const uint *d) {
  run_task(own, iterations, name, mix_in(mix_in(mix_in(*a, *b), *c), *d));
}

// The least that a kernel can do and still be checked, as eight kernels that follow each other.
#define TICK(n)                                                                                    \
  kernel void tick_##n(global uint *count) {                                                       \
    *count += n + 1;                                                                               \
  }
TICK(0) TICK(1) TICK(2) TICK(3) TICK(4) TICK(5) TICK(6) TICK(7)
