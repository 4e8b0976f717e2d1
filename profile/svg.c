// A timeline with a track for each queue: a panel of all runs, a panel of one, and a legend.
#include "profile/profile.h"
#include "profile/timeline.h"
#include "profile/writers.h"

#include <inttypes.h>
#include <math.h>

// In pixels, but for the counts.
enum {
  MARGIN = 16,
  PLOT_LEFT = 96,
  PLOT_WIDTH = 840,
  TRACK_HEIGHT = 20,
  COLUMN_WIDTH = 2,
  COLUMN_COUNT = PLOT_WIDTH / COLUMN_WIDTH,
  LEAST_BOX_WIDTH = 3,
  PAGE_WIDTH = PLOT_LEFT + PLOT_WIDTH + 64,
  LINE_HEIGHT = 20,
  TRACK_PITCH = TRACK_HEIGHT + 3,
  LEGEND_COLUMNS = 4,
  LEGEND_CHARACTERS = 18,
  DEVICE_CHARACTERS = 100,
  TOOLTIP_CHARACTERS = 60,
  MOST_HOST_TRACKS = 4,
  MOST_TICKS = 10
};

// A span has the style `sN`. The kernels that took longest come first, and have one each.
enum {
  STYLE_OTHER_KERNELS = 8,
  STYLE_TRANSFERS, // Plus the track.
  STYLE_COUNT = STYLE_TRANSFERS + YK_QUEUE_COUNT
};

// Paul Tol's muted scheme for kernels, which colour-blind readers can tell apart; greys for the
// transfers.
static const char *const colours[STYLE_COUNT] = {"#44aa99", "#332288", "#ddcc77", "#cc6677",
                                                 "#88ccee", "#117733", "#aa4499", "#882255",
                                                 "#999933", "#bbb",    "#888",    "#333"};

typedef struct legend_entry {
  const char *text; // NULL for a style that nothing has.
  uint64_t time;
} legend_entry;

// The stretch of time that a panel shows. It is not empty.
typedef struct time_window {
  uint64_t start, end;
} time_window;

typedef struct page {
  const yk_counters *counters;
  yk_spans spans;
  uint8_t label_styles[YK_MAX_LABELS];
  legend_entry legend[STYLE_COUNT];
  uint64_t label_times[YK_MAX_LABELS];
  time_window whole, detail;
  uint64_t detailed_run; // 0 for none.
  int y;                 // Of what is drawn next.
} page;

static int style_of(const page *self, const yk_record *record) {
  return record->is_transfer ? STYLE_TRANSFERS + record->queue : self->label_styles[record->label];
}

// ---- What to draw

static void widen(time_window *window, const yk_span *span) {
  window->start = window->end ? YK_MIN(window->start, span->started) : span->started;
  window->end = YK_MAX(window->end, YK_MAX(span->ended, span->started + 1));
}

static void assign_styles(page *self) {
  memset(self->label_styles, STYLE_OTHER_KERNELS, YK_MAX_LABELS);
  for (int style = 0; style < STYLE_OTHER_KERNELS; style++) {
    size_t longest = 0;
    for (size_t label = 1; label < YK_MAX_LABELS; label++)
      longest = self->label_times[label] > self->label_times[longest] ? label : longest;
    if (self->label_times[longest])
      self->label_styles[longest] = (uint8_t)style;
    self->label_times[longest] = 0;
  }
}

static void survey(page *self) {
  YK_EACH (span, self->spans) {
    widen(&self->whole, span);
    if (!span->record->is_transfer)
      self->label_times[span->record->label] += span->ended - span->started + 1;
  }
  assign_styles(self);
  YK_EACH (span, self->spans) {
    int style = style_of(self, span->record);
    self->legend[style].text =
        style == STYLE_OTHER_KERNELS ? "other kernels" : yk_span_kind(self->counters, span);
    self->legend[style].time += span->ended - span->started;
  }
}

