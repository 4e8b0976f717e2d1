// Programs with launches that are long enough to share among devices.
#include "bench/driver/plain.h"

#define SET(kernel, index, value)                                                                  \
  CL(clSetKernelArg(kernel, index, sizeof(__typeof__(value)), &(value)))

enum {
  GROUP = 64
};

static void *allocate(size_t count, size_t size) {
  void *bytes = calloc(count, size);
  CHECK(bytes);
  return bytes;
}

static cl_mem new_buffer(size_t size, void *bytes) {
  cl_mem buffer = clCreateBuffer(context, bytes ? CL_MEM_COPY_HOST_PTR : 0, size, bytes, NULL);
  CHECK(buffer);
  return buffer;
}

static void fetch(cl_mem buffer, size_t offset, size_t size, void *out_bytes) {
  CL(clEnqueueReadBuffer(*queues, buffer, CL_TRUE, offset, size, out_bytes, 0, NULL, NULL));
}

static size_t whole_groups(size_t items) {
  return (items + GROUP - 1) / GROUP * GROUP;
}

static void launch(cl_kernel kernel, size_t items) {
  CL(clEnqueueNDRangeKernel(*queues, kernel, 1, NULL, &(size_t){whole_groups(items)},
                            &(size_t){GROUP}, 0, NULL, NULL));
}

