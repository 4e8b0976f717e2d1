#include "examples/mtx/matrix_market.h"
#include "tests/bench/support.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define HEADER(words) "%%MatrixMarket matrix " words "\n"
#define GENERAL HEADER("coordinate real general")

enum {
  MAX_ELEMENTS = 100
};

static void expect_matrix(const char *text, size_t rows, size_t columns, const double *values) {
  mtx_dense matrix;
  cr_assert_eq(mtx_read_dense(scratch_file("a.mtx", text), MAX_ELEMENTS, &matrix), YOKE_OK,
               "%s\n%s", yoke_last_error(), text);
  cr_assert(matrix.rows == rows && matrix.columns == columns, "%s", text);
  for (size_t i = 0; i < rows * columns; i++)
    cr_expect_eq(matrix.values[i], values[i], "element %zu is %g in\n%s", i, matrix.values[i],
                 text);
  free(matrix.values);
}

static void expect_refusal(const char *path, const char *message) {
  mtx_dense matrix;
  cr_expect_eq(mtx_read_dense(path, MAX_ELEMENTS, &matrix), YOKE_ERROR_INVALID, "%s", message);
  cr_expect(strstr(yoke_last_error(), message), "'%s' lacks '%s'", yoke_last_error(), message);
  cr_expect(strstr(yoke_last_error(), path));
  cr_expect_null(matrix.values);
}

Test(matrix_market, reads_general_matrices_by_columns) {
  const double values[] = {1, 0, 0, 4, -5, 0};
  expect_matrix(GENERAL "2 3 3\n1 3 -5\n1 1 1\n2 2 4\n", 2, 3, values);
  expect_matrix(HEADER("coordinate integer general") "2 3 3\n1 3 -5\n1 1 +1\n2 2 4\n", 2, 3,
                values);
  expect_matrix(HEADER("array real general") "2 3\n1\n0\n0\n4\n-5\n0\n", 2, 3, values);
  expect_matrix(HEADER("array integer general") "2 3\n1 0\n0 4\n-5 0\n", 2, 3, values);
  expect_matrix(GENERAL "1 1 0\n", 1, 1, (const double[]){0});
}

Test(matrix_market, mirrors_a_symmetric_matrix_from_either_triangle) {
  const double values[] = {1, 2, 3, 2, 4, 5, 3, 5, 6};
  expect_matrix(HEADER("array real symmetric") "3 3\n1\n2\n3\n4\n5\n6\n", 3, 3, values);
  expect_matrix(
      HEADER("coordinate double symmetric") "3 3 6\n1 1 1\n2 1 2\n1 3 3\n2 2 4\n3 2 5\n3 3 6\n", 3,
      3, values);
}

Test(matrix_market, negates_the_mirror_image_of_a_skew_symmetric_matrix) {
  const double values[] = {0, 1, 2, -1, 0, 3, -2, -3, 0};
  expect_matrix(HEADER("array real skew-symmetric") "3 3\n1\n2\n3\n", 3, 3, values);
  expect_matrix(HEADER("coordinate real skew-symmetric") "3 3 3\n2 1 1\n1 3 -2\n3 2 3\n", 3, 3,
                values);
  expect_matrix(HEADER("array real skew-symmetric") "1 1\n", 1, 1, (const double[]){0});
}

Test(matrix_market, reads_a_pattern_as_ones) {
  expect_matrix(HEADER("coordinate pattern general") "2 2 2\n1 1\n1 2\n", 2, 2,
                (const double[]){1, 0, 1, 0});
  expect_matrix(HEADER("coordinate pattern symmetric") "2 2 2\n1 1\n2 1\n", 2, 2,
                (const double[]){1, 1, 1, 0});
}

Test(matrix_market, adds_repeated_entries_up) {
  expect_matrix(HEADER("coordinate real symmetric") "2 2 5\n1 1 1\n2 1 2\n1 1 3\n2 1 4\n2 1 -1\n",
                2, 2, (const double[]){4, 5, 5, 0});
}