// The last of the runs with at least half the nodes of the largest: in a program that replays a
// graph, that is the steady state rather than the warm-up or a final copy.
static bool choose_run(page *self) {
  YK_SCOPED(yk_table_clear) yk_table sizes = {0};
  size_t largest = 0;
  bool has_room = true;
  YK_EACH (span, self->spans) {
    uint64_t run = span->record->run;
    if (!has_room || span->record->is_transfer)
      continue;
    yk_key key = yk_key_of(&run, sizeof run);
    const yk_table_value *known = yk_table_find(&sizes, key);
    size_t size = known ? known->index + 1 : 1;
    has_room = yk_table_set(&sizes, key, (yk_table_value){.index = size});
    largest = YK_MAX(largest, size);
    if (2 * size >= largest)
      self->detailed_run = run;
  }
  YK_EACH (span, self->spans)
    if (span->record->run == self->detailed_run)
      widen(&self->detail, span);
  if (2 * (self->detail.end - self->detail.start) > self->whole.end - self->whole.start)
    self->detailed_run = 0; // The first panel shows it well enough.
  return has_room;
}

// ---- A track

typedef struct column {
  float widths[STYLE_COUNT];       // In pixels.
  uint8_t levels[STYLE_COUNT + 1]; // Style N fills the heights between levels N and N + 1.
} column;

