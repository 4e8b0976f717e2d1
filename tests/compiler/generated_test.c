// Looks at the texts that yoke hands to the driver, and at what it concludes about their kernels.
#include "compiler/entry.h"
#include "compiler/function.h"
#include "compiler/piece.h"
#include "examples/llama/pass.h"
#include "examples/llama/synthetic.h"
#include "tests/support/support.h"

#include <pthread.h>
#include <stdio.h>
#include <yoke_sparse.h>

typedef struct build {
  char *source, *options;
} build;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static YK_ARRAY(build) builds; // Those with entry kernels.
static size_t functions, most_alignment;
static yoke_runtime *runtime;
static yoke_graph *graph;

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names
__typeof__(clBuildProgram) __real_clBuildProgram, __wrap_clBuildProgram;
__typeof__(yk_function_create) __real_yk_function_create, __wrap_yk_function_create;

cl_int __wrap_clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                             const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                             void *user) {
  char *source;
  pthread_mutex_lock(&mutex);
  if (YK_CL_TEXT(&source, clGetProgramInfo, program, CL_PROGRAM_SOURCE) != YOKE_OK ||
      !strstr(source, YK_ENTRY_PREFIX) || !YK_PUSH(builds, (build){source, strdup(options)}))
    free(source);
  pthread_mutex_unlock(&mutex);
  return __real_clBuildProgram(program, count, devices, options, notify, user);
}

yoke_status __wrap_yk_function_create(cl_program program, const yk_context *context,
                                      const char *name, const yk_signature *signature,
                                      yk_function **out_function) {
  pthread_mutex_lock(&mutex);
  functions++;
  for (size_t i = 0; i < signature->parameter_count; i++) {
    yk_parameter parameter = yk_signature_parameter(signature, i);
    if (strcmp(parameter.space, "global") == 0)
      most_alignment = YK_MAX(most_alignment, parameter.alignment);
  }
  pthread_mutex_unlock(&mutex);
  return __real_yk_function_create(program, context, name, signature, out_function);
}
// NOLINTEND(clang-diagnostic-reserved-identifier)

static void start(yoke_quirks quirks) {
  OK(yoke_runtime_create(
      &(yoke_runtime_options){.devices = "portable", .cache_path = "off", .quirks = quirks},
      &runtime));
  OK(yoke_graph_create(runtime, &graph));
}

static void stop(void) {
  yoke_graph_release(graph);
  yoke_runtime_release(runtime);
}

TestSuite(generated, .fini = stop);

// Planning builds the kernels. Whether the device can then run them is of no concern here.
static void build_library(yoke_blas_family family) {
  yoke_blas *blas;
  yoke_sparse *sparse;
  yoke_matrix m[3];
  OK(yoke_blas_create(runtime, &(yoke_blas_options){.family = family}, &blas));
  OK(yoke_sparse_create(runtime, &(yoke_sparse_options){.family = family}, &sparse));
  for (size_t i = 0; i < 3; i++) {
    m[i] = yoke_matrix_of(NULL, YOKE_F32, 16, 16);
    OK(yoke_buffer_create(runtime, sizeof(float[16][16]), NULL, &m[i].buffer));
  }
  OK(yoke_blas_gemm(blas, graph, YOKE_NO_TRANSPOSE, YOKE_NO_TRANSPOSE, 1, m[0], m[1], 0, m[2]));
  OK(yoke_blas_potrf(blas, graph, YOKE_LOWER, m[0]));
  OK(yoke_blas_trsm(blas, graph, YOKE_RIGHT, YOKE_LOWER, YOKE_TRANSPOSE, YOKE_NON_UNIT, 1, m[0],
                    m[1]));
  OK(yoke_sparse_stack(sparse, graph,
                       &(yoke_stack){.precision = YOKE_F32,
                                     .m = 16,
                                     .n = 16,
                                     .k = 16,
                                     .a = m[0].buffer,
                                     .b = m[1].buffer,
                                     .c = m[2].buffer,
                                     .triples = &(yoke_triple){0},
                                     .count = 1}));
  OK(yoke_graph_fill(graph, m[0].buffer, yoke_all(), "", 1, NULL));
  yoke_plan *plan;
  if (yoke_graph_plan(graph, &plan) == YOKE_OK)
    yoke_plan_release(plan);
  for (size_t i = 0; i < 3; i++)
    yoke_buffer_release(m[i].buffer);
  yoke_sparse_release(sparse);
  yoke_blas_release(blas);
}

