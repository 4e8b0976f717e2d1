// A timeline with a track for each queue: a panel of all runs, a panel of one, and a legend.
#include "profile/svg_track.h"

#include "profile/profile.h"
#include "profile/writers.h"

#include <inttypes.h>
#include <math.h>

// In pixels, but for the counts.
enum {
  MARGIN = 16,
  PLOT_LEFT = 96,
  PAGE_WIDTH = PLOT_LEFT + YK_SVG_PLOT_WIDTH + 64,
  LINE_HEIGHT = 20,
  TRACK_PITCH = YK_SVG_TRACK_HEIGHT + 3,
  LEGEND_COLUMNS = 4,
  LEGEND_CHARACTERS = 18,
  DEVICE_CHARACTERS = 100,
  MOST_HOST_TRACKS = 4,
  MOST_TICKS = 10
};

// Paul Tol's muted scheme for kernels, which colour-blind readers can tell apart; greys for the
// transfers.
static const char *const colours[YK_STYLE_COUNT] = {"#44aa99", "#332288", "#ddcc77", "#cc6677",
                                                    "#88ccee", "#117733", "#aa4499", "#882255",
                                                    "#999933", "#bbb",    "#888",    "#333"};

typedef struct legend_entry {
  const char *text; // NULL for a style that nothing has.
  uint64_t time;
} legend_entry;

typedef struct page {
  yk_picture picture;
  legend_entry legend[YK_STYLE_COUNT];
  uint64_t label_times[YK_MAX_LABELS];
  yk_time_window whole, detail;
  uint64_t detailed_run; // 0 for none.
  int y;                 // Of what is drawn next.
} page;

static void widen(yk_time_window *window, const yk_span *span) {
  window->start = window->end ? YK_MIN(window->start, span->started) : span->started;
  window->end = YK_MAX(window->end, YK_MAX(span->ended, span->started + 1));
}

static void assign_styles(page *self) {
  uint8_t *styles = self->picture.label_styles;
  memset(styles, YK_STYLE_OTHER_KERNELS, YK_MAX_LABELS);
  for (int style = 0; style < YK_STYLE_OTHER_KERNELS; style++) {
    size_t longest = 0;
    for (size_t label = 1; label < YK_MAX_LABELS; label++)
      longest = self->label_times[label] > self->label_times[longest] ? label : longest;
    if (self->label_times[longest])
      styles[longest] = (uint8_t)style;
    self->label_times[longest] = 0;
  }
}

static void survey(page *self) {
  const yk_picture *picture = &self->picture;
  YK_EACH (span, picture->spans) {
    widen(&self->whole, span);
    if (!span->record->is_transfer)
      self->label_times[span->record->label] += span->ended - span->started + 1;
  }
  assign_styles(self);
  YK_EACH (span, picture->spans) {
    int style = yk_style_of(picture, span->record);
    self->legend[style].text =
        style == YK_STYLE_OTHER_KERNELS ? "other kernels" : yk_span_kind(picture->counters, span);
    self->legend[style].time += span->ended - span->started;
  }
}

