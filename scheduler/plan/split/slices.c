#include "scheduler/plan/split/slices.h"

// Holds any index times any step.
__extension__ typedef __int128 wide;

static size_t clip(wide position, size_t size) {
  return position < 0 ? 0 : position > (wide)size ? size : (size_t)position;
}

static yk_slice take_columns(yoke_region region, size_t pitch, wide start, wide end) {
  size_t width = YK_MIN(region.row_bytes, pitch), rows = yk_region_bytes(region) / width;
  size_t left = clip(start, width), right = clip(end, width);
  return (yk_slice){yk_region(region.offset + left, right - left, rows, pitch), true};
}

static yk_slice take_range(yoke_region region, wide from, wide to) {
  size_t span = yk_region_end(region) - region.offset, pitch = region.pitch;
  size_t start = clip(from, span), end = clip(to, span);
  if (start % pitch >= region.row_bytes)
    start += pitch - start % pitch;
  if (start >= end)
    return (yk_slice){yk_region(region.offset, 0, 0, 0), true};
  size_t first_row = start / pitch, rows = (end - 1) / pitch - first_row + 1;
  size_t left = start % pitch, right = YK_MIN((end - 1) % pitch + 1, region.row_bytes);
  if (rows == 1)
    return (yk_slice){yk_region(region.offset + start, right - left, 1, 0), true};
  return (yk_slice){yk_region(region.offset + first_row * pitch, region.row_bytes, rows, pitch),
                    left == 0 && right == region.row_bytes};
}

// The slices, moved by some number of the region's lengths, or of its rows' widths.
static yk_slice take(const yk_arg *arg, const yk_rule *rule, yk_indices indices, int turns) {
  yoke_region region = arg->region;
  const yoke_slices *own = &rule->slices;
  size_t offset = own->indices == YOKE_EACH_GROUP ? 0 : indices.offset;
  size_t each = yk_slice_indices(rule, indices.group), lead = yk_plain_window(arg).lead;
  size_t period = own->pitch ? YK_MIN(region.row_bytes, own->pitch) : region.rows * region.pitch;
  wide origin = (wide)own->origin - (own->pitch ? lead % own->pitch : lead) + (wide)turns * period;
  wide start = origin + ((wide)((offset + indices.first) / each) - own->halo) * own->step;
  wide end =
      origin + ((wide)((offset + indices.end - 1) / each) + own->halo) * own->step + own->bytes;
  return own->pitch ? take_columns(region, own->pitch, start, end) : take_range(region, start, end);
}

yk_slice yk_slice_of(const yk_arg *arg, const yk_rule *rule, yk_indices indices) {
  return rule->kind == YK_RULE_SLICED && arg->region.rows ? take(arg, rule, indices, 0)
                                                          : (yk_slice){arg->region, true};
}

yoke_region yk_slice_wrapped(const yk_arg *arg, const yk_rule *rule, yk_indices indices,
                             bool is_after) {
  return rule->slices.wraps && rule->slices.halo && arg->region.rows
             ? take(arg, rule, indices, is_after ? -1 : 1).region
             : (yoke_region){0};
}

bool yk_slices_are_rows(const yk_arg *arg, const yk_rule *rule) {
  const yoke_slices *own = &rule->slices;
  size_t pitch = arg->region.pitch, rest = own->bytes % pitch;
  return own->step % pitch == 0 &&
         ((wide)own->origin - yk_plain_window(arg).lead) % (wide)pitch == 0 &&
         (!rest || rest >= arg->region.row_bytes);
}

// The first cut, of 1 to `last`, before which the argument's bytes reach `position`.
static size_t cut_reaching(const yk_arg *arg, const yk_rule *rule, yk_indices all, size_t granule,
                           size_t last, size_t position) {
  size_t first = 1;
  while (first < last) {
    size_t middle = (first + last) / 2;
    all.end = middle * granule;
    if (yk_region_end(yk_slice_of(arg, rule, all).region) >= position)
      last = middle;
    else
      first = middle + 1;
  }
  return first;
}

// Slices move steadily, so if they cross at all they do at an end, or amid the bytes that both
// regions have.
bool yk_slices_cross(const yk_arg *a, const yk_rule *a_rule, const yk_arg *b, const yk_rule *b_rule,
                     yk_indices all, size_t granule) {
  size_t last = (all.end - 1) / granule;
  size_t shared = (YK_MAX(a->region.offset, b->region.offset) +
                   YK_MIN(yk_region_end(a->region), yk_region_end(b->region))) /
                  2;
  size_t cuts[] = {1, (last + 1) / 2, last, cut_reaching(a, a_rule, all, granule, last, shared),
                   cut_reaching(b, b_rule, all, granule, last, shared)};
  for (size_t i = 0; last && i < YK_COUNT(cuts); i++) {
    yk_indices sides[] = {all, all};
    sides[0].end = sides[1].first = cuts[i] * granule;
    for (int side = 0; side < 2; side++)
      if (yk_regions_overlap(yk_slice_of(a, a_rule, sides[side]).region,
                             yk_slice_of(b, b_rule, sides[!side]).region))
        return true;
  }
  return false;
}
