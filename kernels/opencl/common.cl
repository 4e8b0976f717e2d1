// What every program starts with. The host defines BITS as 32 or 64.
//
// A kernel takes a matrix as a pointer, a leading dimension and whether it is transposed. The
// pointer is aligned to an element and no more.

#define JOIN_TOKENS(first, second) first##second
#define JOIN(first, second) JOIN_TOKENS(first, second)

#if BITS == 64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#else
#define REAL float
#endif
typedef REAL real;

// Helpers take arrays that must stay in registers and sizes that must be constants.
#define INLINE static inline __attribute__((always_inline))

// The entries of C that a kernel writes. These match yk_part.
#define PART_ALL 0
#define PART_LOWER 1
#define PART_UPPER 2

INLINE bool in_part(int part, int row, int column) {
  return part == PART_ALL || (part == PART_LOWER ? row >= column : row <= column);
}

INLINE bool block_meets_part(int part, int row, int column, int rows, int columns) {
  return in_part(part, row + rows - 1, column) || in_part(part, row, column + columns - 1);
}

INLINE bool block_within_part(int part, int row, int column, int rows, int columns) {
  return in_part(part, row + rows - 1, column) && in_part(part, row, column + columns - 1);
}

// Entry (i, j) is first[i * down + j * across].
typedef struct {
  global real *first;
  long down;
  long across;
} view;

INLINE view view_of(global const real *first, int leading, int transposed) {
  view matrix = {(global real *)first, transposed ? leading : 1, transposed ? 1 : leading};
  return matrix;
}

INLINE global real *entry(view matrix, int row, int column) {
  return matrix.first + row * matrix.down + column * matrix.across;
}

INLINE view view_from(view matrix, int row, int column) {
  matrix.first = entry(matrix, row, column);
  return matrix;
}

// Numbers a triangle's rows and columns, and the columns of its right-hand side, from the other
// end. That turns a solve with an upper triangle into one with a lower.
INLINE void reverse_system(view *triangle, view *sides, int n) {
  *triangle = view_from(*triangle, n - 1, n - 1);
  triangle->down = -triangle->down;
  triangle->across = -triangle->across;
  *sides = view_from(*sides, 0, n - 1);
  sides->across = -sides->across;
}

INLINE bool is_good_pivot(real pivot) {
  return pivot > 0 && pivot < INFINITY;
}

INLINE int divide_up(int value, int divisor) {
  return (value + divisor - 1) / divisor;
}