// UTF-8 as the content of an element, cut to `limit` characters.
static void write_text(FILE *file, const char *text, size_t limit) {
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

static void write_time(FILE *file, double nanoseconds) {
  static const char *const units[] = {"ns", "µs", "ms", "s"};
  size_t unit = 0;
  for (; nanoseconds >= 1000 && unit + 1 < YK_COUNT(units); unit++)
    nanoseconds /= 1000;
  fprintf(file, nanoseconds < 1000 ? "%.4g %s" : "%.0f %s", nanoseconds, units[unit]);
}

static void write_box(FILE *file, const page *self, const yk_span *span, double left,
                      double right) {
  const yk_record *record = span->record;
  const char *name = yk_span_name(self->counters, span);
  fprintf(file, "<rect class=\"box s%d\" x=\"%.1f\" width=\"%.1f\" height=\"%d\"><title>",
          style_of(self, record), left, right - left, TRACK_HEIGHT);
  write_text(file, yk_span_kind(self->counters, span), TOOLTIP_CHARACTERS);
  fputs(*name ? ": " : "", file);
  write_text(file, name, TOOLTIP_CHARACTERS);
  if (record->is_transfer)
    fprintf(file, ", %" PRIu64 " bytes, ", record->bytes);
  else
    fprintf(file, ", node %u of run %" PRIu64 ", ", record->node, record->run);
  write_time(file, (double)(span->ended - span->started));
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
  for (int style = 0; style < STYLE_COUNT; style++) {
    share += own->widths[style] / COLUMN_WIDTH;
    own->levels[style + 1] = (uint8_t)ceil(fmin(share, 1) * TRACK_HEIGHT);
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
    fprintf(file, "M%d %dh%dv%dH%dz", first * COLUMN_WIDTH, TRACK_HEIGHT - levels[1],
            (next - first) * COLUMN_WIDTH, levels[1] - levels[0], first * COLUMN_WIDTH);
  }
  fputs(is_open ? "\"/>\n" : "", file);
}

// Draws the spans of one queue at the origin, in a size that does not grow with their number. One
// that is wide enough to see is a box with a tooltip. The others are summed into columns, in which
// the height of each colour is its share of the time. Returns the share in which it was busy.
static double write_spans(FILE *file, const page *self, time_window window, yk_spans spans) {
  column columns[COLUMN_COUNT] = {0};
  double scale = PLOT_WIDTH / (double)(window.end - window.start), busy = 0;
  YK_EACH (span, spans) {
    if (span->ended < window.start || span->started > window.end)
      continue;
    double left = (double)(YK_MAX(span->started, window.start) - window.start) * scale;
    double right = (double)(YK_MIN(span->ended, window.end) - window.start) * scale;
    busy += right - left;
    if (right - left >= LEAST_BOX_WIDTH)
      write_box(file, self, span, left, right);
    else
      add_to_columns(columns, style_of(self, span->record), left, right);
  }
  for (int i = 0; i < COLUMN_COUNT; i++)
    stack_styles(&columns[i]);
  for (int style = 0; style < STYLE_COUNT; style++)
    write_columns(file, columns, style);
  return busy / PLOT_WIDTH;
}

// ---- The page

// Opens a line of text, for the caller to close.
static void begin_line(FILE *file, page *self, const char *style) {
  self->y += LINE_HEIGHT;
  fprintf(file, "<text class=\"%s\" x=\"%d\" y=\"%d\">", style, MARGIN, self->y - 6);
}

// 1, 2 or 5 times a power of ten.
static double tick_step(double length) {
  double step = fmax(pow(10, floor(log10(length / MOST_TICKS))), 1);
  return step * (length <= MOST_TICKS * step       ? 1
                 : length <= MOST_TICKS * 2 * step ? 2
                 : length <= MOST_TICKS * 5 * step ? 5
                                                   : 10);
}

static void write_axis(FILE *file, page *self, double length) {
  double step = tick_step(length);
  fprintf(file, "<g class=\"axis\" transform=\"translate(%d %d)\"><path d=\"M0 .5H%d\"/>\n",
          PLOT_LEFT, self->y, PLOT_WIDTH);
  for (int tick = 0; tick * step <= length; tick++) {
    double x = round(tick * step / length * PLOT_WIDTH) + 0.5;
    fprintf(file, "<path d=\"M%.1f 0v5\"/><text x=\"%.1f\" y=\"18\">", x, x);
    if (tick)
      write_time(file, tick * step);
    fputs(tick ? "</text>\n" : "0</text>\n", file);
  }
  fputs("</g>\n", file);
  self->y += LINE_HEIGHT + MARGIN;
}

static int compare_tracks(const void *left, const void *right) {
  const yk_span *a = left, *b = right;
  if (a->device != b->device)
    return a->device < b->device ? -1 : 1;
  return a->row != b->row ? a->row - b->row : YK_COMPARE(a->started, b->started);
}

// Takes a row's spans off the front of `rest`, which is in the order of the tracks.
static yk_spans take_row(yk_spans *rest, size_t device, size_t row) {
  yk_spans taken = {.items = rest->items};
  for (; rest->count && rest->items->device == device && rest->items->row == row; rest->count--) {
    rest->items++;
    taken.count++;
  }
  return taken;
}

static void write_track(FILE *file, page *self, time_window window, const char *name,
                        yk_spans spans) {
  fprintf(file,
          "<g class=\"lane\" transform=\"translate(%d %d)\"><text class=\"end\" x=\"-8\" y=\"14\">"
          "%s</text><rect fill=\"#f2f2f2\" width=\"%d\" height=\"%d\"/>\n",
          PLOT_LEFT, self->y, name, PLOT_WIDTH, TRACK_HEIGHT);
  double busy = write_spans(file, self, window, spans);
  fprintf(file, "<text class=\"end\" x=\"%d\" y=\"14\">%.0f%%</text></g>\n",
          PAGE_WIDTH - MARGIN - PLOT_LEFT, 100 * busy);
  self->y += TRACK_PITCH;
}

// A device shows its compute queue even if that stayed idle, and the others only if they were used.
static void write_device(FILE *file, page *self, time_window window, size_t device,
                         yk_spans *rest) {
  const yk_counters *counters = self->counters;
  bool is_host = device >= counters->device_count;
  if (is_host && !counters->devices[device].records.count)
    return;
  begin_line(file, self, "device");
  if (!is_host)
    fprintf(file, "device %zu: ", device);
  write_text(file, counters->devices[device].totals.name, DEVICE_CHARACTERS);
  fputs("</text>\n", file);
  size_t hidden = 0;
  for (size_t row = 0; row < (is_host ? YK_HOST_ROWS : YK_QUEUE_COUNT); row++) {
    yk_spans spans = take_row(rest, device, row);
    if (is_host && row >= MOST_HOST_TRACKS)
      hidden += spans.count;
    else if (spans.count || row == YK_QUEUE_COMPUTE)
      write_track(file, self, window, is_host ? "functions" : yk_queue_names[row], spans);
  }
  if (hidden) {
    begin_line(file, self, "note");
    fprintf(file, "In all runs, %zu more ran beside these and are not drawn.</text>\n", hidden);
  }
}

static void write_panel(FILE *file, page *self, time_window window, uint64_t run) {
  begin_line(file, self, "heading");
  if (run)
    fprintf(file, "Run %" PRIu64 ": ", run);
  else
    fputs("All runs: ", file);
  write_time(file, (double)(window.end - window.start));
  if (run) {
    fputs(", from ", file);
    write_time(file, (double)(window.start - self->whole.start));
  }
  fprintf(file, "</text><text class=\"end\" x=\"%d\" y=\"%d\">busy</text>\n", PAGE_WIDTH - MARGIN,
          self->y + LINE_HEIGHT - 6);
  yk_spans rest = self->spans;
  for (size_t device = 0; device < yk_counters_places(self->counters); device++)
    write_device(file, self, window, device, &rest);
  write_axis(file, self, (double)(window.end - window.start));
}

static void write_legend(FILE *file, page *self) {
  int count = 0;
  for (int style = 0; style < STYLE_COUNT; style++) {
    if (!self->legend[style].text)
      continue;
    int place = count++ % LEGEND_COLUMNS;
    self->y += place ? 0 : LINE_HEIGHT;
    fprintf(file,
            "<g class=\"legend\" transform=\"translate(%d %d)\"><rect class=\"s%d\" width=\"12\" "
            "height=\"12\"/><text x=\"17\" y=\"10\">",
            PLOT_LEFT + place * PLOT_WIDTH / LEGEND_COLUMNS, self->y - LINE_HEIGHT, style);
    write_text(file, self->legend[style].text, LEGEND_CHARACTERS);
    fputs(" <tspan>", file);
    write_time(file, (double)self->legend[style].time);
    fputs("</tspan></text></g>\n", file);
  }
}

static void write_notes(FILE *file, page *self) {
  const yk_counters *counters = self->counters;
  uint64_t nodes = 0;
  for (size_t device = 0; device < yk_counters_places(counters); device++)
    nodes += counters->devices[device].totals.nodes;
  begin_line(file, self, "note");
  fprintf(file, "%" PRIu64 " nodes. %s</text>\n", nodes,
          self->spans.count
              ? "Where they are too short to draw, the height of a colour is its share of the time."
              : "None was timed.");
  if (counters->timing != YOKE_TIMING_FULL) {
    begin_line(file, self, "warning");
    fputs("Only timed nodes are drawn. YOKE_TIMING=full times them all.</text>\n", file);
  }
  if (counters->dropped_records) {
    begin_line(file, self, "warning");
    fprintf(file, "The profile became full, and %" PRIu64 " later records are missing.</text>\n",
            counters->dropped_records);
  }
}

static void write_body(FILE *file, page *self) {
  self->y = MARGIN / 2;
  if (self->spans.count)
    write_panel(file, self, self->whole, 0);
  if (self->detailed_run)
    write_panel(file, self, self->detail, self->detailed_run);
  write_legend(file, self);
  write_notes(file, self);
}

static void write_head(FILE *file, int height) {
  fprintf(file,
          "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
          "viewBox=\"0 0 %d %d\" data-yoke-version=\"1\">\n<title>yoke timeline</title>\n<style>\n",
          PAGE_WIDTH, height, PAGE_WIDTH, height);
  fputs("text{font:12px sans-serif;fill:#222} .heading{font-size:14px;font-weight:bold}\n"
        ".end{text-anchor:end} .end,.note,tspan{fill:#666} .warning{fill:#b00}\n"
        ".axis path{stroke:#666} .axis text{text-anchor:middle}\n"
        ".box{stroke:#fff;stroke-width:.5} .sum{shape-rendering:crispEdges}\n",
        file);
  for (int style = 0; style < STYLE_COUNT; style++)
    fprintf(file, ".s%d{fill:%s} ", style, colours[style]);
  fputs("\n</style>\n<rect fill=\"#fff\" width=\"100%\" height=\"100%\"/>\n", file);
}

bool yk_export_svg(FILE *file, const void *profile) {
  const yk_counters *counters = &((const yoke_profile *)profile)->counters;
  YK_SCOPED_FREE yk_spans spans = {0};
  YK_SCOPED_FREE page *self = yk_allocate(1, sizeof *self);
  if (!self || !yk_spans_create(counters, &spans))
    return false;
  self->counters = counters;
  self->spans = spans;
  survey(self);
  // The head states the height, which is known once the body has been drawn.
  YK_SCOPED_FREE char *body = NULL;
  size_t size;
  FILE *stream = choose_run(self) ? open_memstream(&body, &size) : NULL;
  if (!stream)
    return false;
  qsort(spans.items, spans.count, sizeof(yk_span), compare_tracks);
  write_body(stream, self);
  bool has_failed = ferror(stream);
  if (fclose(stream) != 0 || has_failed || !body)
    return false;
  write_head(file, self->y + MARGIN / 2);
  fprintf(file, "%s</svg>\n", body);
  return true;
}
