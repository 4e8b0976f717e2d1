// A stream on the fixture's runtime, for the tests of the header's contract for streams.
#pragma once

#include "tests/api/fixture.h"

enum {
  BYTES = COUNT * sizeof(int),
  WARM = 50,    // Enough rounds for the later ones to take the short way.
  PATIENCE = 60 // In seconds.
};

extern yoke_stream *stream;
extern yoke_kernel *adder;

void open_stream_with(yoke_runtime_options options);
void open_stream(void);
void close_stream(void);
// Runs the check with each kind of memory, on one device and on two.
void on_each_machine(void (*check)(void));
yoke_status launch_on(yoke_stream *own, yoke_kernel *kernel, yoke_buffer *buffer, int amount);
yoke_status add_to(yoke_buffer *buffer, int amount);
// The call succeeds, and the launch is then refused for an argument too many.
void add_refused(yoke_buffer *buffer);
yoke_status try_read(yoke_buffer *buffer);
int read_at(yoke_buffer *buffer, size_t index);
yoke_status call_on(yoke_buffer *buffer, yoke_host_function *function, void *user);
yoke_status fail_with(void *text, void *const *args);
yoke_status triple(void *user, void *const *args);
yoke_run *mark_with(yoke_run_options options);
yoke_run *mark(void);
yoke_status finish(yoke_run *run);
void hold(yoke_buffer *buffer);
void let_go(yoke_buffer *buffer);
void expect_waiting_for(yoke_run *run, const char *text);
uint64_t nodes_run(void);
