#include "base/region_cut.h"

#include "base/array.h"

enum {
  LEAST_HALVED_BYTES = 16 // So that no element is divided.
};

struct cut {
  yoke_region by;
  yk_part_visitor *visitor;
  void *context;
};

// Half-open ranges of rows and columns in a grid that starts with the buffer.
typedef struct box {
  size_t top, bottom, left, right;
} box;

typedef struct boxes {
  size_t pitch;
  box items[3]; // Some may be empty.
  bool cuts_along_columns;
} boxes;

static bool emit(const struct cut *cut, yoke_region part, bool is_inside) {
  return !part.rows || cut->visitor(cut->context, part, is_inside);
}

static boxes boxes_of(yoke_region region, size_t pitch) {
  size_t top = region.offset / pitch, left = region.offset % pitch, right = left + region.row_bytes;
  size_t bottom = top + region.rows;
  if (right <= pitch)
    return (boxes){pitch, .items = {{top, bottom, left, right}}};
  // Rows that run over the grid's edge go on in the next row of the grid.
  if (region.rows > 1)
    return (boxes){pitch,
                   .items = {{top, bottom, left, pitch}, {top + 1, bottom + 1, 0, right - pitch}}};
  size_t first_full = top + (left > 0), last = top + right / pitch;
  return (boxes){pitch, .items = {{top, first_full, left, pitch},
                                  {first_full, last, 0, pitch},
                                  {last, last + 1, 0, right % pitch}}};
}

static bool is_empty(box area) {
  return area.top >= area.bottom || area.left >= area.right;
}

static yoke_region region_of(box area, size_t pitch) {
  return yk_region(area.top * pitch + area.left, area.right - area.left, area.bottom - area.top,
                   pitch);
}

// By the boxes from `index` on.
static bool cut_box(const struct cut *cut, box area, const boxes *by, size_t index) {
  if (is_empty(area))
    return true;
  if (index == YK_COUNT(by->items))
    return emit(cut, region_of(area, by->pitch), false);
  box other = by->items[index++];
  box in = {YK_MAX(area.top, other.top), YK_MIN(area.bottom, other.bottom),
            YK_MAX(area.left, other.left), YK_MIN(area.right, other.right)};
  if (is_empty(in))
    return cut_box(cut, area, by, index);
  // What is above and below gets the columns of `rest`, and what is beside gets its rows.
  box rest = by->cuts_along_columns ? (box){area.top, area.bottom, in.left, in.right}
                                    : (box){in.top, in.bottom, area.left, area.right};
  return cut_box(cut, (box){area.top, in.top, rest.left, rest.right}, by, index) &&
         cut_box(cut, (box){rest.top, rest.bottom, area.left, in.left}, by, index) &&
         emit(cut, region_of(in, by->pitch), true) &&
         cut_box(cut, (box){rest.top, rest.bottom, in.right, area.right}, by, index) &&
         cut_box(cut, (box){in.bottom, area.bottom, rest.left, rest.right}, by, index);
}

static bool cut_aligned(const struct cut *cut, yoke_region region) {
  if (region.rows == 1 && cut->by.rows == 1) {
    size_t start = YK_MAX(region.offset, cut->by.offset), end = yk_region_end(region);
    size_t stop = YK_MIN(end, yk_region_end(cut->by));
    return emit(cut, yk_range(region.offset, start), false) &&
           emit(cut, yk_range(start, stop), true) && emit(cut, yk_range(stop, end), false);
  }
  size_t pitch = region.rows > 1 ? region.pitch : cut->by.pitch;
  boxes own = boxes_of(region, pitch), by = boxes_of(cut->by, pitch);
  // More columns are likely to follow one, and should cross few parts. A plain range stays plain
  // above and below, where it may hold a matrix of another pitch.
  by.cuts_along_columns = region.rows > 1 && yk_region_is_tall(cut->by);
  for (size_t i = 0; i < YK_COUNT(own.items); i++)
    if (!cut_box(cut, own.items[i], &by, 0))
      return false;
  return true;
}

