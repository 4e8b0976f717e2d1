#include "tests/scheduler/fixture.h"

#include "runtime/settings.h"

yoke_runtime_options options;
yk_machine machine;
yk_compiler compiler;
yk_costs *costs;
yk_memory memory;

static yk_settings settings;
static yk_log silent;
static yk_loop loop;
static yk_counters counters;

void start_with(yoke_runtime_options given) {
  given.devices = "portable/2";
  given.cache_path = "off";
  OK(yk_settings_read(&given, &settings));
  options = settings.options;
  OK(yk_loop_open(&loop));
  OK(yk_counters_init(&counters, options.timing, YOKE_MAX_DEVICES + 1));
  OK(yk_machine_open(&machine, &options, &loop, &silent));
  counters.device_count = machine.count;
  OK(yk_compiler_start(&compiler, &machine, &loop, NULL));
  cr_assert((costs = yk_costs_create(&machine, NULL)));
  yk_memory_start(&memory, &machine, &loop, &counters);
}

void start(void) {
  start_with((yoke_runtime_options){.discrete = true});
}

void stop(void) {
  yk_loop_read_inbox(&loop); // Data is freed there.
  yk_compiler_stop(&compiler);
  yk_memory_stop(&memory);
  yk_costs_destroy(costs);
  yk_machine_close(&machine);
  yk_loop_close(&loop);
  yk_counters_destroy(&counters);
  yk_settings_destroy(&settings);
}

yk_kernel *create_adder(yoke_variant variant) {
  yk_kernel *kernel;
  variant.source = "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }";
  OK(yk_kernel_create(&compiler, costs, "add", &variant, 1, &kernel));
  yk_kernel_await(kernel);
  OK(yk_kernel_check(kernel));
  return kernel;
}

yk_node *add_launch(yk_graph *graph, yk_kernel *adder, uint32_t slot, yoke_region range,
                    int added) {
  size_t items = range.row_bytes / sizeof(int);
  yk_node node = {.kind = YK_NODE_LAUNCH,
                  .pin = YK_ON_HOST,
                  .kernel = adder,
                  .range = {.dimensions = 1, .global = {items, 1, 1}, .work = (double)items}};
  yk_arg value = {.kind = YOKE_ARG_VALUE, .size = sizeof added, .start = graph->bytes.count};
  if (!graph->kernels.count) {
    cr_assert(YK_PUSH(graph->kernels, adder));
    yk_kernel_retain(adder);
  }
  cr_assert(yk_graph_add_access(graph, node, slot, range, YOKE_READ_WRITE) &&
            YK_PUSH(graph->args, value) && YK_APPEND(graph->bytes, &added, sizeof added));
  yk_node *own = &graph->nodes.items[graph->nodes.count - 1];
  own->arg_count++;
  return own;
}

const yk_arg *value_of(const yk_graph *graph, yoke_node node) {
  return yk_node_args(graph, &graph->nodes.items[node]) + 1;
}

yk_data *create_data(size_t size) {
  yk_data *data;
  OK(yk_data_create(&memory, NULL, size, &(yoke_buffer_options){0}, &data));
  return data;
}