// The last of the runs with at least half the nodes of the largest: in a program that replays a
// graph, that is the steady state rather than the warm-up or a final copy.
static bool choose_run(page *self) {
  YK_SCOPED(yk_table_clear) yk_table sizes = {0};
  size_t largest = 0;
  bool has_room = true;
  YK_EACH (span, self->picture.spans) {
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
  YK_EACH (span, self->picture.spans)
    if (span->record->run == self->detailed_run)
      widen(&self->detail, span);
  if (2 * (self->detail.end - self->detail.start) > self->whole.end - self->whole.start)
    self->detailed_run = 0; // The first panel shows it well enough.
  return has_room;
}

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
          PLOT_LEFT, self->y, YK_SVG_PLOT_WIDTH);
  for (int tick = 0; tick * step <= length; tick++) {
    double x = round(tick * step / length * YK_SVG_PLOT_WIDTH) + 0.5;
    fprintf(file, "<path d=\"M%.1f 0v5\"/><text x=\"%.1f\" y=\"18\">", x, x);
    if (tick)
      yk_svg_write_time(file, tick * step);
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

static void write_track(FILE *file, page *self, yk_time_window window, const char *name,
                        yk_spans spans) {
  fprintf(file,
          "<g class=\"lane\" transform=\"translate(%d %d)\"><text class=\"end\" x=\"-8\" y=\"14\">"
          "%s</text><rect fill=\"#f2f2f2\" width=\"%d\" height=\"%d\"/>\n",
          PLOT_LEFT, self->y, name, YK_SVG_PLOT_WIDTH, YK_SVG_TRACK_HEIGHT);
  double busy = yk_svg_write_track(file, &self->picture, window, spans);
  fprintf(file, "<text class=\"end\" x=\"%d\" y=\"14\">%.0f%%</text></g>\n",
          PAGE_WIDTH - MARGIN - PLOT_LEFT, 100 * busy);
  self->y += TRACK_PITCH;
}

// A device shows its compute queue even if that stayed idle, and the others only if they were used.
static void write_device(FILE *file, page *self, yk_time_window window, size_t device,
                         yk_spans *rest) {
  const yk_counters *counters = self->picture.counters;
  bool is_host = device >= counters->device_count;
  if (is_host && !counters->devices[device].records.count)
    return;
  begin_line(file, self, "device");
  if (!is_host)
    fprintf(file, "device %zu: ", device);
  yk_svg_write_text(file, counters->devices[device].totals.name, DEVICE_CHARACTERS);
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

static void write_panel(FILE *file, page *self, yk_time_window window, uint64_t run) {
  begin_line(file, self, "heading");
  if (run)
    fprintf(file, "Run %" PRIu64 ": ", run);
  else
    fputs("All runs: ", file);
  yk_svg_write_time(file, (double)(window.end - window.start));
  if (run) {
    fputs(", from ", file);
    yk_svg_write_time(file, (double)(window.start - self->whole.start));
  }
  fprintf(file, "</text><text class=\"end\" x=\"%d\" y=\"%d\">busy</text>\n", PAGE_WIDTH - MARGIN,
          self->y + LINE_HEIGHT - 6);
  yk_spans rest = self->picture.spans;
  for (size_t device = 0; device < yk_counters_places(self->picture.counters); device++)
    write_device(file, self, window, device, &rest);
  write_axis(file, self, (double)(window.end - window.start));
}

static void write_legend(FILE *file, page *self) {
  int count = 0;
  for (int style = 0; style < YK_STYLE_COUNT; style++) {
    if (!self->legend[style].text)
      continue;
    int column = count++ % LEGEND_COLUMNS;
    self->y += column ? 0 : LINE_HEIGHT;
    fprintf(file,
            "<g class=\"legend\" transform=\"translate(%d %d)\"><rect class=\"s%d\" width=\"12\" "
            "height=\"12\"/><text x=\"17\" y=\"10\">",
            PLOT_LEFT + column * YK_SVG_PLOT_WIDTH / LEGEND_COLUMNS, self->y - LINE_HEIGHT, style);
    yk_svg_write_text(file, self->legend[style].text, LEGEND_CHARACTERS);
    fputs(" <tspan>", file);
    yk_svg_write_time(file, (double)self->legend[style].time);
    fputs("</tspan></text></g>\n", file);
  }
}

static void write_notes(FILE *file, page *self) {
  const yk_counters *counters = self->picture.counters;
  uint64_t nodes = 0;
  for (size_t device = 0; device < yk_counters_places(counters); device++)
    nodes += counters->devices[device].totals.nodes;
  begin_line(file, self, "note");
  fprintf(file, "%" PRIu64 " nodes. %s</text>\n", nodes,
          self->picture.spans.count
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
  if (self->picture.spans.count)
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
  for (int style = 0; style < YK_STYLE_COUNT; style++)
    fprintf(file, ".s%d{fill:%s} ", style, colours[style]);
  fputs("\n</style>\n<rect fill=\"#fff\" width=\"100%\" height=\"100%\"/>\n", file);
}

bool yk_export_svg(FILE *file, const void *profile) {
  const yk_counters *counters = &((const yoke_profile *)profile)->counters;
  YK_SCOPED_FREE yk_spans spans = {0};
  YK_SCOPED_FREE page *self = yk_allocate(1, sizeof *self);
  if (!self || !yk_spans_create(counters, &spans))
    return false;
  self->picture = (yk_picture){counters, .spans = spans};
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
