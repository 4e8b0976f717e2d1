// The model's steps as nodes, or as a stream's operations.
#ifndef YOKE_TESTS_PROPERTY_RECORD_H
#define YOKE_TESTS_PROPERTY_RECORD_H

#include "tests/property/model.h"
#include "tests/property/scenario.h"

typedef struct recorder {
  const scenario_kernels *kernels;
  yoke_buffer *const *buffers; // The model's.
  yoke_graph *graph;
  yoke_stream *stream; // Unless NULL, it gets the steps. Either keeps any error.
} recorder;

void record_step(recorder self, const step *own);

// Gives a node the input that its step has now.
void record_input(recorder self, yoke_node node, const step *own);

#endif