Test(matrix_market, reads_files_as_people_save_them) {
  static const char *const texts[] = {
      "%%matrixmarket MATRIX Coordinate REAL gEnErAl\n1 2 2\n1 1 1500\n1 2 -0.25\n",
      "%%MatrixMarket matrix coordinate real general\r\n%\r\n1 2 2\r\n1 1 1500\r\n1 2 -0.25\r\n",
      "%%MatrixMarket matrix coordinate real general\r%\r1 2 2\r1 1 1500\r1 2 -0.25\r",
      "\xEF\xBB\xBF" GENERAL "% caf\xC3\xA9\n1 2 2\n1 1 1500\n1 2 -0.25",
      "\n" GENERAL "\n% a\n \t\n1 2 2\n\n1 1 1500\n% b\n1 2 -0.25 % c\n\n\n",
      "%%MatrixMarket\tmatrix\tcoordinate real general \n\t1\t2\t2\n  1\t1  1500\t\n1 2 -.25\n",
      GENERAL "1 2 2\n1 1 1.5D+03\n1 2 -2.5d-1\n",
      GENERAL "1 2 2\n1.0e+00 1 +1.5E3\n1 2. -25e-2\n",
  };
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
    expect_matrix(texts[i], 1, 2, (const double[]){1500, -0.25});
}

Test(matrix_market, names_the_line_and_the_cause_of_a_fault) {
  static const char *const cases[][2] = {
      {"", "line 1: a Matrix Market file"},
      {"2 2 1\n1 1 1\n", "line 1: a Matrix Market file"},
      {HEADER("coordinate real"), "line 1: the symmetry is missing"},
      {HEADER("coordinate complex general"), "line 1: the field is 'complex'"},
      {HEADER("array pattern general"), "line 1: an array has values"},
      {GENERAL "% only\n", "line 2: the number of rows is missing"},
      {GENERAL "2 2\n1 1 1\n", "line 2: the number of entries is missing"},
      {GENERAL "-2 2 1\n", "line 2: the number of rows is -2"},
      {GENERAL "0 0 0\n", "line 2: the number of rows is 0"},
      {HEADER("array real general") "2 2 4\n", "line 2: '4' follows the sizes"},
      {HEADER("array real symmetric") "2 3\n", "line 2: a matrix with a symmetry is square"},
      {GENERAL "2 2 1\r\n\r\n3 1 1\r\n", "line 4: the row is 3"},
      {GENERAL "2 2 1\n1 0 1\n", "line 3: the column is 0"},
      {GENERAL "2 2 1\n1.5 1 1\n", "line 3: the row is 1.5"},
      {GENERAL "2 2 2\n1 1\n2 2 1\n", "line 3: the value is missing"},
      {GENERAL "2 2 1\n1 1 1,5\n", "line 3: the value '1,5'"},
      {GENERAL "2 2 1\n1 1 nan\n", "line 3: the value 'nan'"},
      {GENERAL "2 2 1\n1 1 1e999\n", "line 3: the value '1e999'"},
      {GENERAL "2 2 1\n1 1 0x10\n", "line 3: the value '0x10'"},
      {GENERAL "2 2 1\n1 1 1 2\n", "line 3: '2' follows the entry"},
      {GENERAL "2 2 2\n1 1 1e308\n1 1 1e308\n", "line 4: the entries for (1, 1) add up"},
      {GENERAL "2 2 3\n1 1 1\n2 2 1\n", "line 4: the file ends after 2 of its 3 entries"},
      {GENERAL "2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more than the 1 entries"},
      {HEADER("coordinate integer general") "1 1 1\n1 1 2.5\n",
       "line 3: the value 2.5 is not whole"},
      {HEADER("coordinate real skew-symmetric") "2 2 1\n1 1 1\n", "line 3: a skew-symmetric"},
      {HEADER("coordinate real symmetric") "2 2 2\n2 1 1\n1 2 1\n", "line 4: (2, 1) and (1, 2)"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    expect_refusal(scratch_file("bad.mtx", cases[i][0]), cases[i][1]);
}

Test(matrix_market, refuses_a_size_before_allocating_it) {
  expect_refusal(scratch_file("a.mtx", GENERAL "101 1 0\n"), "line 2: a dense 101 x 1 matrix");
  expect_refusal(scratch_file("a.mtx", GENERAL "4294967296 4294967296 1\n"), "too large");
  expect_refusal(scratch_file("a.mtx", GENERAL "2 2 9000000000000\n"), "ends after 0 of its");
}

Test(matrix_market, says_why_a_path_cannot_be_read) {
  expect_refusal(scratch_path("absent.mtx"), "No such file");
  expect_refusal(scratch_path(""), "Is a directory");
  expect_refusal("/dev/zero", "line 1: a Matrix Market file");
}
