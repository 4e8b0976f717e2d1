// Conjugate gradients for A x = b, preconditioned with A's diagonal D. An iteration is multiply,
// find_alpha, advance, find_beta and turn. Sums have a fixed order, so every run gives the same x.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Every launch has work-groups of this size. find_alpha and find_beta have one, and the others a
// work-item for each of the n rows.
#define GROUP 64

// `scalars` holds these. RHO is r' D^-1 r, the square of the residual's norm.
enum {
  RHO,
  ALPHA,
  BETA
};

// The sum of the group's terms, for its first work-item.
static double group_sum(double term, local double *terms) {
  terms[get_local_id(0)] = term;
  barrier(CLK_LOCAL_MEM_FENCE);
  double sum = 0;
  if (get_local_id(0) == 0)
    for (int i = 0; i < GROUP; i++)
      sum += terms[i];
  return sum;
}

// A dot product takes two launches. The first leaves a sum for each work-group,
static void store_sum(double term, local double *terms, global double *sums) {
  const double sum = group_sum(term, terms);
  if (get_local_id(0) == 0)
    sums[get_group_id(0)] = sum;
}

// and the second adds those up.
static double add_sums(uint n, global const double *sums, local double *terms) {
  double term = 0;
  for (uint group = get_local_id(0); group * GROUP < n; group += GROUP)
    term += sums[group];
  return group_sum(term, terms);
}

// Begins at x = 0, with the sums of rho for find_beta.
kernel void start(uint n, global const double *diagonal, global const double *b, global double *x,
                  global double *r, global double *p, global double *sums) {
  local double terms[GROUP];
  const uint i = get_global_id(0);
  double term = 0;
  if (i < n) {
    x[i] = 0;
    r[i] = b[i];
    p[i] = b[i] / diagonal[i];
    term = r[i] * p[i];
  }
  store_sum(term, terms, sums);
}

// q = A p, with the sums of p' q. Row i has the entries from starts[i] up to starts[i + 1].
kernel void multiply(uint n, global const uint *starts, global const uint *columns,
                     global const double *values, global const double *p, global double *q,
                     global double *sums) {
  local double terms[GROUP];
  const uint i = get_global_id(0);
  double term = 0;
  if (i < n) {
    double sum = 0;
    for (uint k = starts[i]; k < starts[i + 1]; k++)
      sum += values[k] * p[columns[k]];
    q[i] = sum;
    term = p[i] * sum;
  }
  store_sum(term, terms, sums);
}

// A matrix that proves not to be positive definite makes alpha, and then rho, not a number.
kernel void find_alpha(uint n, global const double *sums, global double *scalars) {
  local double terms[GROUP];
  const double curvature = add_sums(n, sums, terms);
  if (get_local_id(0) == 0)
    scalars[ALPHA] = curvature > 0 ? scalars[RHO] / curvature : NAN;
}

// Moves x along p, with the sums of the new rho.
kernel void advance(uint n, global const double *scalars, global const double *diagonal,
                    global const double *p, global const double *q, global double *x,
                    global double *r, global double *sums) {
  local double terms[GROUP];
  const uint i = get_global_id(0);
  double term = 0;
  if (i < n) {
    x[i] += scalars[ALPHA] * p[i];
    r[i] -= scalars[ALPHA] * q[i];
    term = r[i] * (r[i] / diagonal[i]);
  }
  store_sum(term, terms, sums);
}

kernel void find_beta(uint n, global const double *sums, global double *scalars) {
  local double terms[GROUP];
  const double rho = add_sums(n, sums, terms);
  if (get_local_id(0) == 0) {
    scalars[BETA] = rho / scalars[RHO];
    scalars[RHO] = rho;
  }
}

// Chooses the next direction.
kernel void turn(uint n, global const double *scalars, global const double *diagonal,
                 global const double *r, global double *p) {
  const uint i = get_global_id(0);
  if (i < n)
    p[i] = r[i] / diagonal[i] + scalars[BETA] * p[i];
}
