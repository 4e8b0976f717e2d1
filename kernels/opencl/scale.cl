
// C = beta C in a part of the m × n C, which is not read when beta is 0. A work-item has one entry.
kernel void scale(int m, int n, real beta, global element *c, int4 layout, int part) {
  const int row = get_global_id(0), column = get_global_id(1);
  if (row >= m || column >= n || !in_part(part, row, column))
    return;
  global element *target = entry(view_of(c, layout), row, column);
  store(target, beta == 0 ? 0 : beta * load(target));
}

// C = alpha S + beta C in the same way, where S is the sum of the m × n slices that gemm has left.
kernel void add_slices(int m, int n, int slices, real alpha, global const real *sums, real beta,
                       global element *c, int4 layout, int part) {
  const int row = get_global_id(0), column = get_global_id(1);
  if (row >= m || column >= n || !in_part(part, row, column))
    return;
  global element *target = entry(view_of(c, layout), row, column);
  real sum = 0;
  for (int slice = 0; slice < slices; slice++)
    sum += sums[row + (column + (long)slice * n) * m];
  store(target, alpha * sum + (beta == 0 ? 0 : beta * load(target)));
}
