// A runtime on two devices with a graph and a small buffer, opened for each case.
#ifndef YOKE_TESTS_API_FIXTURE_H
#define YOKE_TESTS_API_FIXTURE_H

#include "tests/support/support.h"

#include <semaphore.h>

enum {
  COUNT = 64
};

extern yoke_runtime *runtime;
extern yoke_graph *graph;
extern yoke_buffer *numbers; // COUNT ints, all zero.

// The devices and the cache are filled in where `options` leaves them out.
void open_with(yoke_runtime_options options);
void open_plain(void);
void open_discrete(void);
void close_all(void);

// These last until close_all.
yoke_buffer *keep_buffer(yoke_buffer *buffer);
yoke_kernel *keep_kernel(yoke_kernel *kernel);
yoke_buffer *new_buffer(size_t size, const char *name);
yoke_kernel *kernel_from(const char *source, const char *name, const char *options);
yoke_kernel *kernel_named(const char *name); // From fixture.cl.

yoke_node launch(yoke_kernel *kernel, yoke_range range, const yoke_arg *args, size_t arg_count);
#define LAUNCH(kernel, items, ...)                                                                 \
  launch(kernel, (yoke_range){.global = {items}}, (yoke_arg[]){__VA_ARGS__},                       \
         sizeof((yoke_arg[]){__VA_ARGS__}) / sizeof(yoke_arg))
#define INT(value) yoke_value(&(int){value}, sizeof(int))

// Adds a node that adds to the first COUNT ints.
yoke_node add(yoke_buffer *buffer, int amount);
void start_new_graph(void);
int value_at(yoke_buffer *buffer, size_t index);
yoke_device_totals totals_of(size_t device);

// A host node that says when it has begun, and ends when told.
typedef struct gate {
  sem_t entered, opened;
} gate;

yoke_node add_gate(gate *own, yoke_buffer *buffer);

// What the runtime has logged, if `options.log` was collect_log.
extern char logged[1 << 16];
void collect_log(void *user, yoke_log_level level, const char *message);
size_t occurrences(const char *text, const char *part);

#endif
