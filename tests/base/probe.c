// Measures what a shape costs the scheduler: probe SHAPE N [REPLAYS]. With no arguments it lists
// the shapes. YOKE_DISCRETE and YOKE_DEVICES choose the devices. The kernel does next to nothing.
#include "tests/base/shapes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static void must(yoke_status status) {
  if (status != YOKE_OK) {
    fprintf(stderr, "%s\n", yoke_last_error());
    exit(1);
  }
}

static double cpu_seconds(void) {
  return (double)clock() / CLOCKS_PER_SEC;
}

static long peak_megabytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

static yoke_graph *graph_of(yoke_runtime *runtime, yoke_kernel *kernel, yoke_buffer *buffer,
                            const step *steps, size_t count) {
  yoke_graph *graph;
  must(yoke_graph_create(runtime, &graph));
  for (size_t i = 0; i < count; i++) {
    yoke_arg arg = yoke_part(buffer, steps[i].region, steps[i].mode);
    yoke_launch launch = {.kernel = kernel, .range.global = {1}, .args = &arg, .arg_count = 1};
    must(yoke_graph_launch(graph, &launch, NULL));
  }
  return graph;
}

// Every node is in flight at once: the second hold is granted only when all have been issued.
static void run_behind_hold(yoke_graph *graph, yoke_buffer *buffer, size_t bytes) {
  yoke_run *run;
  must(yoke_host_acquire(buffer, yoke_bytes(0, bytes), YOKE_READ_WRITE, NULL));
  must(yoke_graph_submit(graph, NULL, &run));
  must(yoke_host_acquire(buffer, yoke_bytes(bytes, 1), YOKE_READ, NULL));
  must(yoke_host_release(buffer, yoke_bytes(bytes, 1), YOKE_READ));
  must(yoke_host_release(buffer, yoke_bytes(0, bytes), YOKE_READ_WRITE));
  must(yoke_run_wait(run, YOKE_FOREVER));
  yoke_run_release(run);
}

static void measure(sequence own, size_t replays) {
  yoke_runtime *runtime;
  yoke_kernel *kernel;
  yoke_buffer *buffer;
  must(yoke_runtime_create(NULL, &runtime));
  must(yoke_kernel_create(runtime, "kernel void f(global int *x) {}", "f", NULL, &kernel));
  must(yoke_buffer_create(runtime, own.bytes + 1, NULL, &buffer));
  yoke_graph *first =
      graph_of(runtime, kernel, buffer, &(step){yoke_bytes(0, own.bytes), YOKE_READ_WRITE}, 1);
  yoke_graph *graph = graph_of(runtime, kernel, buffer, own.steps, own.count);
  run_behind_hold(first, buffer, own.bytes);
  long megabytes = peak_megabytes();
  double start = cpu_seconds();
  run_behind_hold(graph, buffer, own.bytes);
  must(yoke_host_acquire(buffer, yoke_all(), YOKE_READ, NULL));
  must(yoke_host_release(buffer, yoke_all(), YOKE_READ));
  double middle = cpu_seconds();
  for (size_t i = 0; i < replays; i++)
    must(yoke_graph_run(graph));
  printf("%6zu nodes %7.3f s, replays %7.3f s, %4ld MB\n", own.count, middle - start,
         cpu_seconds() - middle, peak_megabytes() - megabytes);
  yoke_graph_release(first);
  yoke_graph_release(graph);
  yoke_buffer_release(buffer);
  yoke_kernel_release(kernel);
  yoke_runtime_release(runtime);
  free(own.steps);
}

int main(int count, char **words) {
  for (const shape *own = shapes; own->name; own++) {
    if (count < 3) {
      puts(own->name);
    } else if (strcmp(words[1], own->name) == 0) {
      measure(sequence_of(own, strtoul(words[2], NULL, 10)),
              count > 3 ? strtoul(words[3], NULL, 10) : 1);
      return 0;
    }
  }
  return count > 1;
}
