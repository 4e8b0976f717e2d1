// Sequences of accesses to one buffer of ints, in the shapes that programs make.
#ifndef YOKE_TESTS_BASE_SHAPES_H
#define YOKE_TESTS_BASE_SHAPES_H

#include <stdbool.h>
#include <yoke.h>

typedef struct step {
  yoke_region region; // In normal form.
  yoke_mode mode;
} step;

typedef struct sequence {
  step *steps; // For the caller to free.
  size_t count;
  size_t bytes; // That they reach.
} sequence;

typedef struct shape {
  const char *name;
  void (*make)(sequence *own, size_t n);
  bool grows_in_rows; // It has a few accesses of 1,000 n rows, and not a few times n accesses.
} shape;

// It ends with one that has no name.
extern const shape shapes[];

sequence sequence_of(const shape *own, size_t n);

#endif
