#include "examples/mtx/matrix_market.h"

#include "examples/mtx/support.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
  WORD_BYTES = 128
};

// In the order of the header's words in read_header.
typedef enum field_kind {
  REAL,
  DOUBLE,
  INTEGER,
  PATTERN
} field_kind;

typedef enum symmetry_kind {
  GENERAL,
  SYMMETRIC,
  SKEW_SYMMETRIC,
  HERMITIAN // The same as symmetric, for real numbers.
} symmetry_kind;

typedef struct reader {
  const char *path;
  FILE *file;
  int next; // The first byte not yet used, or EOF. Every kind of line end is one '\n'.
  size_t line;
  char word[WORD_BYTES];

  bool is_array;
  field_kind field;
  symmetry_kind symmetry;
  size_t rows, columns, entries;

  // The entries go into `values` when `is_dense`, and otherwise into `list`.
  bool is_dense;
  size_t room;     // In elements or in entries.
  double *values;  // Column-major.
  uint8_t *listed; // A bit for each of `values` that the file has named.
  mtx_entry *list;
  size_t count, capacity;
} reader;

__attribute__((format(printf, 2, 3))) static yoke_status refuse(const reader *self,
                                                                const char *format, ...) {
  char cause[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  return yoke_fail(YOKE_ERROR_INVALID, "%s: line %zu: %s", self->path, self->line,
                   ferror(self->file) ? strerror(errno) : cause);
}

// ---- Words -------------------------------------------------------------------------------------

static void advance(reader *self) {
  bool ended_line = self->next == '\n';
  self->next = getc_unlocked(self->file);
  self->line += ended_line && self->next != EOF;
  if (self->next != '\r')
    return;
  int after = getc_unlocked(self->file);
  if (after != '\n')
    ungetc(after, self->file);
  self->next = '\n';
}

static bool at_space(const reader *self) {
  return self->next == ' ' || self->next == '\t' || self->next == '\f';
}

static bool at_line_end(const reader *self) {
  return self->next == '\n' || self->next == EOF;
}

// Skips spaces and any comment. True if the line has another word.
static bool line_has_word(reader *self) {
  while (at_space(self))
    advance(self);
  if (self->next == '%')
    while (!at_line_end(self))
      advance(self);
  return !at_line_end(self);
}

static bool file_has_word(reader *self) {
  while (!line_has_word(self) && self->next != EOF)
    advance(self);
  return self->next != EOF;
}

// Bytes that are not printable ASCII become '?', which no word or number has. False if too long.
static bool take_word(reader *self) {
  size_t length = 0;
  for (; length < WORD_BYTES - 1 && !at_space(self) && !at_line_end(self); advance(self))
    self->word[length++] = (char)(self->next > ' ' && self->next <= '~' ? self->next : '?');
  self->word[length] = 0;
  return at_space(self) || at_line_end(self);
}

static yoke_status read_word(reader *self, const char *what) {
  if (!line_has_word(self))
    return refuse(self, "the %s is missing", what);
  return take_word(self) ? YOKE_OK
                         : refuse(self, "the %s is over %d bytes long", what, WORD_BYTES - 1);
}

static yoke_status end_line(reader *self, const char *what) {
  if (!line_has_word(self))
    return YOKE_OK;
  take_word(self);
  return refuse(self, "'%s' follows the %s, where the line should end", self->word, what);
}

static yoke_status read_number(reader *self, const char *what, double *out_number) {
  TRY(read_word(self, what));
  char text[WORD_BYTES], *end;
  memcpy(text, self->word, sizeof text);
  char *fortran_exponent = strpbrk(text, "dD");
  if (fortran_exponent)
    *fortran_exponent = 'e';
  *out_number = strtod(text, &end);
  if (*end || text[strspn(text, "0123456789+-.eE")] || !isfinite(*out_number))
    return refuse(self, "the %s '%s' is not a finite number written like -1234.5 or 1.2e3", what,
                  self->word);
  return YOKE_OK;
}

static yoke_status read_whole(reader *self, const char *what, size_t low, size_t high,
                              size_t *out_whole) {
  double number = 0;
  TRY(read_number(self, what, &number));
  if (number != floor(number) || number < (double)low || number > (double)high)
    return refuse(self, "the %s is %s, and must be a whole number from %zu to %zu", what,
                  self->word, low, high);
  *out_whole = (size_t)number;
  return YOKE_OK;
}

// `choices` are separated by ", ".
static yoke_status read_choice(reader *self, const char *what, const char *choices,
                               int *out_index) {
  TRY(read_word(self, what));
  *out_index = 0;
  for (const char *choice = choices; *choice; ++*out_index) {
    size_t length = strcspn(choice, ",");
    if (length == strlen(self->word) && !strncasecmp(choice, self->word, length))
      return YOKE_OK;
    choice += length + strspn(choice + length, ", ");
  }
  return refuse(self, "the %s is '%s', and only these can be read: %s", what, self->word, choices);
}

// ---- Keeping the entries -----------------------------------------------------------------------

static yoke_status make_room(reader *self) {
  if (!self->is_dense)
    return self->entries <= self->room
               ? YOKE_OK
               : refuse(self, "%zu entries are too many: memory has room for %zu", self->entries,
                        self->room);
  const size_t elements = MAX(self->rows * self->columns, 1);
  const double runner = floor(sqrt((double)self->room));
  if (elements > self->room)
    return refuse(self, "a dense %zu x %zu matrix is too large: memory has room for %.0f x %.0f",
                  self->rows, self->columns, runner, runner);
  self->values = calloc(elements, sizeof *self->values);
  self->listed = calloc(elements / 8 + 1, 1);
  return self->values && self->listed ? YOKE_OK : out_of_memory();
}

static int mirror_sign(const reader *self) {
  return self->symmetry == GENERAL ? 0 : self->symmetry == SKEW_SYMMETRIC ? -1 : 1;
}

// Either triangle may hold an entry of a symmetric matrix. One given in both could be a repeat to
// add or a copy to ignore, so it is refused.
static yoke_status add_entry(reader *self, mtx_entry entry, bool mirror_is_given, double *sum) {
  const unsigned row = entry.row + 1, column = entry.column + 1;
  *sum += entry.value;
  const bool is_ambiguous = mirror_is_given && self->symmetry != GENERAL && row != column;
  if (!is_ambiguous && isfinite(*sum))
    return YOKE_OK;
  self->line = entry.line;
  if (is_ambiguous)
    return refuse(self,
                  "(%u, %u) and (%u, %u) are both given, but the header's symmetry implies one "
                  "from the other: list one triangle, or make the header 'general'",
                  column, row, row, column);
  return refuse(self, "the entries for (%u, %u) add up to more than a double holds", row, column);
}

static yoke_status store_element(reader *self, mtx_entry entry) {
  const size_t own = entry.row + entry.column * self->rows;
  if (self->symmetry == GENERAL || entry.row == entry.column)
    return add_entry(self, entry, false, &self->values[own]);
  const size_t mirror = entry.column + entry.row * self->rows;
  TRY(add_entry(self, entry, self->listed[mirror / 8] >> mirror % 8 & 1, &self->values[own]));
  self->listed[own / 8] |= 1 << own % 8;
  self->values[mirror] = mirror_sign(self) * self->values[own];
  return YOKE_OK;
}

// The list grows with the entries that are there, whatever the sizes promise.
static yoke_status list_entry(reader *self, mtx_entry entry) {
  if (self->count == self->capacity) {
    const size_t capacity = MIN(2 * self->capacity + 16, self->entries);
    mtx_entry *list = reallocarray(self->list, capacity, sizeof *list);
    if (!list)
      return out_of_memory();
    self->list = list;
    self->capacity = capacity;
  }
  self->list[self->count++] = entry;
  return YOKE_OK;
}

// The same for an entry and the mirror image that it implies.
static uint64_t place_of(const reader *self, const mtx_entry *entry) {
  const bool mirrored = self->symmetry != GENERAL && entry->row < entry->column;
  return mirrored ? (uint64_t)entry->column << 32 | entry->row
                  : (uint64_t)entry->row << 32 | entry->column;
}

static int compare_entries(const void *left, const void *right, void *self) {
  const mtx_entry *first = left, *second = right;
  const uint64_t here = place_of(self, first), there = place_of(self, second);
  if (here != there)
    return here < there ? -1 : 1;
  return (first->line > second->line) - (first->line < second->line);
}

static yoke_status merge_repeats(reader *self) {
  if (self->count == 0)
    return YOKE_OK;
  qsort_r(self->list, self->count, sizeof *self->list, compare_entries, self);
  mtx_entry *kept = self->list;
  for (const mtx_entry *next = kept + 1; next < self->list + self->count; next++) {
    if (place_of(self, next) == place_of(self, kept))
      TRY(add_entry(self, *next, next->row != kept->row, &kept->value));
    else
      *++kept = *next;
  }
  self->count = (size_t)(kept - self->list) + 1;
  return YOKE_OK;
}

// ---- The file's parts --------------------------------------------------------------------------

static yoke_status read_header(reader *self) {
  for (const char *mark = "\xEF\xBB\xBF"; self->next == (unsigned char)*mark && *mark; mark++)
    advance(self);
  while (at_space(self) || self->next == '\n')
    advance(self);
  take_word(self);
  if (*self->word != '%' || strcasecmp(self->word + strspn(self->word, "%"), "MatrixMarket") != 0)
    return refuse(self, "a Matrix Market file is uncompressed ASCII text that starts with a header "
                        "such as '%%%%MatrixMarket matrix coordinate real symmetric'");
  int object = 0, format = 0, field = 0, symmetry = 0;
  TRY(read_choice(self, "object", "matrix", &object));
  TRY(read_choice(self, "format", "coordinate, array", &format));
  TRY(read_choice(self, "field", "real, double, integer, pattern", &field));
  TRY(read_choice(self, "symmetry", "general, symmetric, skew-symmetric, hermitian", &symmetry));
  self->is_array = format == 1;
  self->field = (field_kind)field;
  self->symmetry = (symmetry_kind)symmetry;
  if (self->is_array && self->field == PATTERN)
    return refuse(self, "an array has values, so its field cannot be 'pattern'");
  return end_line(self, "header");
}

static yoke_status read_sizes(reader *self) {
  const size_t largest = (size_t)1 << 53;
  file_has_word(self);
  TRY(read_whole(self, "number of rows", 1, largest, &self->rows));
  TRY(read_whole(self, "number of columns", 1, largest, &self->columns));
  if (!self->is_array)
    TRY(read_whole(self, "number of entries", 0, largest, &self->entries));
  TRY(end_line(self, "sizes"));
  const size_t rows = self->rows, columns = self->columns;
  if (self->symmetry != GENERAL && rows != columns)
    return refuse(self, "a matrix with a symmetry is square, and this is %zu x %zu", rows, columns);
  if (rows > MTX_MAX_SIZE || columns > MTX_MAX_SIZE)
    return refuse(self, "a %zu x %zu matrix is too large: the limit is %d rows and columns", rows,
                  columns, MTX_MAX_SIZE);
  if (self->is_array && self->symmetry == GENERAL)
    self->entries = rows * columns;
  else if (self->is_array)
    self->entries = rows * (self->symmetry == SKEW_SYMMETRIC ? rows - 1 : rows + 1) / 2;
  return make_room(self);
}

// Reads the value of an element, counted from 0.
static yoke_status read_value(reader *self, size_t row, size_t column) {
  mtx_entry entry = {(uint32_t)row, (uint32_t)column, 1, self->line};
  if (self->field != PATTERN)
    TRY(read_number(self, "value", &entry.value));
  if (self->field == INTEGER && entry.value != floor(entry.value))
    return refuse(self, "the value %s is not whole, but the header says 'integer'", self->word);
  if (self->symmetry == SKEW_SYMMETRIC && row == column && entry.value != 0)
    return refuse(self, "a skew-symmetric matrix has only zeros on its diagonal");
  return self->is_dense ? store_element(self, entry) : list_entry(self, entry);
}

static yoke_status read_coordinate_entry(reader *self) {
  size_t row = 1, column = 1;
  TRY(read_whole(self, "row", 1, self->rows, &row));
  TRY(read_whole(self, "column", 1, self->columns, &column));
  TRY(read_value(self, row - 1, column - 1));
  return end_line(self, "entry");
}

// An array gives each column from this row down.
static size_t first_row(const reader *self, size_t column) {
  return self->symmetry == GENERAL ? 0 : column + (self->symmetry == SKEW_SYMMETRIC);
}

static yoke_status read_entries(reader *self) {
  size_t column = 0, row = first_row(self, 0);
  for (size_t i = 0; i < self->entries; i++) {
    if (!file_has_word(self))
      return refuse(self, "the file ends after %zu of its %zu entries", i, self->entries);
    TRY(self->is_array ? read_value(self, row, column) : read_coordinate_entry(self));
    if (++row == self->rows)
      row = first_row(self, ++column);
  }
  if (file_has_word(self) || ferror(self->file))
    return refuse(self, "there are more than the %zu entries that the sizes promise",
                  self->entries);
  return YOKE_OK;
}

// After a failure there is nothing to free.
static yoke_status read_file(reader *self) {
  self->file = fopen(self->path, "rb");
  if (!self->file)
    return yoke_fail(YOKE_ERROR_INVALID, "cannot read %s: %s", self->path, strerror(errno));
  self->line = 1;
  advance(self);
  yoke_status status = read_header(self);
  if (status == YOKE_OK)
    status = read_sizes(self);
  if (status == YOKE_OK)
    status = read_entries(self);
  if (status == YOKE_OK)
    status = merge_repeats(self);
  if (status != YOKE_OK) {
    free(self->values);
    free(self->list);
  }
  free(self->listed);
  fclose(self->file);
  return status;
}

yoke_status mtx_read_dense(const char *path, size_t max_elements, mtx_dense *out_matrix) {
  *out_matrix = (mtx_dense){0};
  reader self = {.path = path, .is_dense = true, .room = max_elements};
  TRY(read_file(&self));
  *out_matrix = (mtx_dense){self.rows, self.columns, self.values};
  return YOKE_OK;
}

yoke_status mtx_read_entries(const char *path, size_t max_entries, mtx_entry_list *out_list) {
  *out_list = (mtx_entry_list){0};
  reader self = {.path = path, .room = max_entries};
  TRY(read_file(&self));
  *out_list = (mtx_entry_list){self.rows, self.columns, mirror_sign(&self), self.list, self.count};
  return YOKE_OK;
}