// For a region within the span of `by` whose pitch is a multiple of that one's, so that every row
// is cut as the first is.
static bool cut_columns(const struct cut *cut, yoke_region region) {
  yoke_region by = cut->by;
  for (size_t at = region.offset, end = at + region.row_bytes, width; at < end; at += width) {
    size_t phase = (at - by.offset) % by.pitch;
    bool is_inside = phase < by.row_bytes;
    width = YK_MIN((is_inside ? by.row_bytes : by.pitch) - phase, end - at);
    if (!emit(cut, yk_region(at, width, region.rows, region.pitch), is_inside))
      return false;
  }
  return true;
}

// Rows that are `period` apart are cut alike.
static bool cut_periodic(const struct cut *cut, yoke_region region, size_t period) {
  for (size_t row = 0; row < period; row++)
    if (!cut_columns(cut, yk_region(region.offset + row * region.pitch, region.row_bytes,
                                    (region.rows - row - 1) / period + 1, period * region.pitch)))
      return false;
  return true;
}

static bool cut_region(const struct cut *cut, yoke_region region);

static bool cut_in_two(const struct cut *cut, yoke_region region, size_t rows) {
  rows = YK_MIN(YK_MAX(rows, 1), region.rows - 1);
  return cut_region(cut, yk_region(region.offset, region.row_bytes, rows, region.pitch)) &&
         cut_region(cut, yk_region(region.offset + rows * region.pitch, region.row_bytes,
                                   region.rows - rows, region.pitch));
}

static bool cut_region(const struct cut *cut, yoke_region region) {
  yoke_region by = cut->by;
  if (!region.pitch || !yk_regions_overlap(region, by))
    return emit(cut, region, false);
  if (yk_region_contains(by, region))
    return emit(cut, region, true);
  if (yk_regions_align(region, by))
    return cut_aligned(cut, region);
  // Rows that lie before or after the other's span are set apart first.
  size_t end = yk_region_end(by);
  if (region.offset < by.offset)
    return cut_in_two(cut, region, (by.offset - region.offset) / region.pitch);
  if (yk_region_end(region) > end)
    return cut_in_two(cut, region, (end - region.offset) / region.pitch);
  size_t period = by.pitch / yk_common_divisor(region.pitch, by.pitch);
  size_t rows = YK_MIN(region.rows, (yk_region_end(region) - region.offset) / by.pitch);
  return period < rows / (region.row_bytes / by.pitch + 1)
             ? cut_periodic(cut, region, period)
             : cut_in_two(cut, region, region.rows / 2);
}

bool yk_region_cut(yoke_region region, yoke_region by, yk_part_visitor *visitor, void *context) {
  return cut_region(&(struct cut){by, visitor, context}, region);
}

// The number above `low` and below `high` that the highest power of two divides.
static size_t roundest_between(size_t low, size_t high) {
  return (high - 1) & SIZE_MAX << (63 - __builtin_clzll(low ^ (high - 1)));
}

yoke_region yk_region_halve(yoke_region *part, yoke_region by) {
  yoke_region whole = *part;
  if (yk_region_is_tall(by) && whole.rows == 1 && whole.row_bytes > LEAST_HALVED_BYTES) {
    size_t left = whole.offset % by.pitch, right = left + whole.row_bytes;
    size_t middle = right > by.pitch ? by.pitch : roundest_between(left, right);
    *part = yk_region(whole.offset, middle - left, 1, 0);
    return yk_range(yk_region_end(*part), yk_region_end(whole));
  }
  if (yk_region_is_tall(by) || whole.rows <= 2)
    return (yoke_region){0};
  size_t top = whole.offset / whole.pitch, rows = roundest_between(top, top + whole.rows) - top;
  *part = yk_region(whole.offset, whole.row_bytes, rows, whole.pitch);
  return yk_region(whole.offset + rows * whole.pitch, whole.row_bytes, whole.rows - rows,
                   whole.pitch);
}
