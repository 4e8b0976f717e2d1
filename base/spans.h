// An interval cut into spans, as a treap threaded with a list. region_map.c nests two of them.
#ifndef YOKE_BASE_SPANS_H
#define YOKE_BASE_SPANS_H

#include "base/region_map.h"

typedef struct yk_span {
  size_t start, end;
  struct yk_span *left, *right, *previous, *next;
  struct yk_span *cells; // A band has these;
  yk_marks marks;        // a cell has these.
} yk_span;

yk_span *yk_spans_create(size_t end);
yk_span *yk_spans_clone(const yk_span *root);
void yk_spans_destroy(yk_span *root);

// The span that holds `position`, which lies in the interval.
yk_span *yk_spans_find(yk_span *root, size_t position);

// Makes spans begin at `start` and end at `end`, and returns the first. NULL when out of memory.
yk_span *yk_spans_isolate(yk_span **root, size_t start, size_t end);

// Joins equal neighbours from the span before `first` to the one that begins at `end`.
void yk_spans_join(yk_span **root, yk_span *first, size_t end);

#endif
