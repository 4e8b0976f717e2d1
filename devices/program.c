#include "devices/program.h"

#include "base/cache.h"
#include "devices/entry.h"
#include "devices/ptx.h"
#include "devices/signals.h"
#include "devices/text/rewriter.h"

#include <string.h>

#define DESCRIBE "-cl-kernel-arg-info"

// A hash of the code that reads sources and writes kernels, which the build computes.
extern const char yk_generator_revision[];

static bool has_quirk(const yk_program *program, yk_quirk quirk) {
  return program->context->quirks.active & quirk;
}

static void drop_build(yk_program *program) {
  if (program->handle)
    clReleaseProgram(program->handle);
  program->handle = NULL;
}

static void free_program(yk_task *task) {
  yk_program *program = YK_CONTAINER(task, yk_program, disposal);
  YK_LIST_EACH (function, program->functions, yk_function, item)
    yk_function_destroy(function);
  drop_build(program);
  json_decref(program->facts);
  yk_context_release(program->context);
  free(program);
}

static yoke_status compile(const yk_program *program, const char *options) {
  cl_device_id device = program->context->device->id;
  cl_int error = clBuildProgram(program->handle, 1, &device, options, NULL, NULL);
  if (error != CL_BUILD_PROGRAM_FAILURE && error != CL_INVALID_BUILD_OPTIONS)
    return yk_opencl_check("clBuildProgram", error);
  char *log;
  bool has_log = YK_CL_TEXT(&log, clGetProgramBuildInfo, program->handle, device,
                            CL_PROGRAM_BUILD_LOG) == YOKE_OK &&
                 *log;
  yoke_fail(YOKE_ERROR_BUILD, "%s%s",
            error == CL_INVALID_BUILD_OPTIONS ? "the build options are not valid: " : "",
            has_log ? log : "the compiler gave no log");
  free(log);
  return YOKE_ERROR_BUILD;
}

