// A span that is wide enough to see is a box with a tooltip. The others are summed into columns, in
// which the height of each colour is its share of the time.
#include "profile/svg_track.h"

#include <inttypes.h>
#include <math.h>

enum {
  COLUMN_WIDTH = 2,
  COLUMN_COUNT = YK_SVG_PLOT_WIDTH / COLUMN_WIDTH,
  LEAST_BOX_WIDTH = 3,
  TOOLTIP_CHARACTERS = 60
};

typedef struct column {
  float widths[YK_STYLE_COUNT];       // In pixels.
  uint8_t levels[YK_STYLE_COUNT + 1]; // Style N fills the heights between levels N and N + 1.
} column;

void yk_svg_write_text(FILE *file, const char *text, size_t limit) {
  size_t count = 0;
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    if ((*at & 0xc0) != 0x80 && count++ == limit) {
      fputs("…", file);
      break;
    }
    // XML has no way to write control characters, U+FFFE or U+FFFF.
    bool is_noncharacter = at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe;
    if (*at < ' ' || is_noncharacter)
      fputs("\xef\xbf\xbd", file);
    else
      fprintf(file, strchr("&<>", *at) ? "&#%d;" : "%c", *at);
    at += is_noncharacter ? 2 : 0;
  }
}

void yk_svg_write_time(FILE *file, double nanoseconds) {
  static const char *const units[] = {"ns", "µs", "ms", "s"};
  size_t unit = 0;
  for (; nanoseconds >= 1000 && unit + 1 < YK_COUNT(units); unit++)
    nanoseconds /= 1000;
  fprintf(file, nanoseconds < 1000 ? "%.4g %s" : "%.0f %s", nanoseconds, units[unit]);
}

static void write_box(FILE *file, const yk_picture *picture, const yk_span *span, double left,
                      double right) {
  const yk_record *record = span->record;
  const char *name = yk_span_name(picture->counters, span);
  fprintf(file, "<rect class=\"box s%d\" x=\"%.1f\" width=\"%.1f\" height=\"%d\"><title>",
          yk_style_of(picture, record), left, right - left, YK_SVG_TRACK_HEIGHT);
  yk_svg_write_text(file, yk_span_kind(picture->counters, span), TOOLTIP_CHARACTERS);
  fputs(*name ? ": " : "", file);
  yk_svg_write_text(file, name, TOOLTIP_CHARACTERS);
  if (record->is_transfer)
    fprintf(file, ", %" PRIu64 " bytes, ", record->bytes);
  else
    fprintf(file, ", node %u of run %" PRIu64 ", ", record->node, record->run);
  yk_svg_write_time(file, (double)(span->ended - span->started));
  fputs("</title></rect>\n", file);
}

// Even a span of no length leaves a mark.
static void add_to_columns(column *columns, int style, double left, double right) {
  size_t index = YK_MIN((size_t)(left / COLUMN_WIDTH), (size_t)COLUMN_COUNT - 1);
  do {
    double start = (double)index * COLUMN_WIDTH;
    double width = fmin(right, start + COLUMN_WIDTH) - fmax(left, start);
    columns[index].widths[style] += (float)fmax(width, 1e-9);
  } while (++index < COLUMN_COUNT && (double)index * COLUMN_WIDTH < right);
}

// Rounds up, so that a column with anything in it shows.
static void stack_styles(column *own) {
  double share = 0;
  for (int style = 0; style < YK_STYLE_COUNT; style++) {
    share += own->widths[style] / COLUMN_WIDTH;
    own->levels[style + 1] = (uint8_t)ceil(fmin(share, 1) * YK_SVG_TRACK_HEIGHT);
  }
}

// Equal neighbours are one rectangle.
static void write_columns(FILE *file, const column *columns, int style) {
  bool is_open = false;
  for (int first = 0, next; first < COLUMN_COUNT; first = next) {
    const uint8_t *levels = &columns[first].levels[style];
    next = first + 1;
    while (next < COLUMN_COUNT && memcmp(&columns[next].levels[style], levels, 2) == 0)
      next++;
    if (levels[0] == levels[1])
      continue;
    if (!is_open)
      fprintf(file, "<path class=\"sum s%d\" d=\"", style);
    is_open = true;
    fprintf(file, "M%d %dh%dv%dH%dz", first * COLUMN_WIDTH, YK_SVG_TRACK_HEIGHT - levels[1],
            (next - first) * COLUMN_WIDTH, levels[1] - levels[0], first * COLUMN_WIDTH);
  }
  fputs(is_open ? "\"/>\n" : "", file);
}

double yk_svg_write_track(FILE *file, const yk_picture *picture, yk_time_window window,
                          yk_spans spans) {
  column columns[COLUMN_COUNT] = {0};
  double scale = YK_SVG_PLOT_WIDTH / (double)(window.end - window.start), busy = 0;
  YK_EACH (span, spans) {
    if (span->ended < window.start || span->started > window.end)
      continue;
    double left = (double)(YK_MAX(span->started, window.start) - window.start) * scale;
    double right = (double)(YK_MIN(span->ended, window.end) - window.start) * scale;
    busy += right - left;
    if (right - left >= LEAST_BOX_WIDTH)
      write_box(file, picture, span, left, right);
    else
      add_to_columns(columns, yk_style_of(picture, span->record), left, right);
  }
  for (int i = 0; i < COLUMN_COUNT; i++)
    stack_styles(&columns[i]);
  for (int style = 0; style < YK_STYLE_COUNT; style++)
    write_columns(file, columns, style);
  return busy / YK_SVG_PLOT_WIDTH;
}
