
// C = beta C in a part of the m × n C, which is not read when beta is 0. A work-item has one entry.
kernel void scale(int m, int n, real beta, global real *c, int leading, int part) {
  const int row = get_global_id(0), column = get_global_id(1);
  if (row >= m || column >= n || !in_part(part, row, column))
    return;
  global real *target = entry(view_of(c, leading, false), row, column);
  *target = beta == 0 ? 0 : beta * *target;
}