static void build_llama(void) {
  llama_model model;
  llama_pass pass;
  OK(llama_model_synthesise("tiny", &model));
  OK(llama_pass_describe(&model, 1, 16, &pass));
  for (const llama_kernel *own = pass.kernels; own < pass.kernels + pass.kernel_count; own++) {
    yoke_kernel *kernel;
    OK(yoke_kernel_create_variants(runtime, own->name, own->variants, LLAMA_VARIANTS, &kernel));
    OK(yoke_kernel_build(kernel));
    yoke_kernel_release(kernel);
  }
  llama_pass_free(&pass);
  llama_model_free(&model);
}

Test(generated, the_librarys_kernels_work_in_place_on_memory_from_malloc) {
  start(YOKE_QUIRKS_KNOWN);
  build_library(YOKE_BLAS_AUTO);
  build_llama();
  cr_expect_geq(functions, 13);
  cr_expect_leq(most_alignment, 16, "a kernel needs an alignment of %zu", most_alignment);
}

static int compile_for_amd(const build *own) {
  write_text(scratch_path("program.cl"), own->source);
  char command[8192];
  snprintf(command, sizeof command,
           "clang-15 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O3 -fno-crash-diagnostics "
           "-Xclang -finclude-default-header -S %s -o %s %s",
           own->options, scratch_path("program.s"), scratch_path("program.cl"));
  return system(command);
}

// With no workarounds, the text is the one that an AMD device would get.
Test(generated, the_librarys_gpu_kernels_compile_for_amd) {
  start(YOKE_QUIRKS_NONE);
  build_library(YOKE_BLAS_GPU);
  cr_assert_geq(builds.count, 4);
  YK_EACH (own, builds)
    cr_expect_eq(compile_for_amd(own), 0, "with the options %s", own->options);
}

Test(generated, an_entry_has_its_kernels_attributes) {
  start(YOKE_QUIRKS_KNOWN);
  yoke_kernel *kernel;
  OK(yoke_kernel_create(runtime,
                        "#define MOST 128\n"
                        "kernel_exec(32, float4) void k(global int *x);\n"
                        "kernel void k(global int *x)\n"
                        "    __attribute__((nonnull(1), amdgpu_flat_work_group_size(1, MOST))) {}\n"
                        "#undef MOST",
                        "k", "-w", &kernel));
  OK(yoke_kernel_build(kernel));
  yoke_kernel_release(kernel);
  cr_assert_eq(builds.count, 1);
  const char *entry = strstr(builds.items->source, "#undef MOST");
  CONTAINS(entry, "work_group_size_hint ( 32 , 1 , 1 )");
  CONTAINS(entry, "vec_type_hint ( float4 )");
  cr_assert_eq(compile_for_amd(builds.items), 0);
  char *assembly = read_text(scratch_path("program.s"));
  const char *first = strstr(assembly, ".max_flat_workgroup_size: 128");
  cr_assert(first && strstr(first + 1, ".max_flat_workgroup_size: 128"), "%s", assembly);
  free(assembly);
}

// No driver at hand builds C++ for OpenCL, so the signature is written as Clang would report it.
Test(generated, an_entry_for_cpp_compiles) {
  const char *source = "namespace outer { inline namespace inner {\n"
                       "template <class T, int N> struct box { T parts[N]; };\n"
                       "template struct box<int, 2>;\n"
                       "kernel void k(global const box<int, 2> *x, local float (*t)[2],\n"
                       "              box<int, 2> b) {} } }\n";
  json_t *signatures =
      json_pack("{s {ss s[{ss ss si} {ss ss} {ss ss}]}}", "k", "symbol", "k", "parameters", "type",
                "box<int, 2>*", "space", "global", "qualifiers", YOKE_QUALIFIER_CONST, "type",
                "float[2]*", "space", "local", "type", "box<int, 2>", "space", "private");
  yk_preprocessor preprocessor;
  yk_analysis analysis;
  OK(yk_preprocessor_init(&preprocessor, source, ""));
  OK(yk_preprocessor_run(&preprocessor, "__yoke_report_0_0_11"));
  OK(yk_analysis_init(&analysis, &preprocessor));
  yk_text text = {0};
  yk_piece_write_source(&(yk_piece_shape){.dimensions = 1}, "", &text);
  yk_entries_write(signatures, &analysis, false, &text);
  CONTAINS(yk_text_string(&text), YK_ENTRY_PREFIX "k(");
  cr_expect_eq(compile_for_amd(&(build){text.bytes.items, "-cl-std=CLC++"}), 0);
  free(text.bytes.items);
  yk_analysis_destroy(&analysis);
  yk_preprocessor_destroy(&preprocessor);
  json_decref(signatures);
}