// `restart` comes first, unless it is NULL.
static double time_batch(size_t count, void (*step)(void), void (*restart)(void)) {
  if (restart)
    restart();
  CL(clFinish(*queues));
  double start = now();
  for (size_t i = 0; i < count; i++)
    step();
  CL(clFinish(*queues));
  return now() - start;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The time of a step in the median batch. The warm-up lasts for two seconds and WARM_STEPS, and
// makes a batch last a tenth of a second.
static double time_steps(void (*step)(void), void (*restart)(void)) {
  enum {
    WARM_STEPS = 24,
    BATCHES = 5
  };
  double begun = now(), seconds[BATCHES];
  size_t count = 1;
  for (size_t done = 0; done < WARM_STEPS || now() - begun < 2;) {
    done += count;
    count *= time_batch(count, step, restart) < 0.1 ? 2 : 1;
  }
  for (size_t i = 0; i < BATCHES; i++)
    seconds[i] = time_batch(count, step, restart);
  qsort(seconds, BATCHES, sizeof *seconds, ascending);
  return seconds[BATCHES / 2] / (double)count;
}

// ---- Steps that go from one buffer to another and back

static cl_kernel stepper;
static cl_mem states[2];
static size_t length;

static void swap_states(void) {
  cl_mem first = states[0];
  SET(stepper, 0, states[0]);
  SET(stepper, 1, states[1]);
  states[0] = states[1];
  states[1] = first;
}

static void step_bodies(void) {
  swap_states();
  launch(stepper, length);
}

double time_nbody(size_t size) {
  length = size ? size : 4096;
  size_t bytes = length * sizeof(cl_float4);
  cl_float4 *places = allocate(3 * length, sizeof *places), *before = places + length,
            *after = before + length;
  for (size_t i = 0; i < 4 * length; i++)
    places[i / 4].s[i % 4] = (float)drand48();
  cl_mem speeds = new_buffer(bytes, before);
  states[0] = new_buffer(bytes, places);
  states[1] = new_buffer(bytes, NULL);
  cl_int count = (cl_int)length;
  cl_float interval = 1e-5F, softening = 0.01F;
  stepper = kernel_of(build_program(nbody_source, ""), "advance");
  SET(stepper, 2, speeds);
  SET(stepper, 3, count);
  SET(stepper, 4, interval);
  SET(stepper, 5, softening);
  double seconds = time_steps(step_bodies, NULL);
  fetch(*states, 0, bytes, places);
  fetch(speeds, 0, bytes, before);
  step_bodies();
  fetch(speeds, 0, bytes, after);
  for (size_t i = 0; i < length; i += 1 + length / 64) {
    double pull = 0, scale = 0;
    for (size_t j = 0; j < length; j++) {
      double square = softening;
      for (size_t k = 0; k < 3; k++)
        square += pow(places[j].s[k] - places[i].s[k], 2);
      double own =
          interval * (places[j].s[0] - places[i].s[0]) * places[j].s[3] * pow(square, -1.5);
      pull += own;
      scale += fabs(own);
    }
    CHECK(fabs(after[i].s[0] - before[i].s[0] - pull) <=
          1e-3 * scale + 1e-6 * fabsf(after[i].s[0]));
  }
  free(places);
  return seconds;
}

static void step_grid(void) {
  swap_states();
  CL(clEnqueueNDRangeKernel(*queues, stepper, 2, NULL,
                            (size_t[]){whole_groups(length), whole_groups(length)},
                            (size_t[]){GROUP, 4}, 0, NULL, NULL));
}

double time_stencil(size_t size) {
  size_t n = length = size ? size : 4096, bytes = n * n * sizeof(float);
  float *before = allocate(2 * n * n, sizeof(float)), *after = before + n * n;
  for (size_t i = 0; i < n * n; i++)
    before[i] = 1 + (float)drand48();
  for (size_t i = 0; i < 2; i++)
    states[i] = new_buffer(bytes, before);
  cl_int side = (cl_int)n;
  stepper = kernel_of(build_program(plain_source, "-DSALT=0"), "diffuse");
  SET(stepper, 2, side);
  double seconds = time_steps(step_grid, NULL);
  fetch(*states, 0, bytes, before);
  step_grid();
  fetch(*states, 0, bytes, after);
  for (size_t i = n; i + n < n * n; i++)
    CHECK(i % n == 0 || i % n == n - 1 ||
          fabsf(after[i] - 0.2F * (before[i] + before[i - 1] + before[i + 1] + before[i - n] +
                                   before[i + n])) < 1e-6F);
  free(before);
  return seconds;
}

// ---- Conjugate gradients, with the kernels of examples/cg.cl on the Laplacian of a grid

enum {
  STARTS,
  COLUMNS,
  VALUES,
  DIAGONAL,
  B,
  X,
  R,
  P,
  Q,
  SUMS,
  SCALARS,
  ARRAY_COUNT,
  END = -1
};
enum {
  START,
  MULTIPLY,
  FIND_ALPHA,
  ADVANCE,
  FIND_BETA,
  TURN,
  KERNEL_COUNT
};

static cl_mem arrays[ARRAY_COUNT];
static cl_kernel kernels[KERNEL_COUNT];
static double square; // Of the residual's norm.

static void make_kernels(void) {
  static const struct {
    const char *name;
    int arrays[8];
  } all[] = {{"start", {DIAGONAL, B, X, R, P, SUMS, END}},
             {"multiply", {STARTS, COLUMNS, VALUES, P, Q, SUMS, END}},
             {"find_alpha", {SUMS, SCALARS, END}},
             {"advance", {SCALARS, DIAGONAL, P, Q, X, R, SUMS, END}},
             {"find_beta", {SUMS, SCALARS, END}},
             {"turn", {SCALARS, DIAGONAL, R, P, END}}};
  cl_program program = build_program(cg_source, "");
  cl_uint rows = (cl_uint)length;
  for (size_t i = 0; i < KERNEL_COUNT; i++) {
    kernels[i] = kernel_of(program, all[i].name);
    SET(kernels[i], 0, rows);
    for (cl_uint j = 0; all[i].arrays[j] != END; j++)
      SET(kernels[i], j + 1, arrays[all[i].arrays[j]]);
  }
}

static void start_solving(void) {
  launch(kernels[START], length);
  launch(kernels[FIND_BETA], 1);
}

static void iterate(void) {
  for (size_t i = MULTIPLY; i <= TURN; i++)
    launch(kernels[i], i == FIND_ALPHA || i == FIND_BETA ? 1 : length);
  fetch(arrays[SCALARS], 0, sizeof square, &square);
}

double time_cg(size_t size) {
  size_t side = size ? size : 1024, n = length = side * side, count = 0;
  cl_uint *starts = allocate(6 * n + 1, sizeof *starts), *columns = starts + n + 1;
  double *values = allocate(8 * n, sizeof *values), *diagonal = values + 5 * n, *b = diagonal + n,
         *x = b + n;
  for (size_t i = 0; i < n; starts[++i] = (cl_uint)count) {
    size_t near[] = {i - side, i % side ? i - 1 : n, i, (i + 1) % side ? i + 1 : n, i + side};
    for (size_t j = 0; j < 5; j++)
      if (near[j] < n) {
        columns[count] = (cl_uint)near[j];
        values[count++] = j == 2 ? 4 : -1;
      }
    diagonal[i] = 4;
    b[i] = drand48();
  }
  arrays[STARTS] = new_buffer((n + 1) * sizeof *starts, starts);
  arrays[COLUMNS] = new_buffer(count * sizeof *columns, columns);
  arrays[VALUES] = new_buffer(count * sizeof *values, values);
  for (size_t i = DIAGONAL; i <= Q; i++)
    arrays[i] = new_buffer(n * sizeof *b, i == DIAGONAL ? diagonal : i == B ? b : NULL);
  arrays[SUMS] = new_buffer(whole_groups(n) / GROUP * sizeof *b, NULL);
  arrays[SCALARS] = new_buffer(3 * sizeof *b, (double[]){1, 0, 0});
  make_kernels();
  double seconds = time_steps(iterate, start_solving), true_square = 0;
  start_solving();
  for (size_t i = 0; i < 4; i++)
    iterate();
  fetch(arrays[X], 0, n * sizeof *x, x);
  for (size_t i = 0; i < n; i++) {
    for (size_t j = starts[i]; j < starts[i + 1]; j++)
      b[i] -= values[j] * x[columns[j]];
    true_square += b[i] * b[i] / diagonal[i];
  }
  CHECK(fabs(true_square - square) < 1e-6 * true_square);
  free(starts);
  free(values);
  return seconds;
}

// ---- One launch over buffers of `size` bytes together, which may be more than a device holds

// There are eight, since a GPU allows one buffer only a quarter of its memory.
double time_triad(size_t size) {
  size_t count = whole_groups((size ? size : (size_t)256 << 20) / 8 / sizeof(cl_uint));
  cl_kernel kernel = kernel_of(build_program(plain_source, "-DSALT=0"), "triad");
  cl_mem buffers[8];
  for (cl_uint i = 0; i < 8; i++) {
    buffers[i] = new_buffer(count * sizeof i, NULL);
    SET(kernel, i, buffers[i]);
    CL(clEnqueueFillBuffer(*queues, buffers[i], &i, sizeof i, 0, count * sizeof i, 0, NULL, NULL));
  }
  double start = 0;
  for (size_t i = 0; i < 3; i++) {
    start = now();
    launch(kernel, count);
    CL(clFinish(*queues));
  }
  double seconds = now() - start;
  for (size_t i = 0; i <= 100; i++) {
    cl_uint number;
    fetch(buffers[3], (count - 1) * i / 100 * sizeof number, sizeof number, &number);
    CHECK(number == 3 * (1 + 3 * 2));
    fetch(buffers[7], (count - 1) * i / 100 * sizeof number, sizeof number, &number);
    CHECK(number == 4 + 3 * (5 + 3 * 6));
  }
  return seconds;
}
