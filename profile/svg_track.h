// The SVG timeline: what its page and its tracks share.
#ifndef YOKE_PROFILE_SVG_TRACK_H
#define YOKE_PROFILE_SVG_TRACK_H

#include "profile/timeline.h"

#include <stdio.h>

// In pixels.
enum {
  YK_SVG_PLOT_WIDTH = 840,
  YK_SVG_TRACK_HEIGHT = 20
};

// A span has the style `sN`. The kernels that took longest come first, and have one each.
enum {
  YK_STYLE_OTHER_KERNELS = 8,
  YK_STYLE_TRANSFERS, // Plus the track.
  YK_STYLE_COUNT = YK_STYLE_TRANSFERS + YK_QUEUE_COUNT
};

typedef struct yk_picture {
  const yk_counters *counters;
  yk_spans spans;
  uint8_t label_styles[YK_MAX_LABELS];
} yk_picture;

// The stretch of time that a panel shows. It is not empty.
typedef struct yk_time_window {
  uint64_t start, end;
} yk_time_window;

// Draws the spans of one queue at the origin, in a size that does not grow with the number of
// spans. Returns the share of the window in which it was busy.
double yk_svg_write_track(FILE *file, const yk_picture *picture, yk_time_window window,
                          yk_spans spans);

// UTF-8 as the content of an element, cut to `limit` characters.
void yk_svg_write_text(FILE *file, const char *text, size_t limit);
void yk_svg_write_time(FILE *file, double nanoseconds);

static inline int yk_style_of(const yk_picture *picture, const yk_record *record) {
  return record->is_transfer ? YK_STYLE_TRANSFERS + record->queue
                             : picture->label_styles[record->label];
}

#endif