static yoke_status build_source(yk_program *program, const char *source, const char *options) {
  cl_int error;
  drop_build(program);
  program->handle = clCreateProgramWithSource(program->context->handle, 1, &source, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateProgramWithSource", error));
  yoke_status status = compile(program, options);
  if (status != YOKE_ERROR_BUILD || !has_quirk(program, YK_QUIRK_TRUE_LINES))
    return status;
  yk_text log = {0};
  status = yk_log_relocate(yoke_last_error(), "<kernel>:", source, &log);
  if (status == YOKE_OK)
    return yk_text_fail(&log, YOKE_ERROR_BUILD);
  free(log.bytes.items);
  return status;
}

static yoke_status build_binary(yk_program *program, const unsigned char *binary, size_t size,
                                const char *options) {
  cl_int error;
  drop_build(program);
  program->handle = clCreateProgramWithBinary(
      program->context->handle, 1, &program->context->device->id, &size, &binary, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateProgramWithBinary", error));
  return compile(program, options);
}

// A NUL follows the binary. The caller frees it, even after a failure.
static yoke_status read_binary(const yk_program *program, unsigned char **out_binary,
                               size_t *out_size) {
  YK_TRY(YK_CL(clGetProgramInfo, program->handle, CL_PROGRAM_BINARY_SIZES, sizeof *out_size,
               out_size, NULL));
  if (!(*out_binary = calloc(*out_size + 1, 1)))
    return YK_OUT_OF_MEMORY();
  return YK_CL(clGetProgramInfo, program->handle, CL_PROGRAM_BINARIES, sizeof *out_binary,
               out_binary, NULL);
}

// NVIDIA's binaries are PTX. Looking there also finds the marks that macros and headers bring.
static yoke_status retarget(yk_program *program, const char *options) {
  unsigned char *binary = NULL;
  size_t size;
  yk_text text = {0};
  yoke_status status = read_binary(program, &binary, &size);
  if (status == YOKE_OK)
    status = yk_ptx_retarget((const char *)binary, &text);
  if (status == YOKE_OK && text.bytes.count)
    status = build_binary(program, (const unsigned char *)text.bytes.items,
                          strlen(text.bytes.items) + 1, options);
  free(text.bytes.items);
  free(binary);
  return status;
}

// Empties `source`.
static yoke_status build_text(yk_program *program, yk_text *source, const char *options,
                              const char *extra_option) {
  yk_text all = {0};
  yk_text_add(&all, "%s %s", options, extra_option);
  yoke_status status = source->failed || all.failed
                           ? YK_OUT_OF_MEMORY()
                           : build_source(program, yk_text_string(source), yk_text_string(&all));
  free(all.bytes.items);
  free(source->bytes.items);
  *source = (yk_text){0};
  return status;
}

// Warnings are off: the application's were given by the first build, and yoke's are not its
// concern.
static yoke_status build_with_entries(yk_program *program, const char *source,
                                      const char *options) {
  yk_text text = {0};
  yk_text_add(&text, "%s%s%s", json_string_value(json_object_get(program->facts, "before")), source,
              json_string_value(json_object_get(program->facts, "after")));
  YK_TRY(build_text(program, &text, options, "-w"));
  return program->context->device->capabilities & YOKE_DEVICE_PTX ? retarget(program, options)
                                                                  : YOKE_OK;
}

// This build also gives errors in the application's own lines.
static yoke_status build_described(yk_program *program, const yk_preprocessor *preprocessor,
                                   const char *options) {
  yk_text text = {0};
  yk_preprocessor_write_marked(preprocessor, &text);
  yoke_status status = build_text(program, &text, options, DESCRIBE);
  if (status != YOKE_ERROR_BUILD || !has_quirk(program, YK_QUIRK_DUMMY_PARAMETER))
    return status;
  YK_TRY(build_source(program, preprocessor->text, options));
  text.failed |= yk_signatures_write_dummies(program->handle, &text) != YOKE_OK;
  yk_preprocessor_write_marked(preprocessor, &text);
  return build_text(program, &text, options, DESCRIBE);
}

static yoke_status preprocess(yk_program *program, yk_preprocessor *preprocessor,
                              const char *options) {
  YK_TRY(build_described(program, preprocessor, options));
  char *names;
  yoke_status status =
      YK_CL_TEXT(&names, clGetProgramInfo, program->handle, CL_PROGRAM_KERNEL_NAMES);
  if (status == YOKE_OK)
    status = yk_preprocessor_run(preprocessor, names);
  free(names);
  return status;
}

static yoke_status write_facts(yk_program *program, const yk_analysis *analysis) {
  bool has_labels = has_quirk(program, YK_QUIRK_LOCAL_NAMES);
  json_t *signatures;
  yk_text before = {0}, after = {0};
  yoke_status status = yk_signatures_read(program->handle, program->context->device->id, analysis,
                                          has_labels, &signatures);
  if (status == YOKE_OK)
    yk_entries_write(signatures, analysis, has_labels, &before, &after);
  if (status == YOKE_OK &&
      (before.failed || after.failed ||
       !(program->facts = json_pack("{sO ss ss}", "kernels", signatures, "before",
                                    yk_text_string(&before), "after", yk_text_string(&after)))))
    status = YK_OUT_OF_MEMORY();
  json_decref(signatures);
  free(before.bytes.items);
  free(after.bytes.items);
  return status;
}

static yoke_status learn_facts(yk_program *program, const char *source, const char *options) {
  yk_preprocessor preprocessor;
  yk_analysis analysis = {0};
  yoke_status status = yk_preprocessor_init(&preprocessor, source, options);
  if (status == YOKE_OK)
    status = preprocess(program, &preprocessor, options);
  if (status == YOKE_OK)
    status = yk_analysis_init(&analysis, &preprocessor);
  if (status == YOKE_OK)
    status = write_facts(program, &analysis);
  yk_analysis_destroy(&analysis);
  yk_preprocessor_destroy(&preprocessor);
  return status;
}

static bool load(yk_program *program, const char *source, const char *options, const char *folder) {
  yk_cache_entry entry;
  if (!yk_cache_load(folder, "program", program->key, &entry))
    return false;
  program->facts = json_incref(entry.facts);
  bool loaded = (entry.size && !has_quirk(program, YK_QUIRK_NO_BINARIES)
                     ? build_binary(program, entry.bytes, entry.size, options)
                     : build_with_entries(program, source, options)) == YOKE_OK;
  yk_cache_entry_destroy(&entry);
  return loaded;
}

static void store(const yk_program *program, const char *folder) {
  size_t size = 0;
  unsigned char *binary = NULL;
  if (folder && !has_quirk(program, YK_QUIRK_NO_BINARIES) &&
      read_binary(program, &binary, &size) != YOKE_OK)
    size = 0;
  yk_cache_store(folder, "program", program->key,
                 &(yk_cache_entry){program->facts, binary, size, NULL});
  free(binary);
}

static yoke_status build(yk_program *program, const char *source, const char *options,
                         const char *folder) {
  program->was_cached = load(program, source, options, folder);
  if (program->was_cached)
    return YOKE_OK;
  json_decref(program->facts);
  program->facts = NULL;
  YK_TRY(learn_facts(program, source, options));
  YK_TRY(build_with_entries(program, source, options));
  store(program, folder);
  return YOKE_OK;
}

yoke_status yk_program_build(yk_context *context, const char *source, const char *options,
                             const char *cache_folder, yk_program **out_program) {
  yk_program *program = calloc(1, sizeof *program);
  if (!program)
    return YK_OUT_OF_MEMORY();
  program->disposal.run = free_program;
  program->context = yk_context_retain(context);

  yk_text full = {0};
  yk_text_add(&full, "%s", options);
  if (context->quirks.active & YK_QUIRK_NO_RESTRICT)
    yk_text_add(&full, " -Drestrict= -D__restrict= -D__restrict__=");
  const char *parts[] = {yk_generator_revision, context->quirks.names, source,
                         yk_text_string(&full)};
  program->key = context->device->build_identity;
  for (size_t i = 0; i < YK_COUNT(parts); i++)
    program->key = yk_key_add_text(program->key, parts[i]);
  if (context->quirks.active & YK_QUIRK_OWN_BUILDS)
    yk_text_add(&full, " -DYOKE_CONTEXT_%u", context->seat);

  yk_signals_guard();
  yoke_status status = full.failed ? YK_OUT_OF_MEMORY()
                                   : build(program, source, yk_text_string(&full), cache_folder);
  yk_signals_restore();
  free(full.bytes.items);
  if (status == YOKE_OK)
    *out_program = program;
  else
    free_program(&program->disposal);
  return status;
}

static yoke_status fail_unknown(json_t *signatures, const char *name) {
  yk_text text = {0};
  const char *kernel;
  json_t *unused;
  yk_text_add(&text, "the source has no kernel '%s'; it has:", name);
  json_object_foreach (signatures, kernel, unused)
    yk_text_add(&text, " %s", kernel);
  if (!json_object_size(signatures))
    yk_text_add(&text, " none");
  return yk_text_fail(&text, YOKE_ERROR_BUILD);
}

yoke_status yk_program_function(yk_program *program, const char *name, yk_function **out_function) {
  YK_LIST_EACH (function, program->functions, yk_function, item)
    if (strcmp(function->name, name) == 0) {
      *out_function = function;
      return YOKE_OK;
    }
  json_t *signatures = json_object_get(program->facts, "kernels");
  yk_signature signature;
  if (!yk_signature_find(signatures, name, &signature))
    return fail_unknown(signatures, name);
  YK_TRY(yk_function_create(program->handle, program->context, name, &signature, out_function));
  yk_list_append(&program->functions, &(*out_function)->item);
  return YOKE_OK;
}
