// Ways to call yoke that worked when its headers had no wrappers. It is compiled as C and as C++.
#include <string.h>
#include <yoke_loop.h>
#include <yoke_mpi.h>
#include <yoke_opencl.h>
#include <yoke_sparse.h>

yoke_status yoke_graph_launch(yoke_graph *graph, const yoke_launch *launch, yoke_node *out_node);

yoke_status (*const submit)(yoke_graph *, const yoke_run_options *,
                            yoke_run **) = &yoke_graph_submit;

void call(yoke_runtime *runtime, yoke_graph *graph, const yoke_launch *launch, yoke_arg arg) {
  yoke_buffer *buffer;
  yoke_kernel *kernel;
  yoke_device_info info;
  memset(&info, 0, sizeof info);
  info.struct_size = sizeof info;
  yoke_runtime_device(runtime, 0, &info);
  yoke_runtime_device(runtime, 0, NULL);
  yoke_buffer_create(runtime, 1, NULL, &buffer);
  yoke_kernel_create_variants(runtime, "f", NULL, 0, &kernel);
  yoke_graph_launch(graph, NULL, NULL);
  (yoke_graph_launch)(graph, launch, NULL);
  yoke_mpi_graph_launch(NULL, launch, NULL);
  yoke_node_set_arg(graph, 0, 0, arg);
  submit(graph, 0, 0);
#ifdef __cplusplus
  ::yoke_node_set_arg(graph, 0, 0, {});
#else
  static const yoke_variant variant = {.struct_size = sizeof variant, .source = ""};
  yoke_kernel_create_variants(runtime, "f", &variant, 1, &kernel);
  yoke_kernel_create_variants(runtime, "f", &variant, SIZE_MAX, &kernel);
  yoke_buffer_create(runtime, 1, &(yoke_buffer_options){.name = "x", .temporary = 1}, &buffer);
  yoke_graph_launch(graph, &(yoke_launch){.args = &arg, .arg_count = 1, .split = YOKE_SPLIT_X},
                    NULL);
#endif
}
