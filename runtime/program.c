// The program handle, and its saved form.
#include "base/checks.h"
#include "base/process.h"
#include "runtime/runtime.h"
#include "scheduler/graph/derived.h"

// A saved program is this line, a line with the hash of the rest, and then each unit's options and
// text, every one with a NUL.
#define FORMAT "yoke program "
#define VERSION_1 FORMAT "1\n"

enum {
  HEAD_BYTES = sizeof VERSION_1 - 1 + YK_KEY_TEXT_BYTES
};

struct yoke_program {
  yk_refcount refcount;
  yoke_runtime *runtime;
  yk_program *direct, *with_entries;
};

static yoke_status create(yoke_runtime *runtime, const yk_source *source,
                          yoke_program **out_program) {
  if (source->unit_count > YOKE_MAX_SOURCES)
    return YK_FAIL(YOKE_ERROR_INVALID, "a program has at most %d sources", YOKE_MAX_SOURCES);
  yoke_program *program = calloc(1, sizeof *program);
  if (!program)
    return YK_OUT_OF_MEMORY();
  yoke_runtime_retain(program->runtime = runtime);
  yoke_status status = yk_program_share(&runtime->compiler, source, true, &program->direct);
  if (status == YOKE_OK)
    status = yk_program_share(&runtime->compiler, source, false, &program->with_entries);
  if (status == YOKE_OK)
    *out_program = program;
  else
    yoke_program_release(program);
  return status;
}

static yoke_status check_headers(const yoke_source *source) {
  for (size_t i = 0; i < source->header_count; i++) {
    if (!source->headers || !source->headers[i].name)
      return YK_FAIL(YOKE_ERROR_INVALID, "header %zu has no name", i);
    if (yk_runtime_check_source(source->headers[i].text) != YOKE_OK)
      return YK_FAIL(YOKE_ERROR_INVALID, "header %zu: %s", i, yoke_last_error());
  }
  return YOKE_OK;
}

yoke_status yoke_program_create(yoke_runtime *runtime, const yoke_source *source,
                                yoke_program **out_program) {
  YK_CLEAR_OUT(out_program);
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  YK_TRY(yk_process_check());
  yoke_source whole;
  YK_SCOPED_FREE yk_source final = {0};
  YK_TRY(YK_READ_SIZED(&whole, source, header_count));
  YK_TRY(yk_runtime_check_source(whole.text));
  YK_TRY(check_headers(&whole));
  YK_TRY(yk_source_resolve(&final, &whole));
  return create(runtime, &final, out_program);
}

yoke_status yoke_program_link(yoke_program *const *programs, size_t count,
                              yoke_program **out_program) {
  YK_CLEAR_OUT(out_program);
  YK_TRY(yk_process_check());
  if (!programs || !count || count > YOKE_MAX_SOURCES)
    return YK_FAIL(YOKE_ERROR_INVALID, "a link takes 1 to %d programs", YOKE_MAX_SOURCES);
  YK_SCOPED_FREE yk_source all = {0};
  for (size_t i = 0; i < count && all.unit_count <= YOKE_MAX_SOURCES; i++) {
    if (!programs[i])
      return YK_NULL_HANDLE("the program");
    if (programs[i]->runtime != programs[0]->runtime)
      return YK_FAIL(YOKE_ERROR_INVALID, "program %zu belongs to another runtime", i);
    if (!yk_source_append(&all, yk_program_source(programs[i]->direct)))
      return YK_OUT_OF_MEMORY();
  }
  return create(programs[0]->runtime, &all, out_program);
}

static yoke_status check(const yoke_program *program, size_t device) {
  if (!program)
    return YK_NULL_HANDLE("the program");
  YK_TRY(yk_process_check());
  return yk_runtime_check_device(program->runtime, device);
}

yoke_status yoke_program_compile(yoke_program *program, size_t device) {
  YK_TRY(check(program, device));
  return yk_program_compile(program->direct, device);
}

yoke_status yoke_program_build(yoke_program *program, size_t device, yoke_program_info *out_info) {
  yoke_program_info info;
  YK_TRY(check(program, device));
  YK_TRY(yk_program_build(program->direct, device, &info));
  return YK_WRITE_SIZED(out_info, &info, kernel_count);
}

// `primary` may be YOKE_ANY_DEVICE. The caller releases the kernel even after a failure.
static yoke_status create_form(yoke_runtime *runtime, yk_program *program, const char *name,
                               size_t primary, yk_kernel **out_kernel) {
  YK_TRY(yk_runtime_create_kernel(runtime, name, &(yoke_variant){0}, 1, out_kernel));
  yk_kernel *kernel = *out_kernel;
  kernel->has_primary = primary != YOKE_ANY_DEVICE;
  yk_kernel_set_program(kernel, yk_program_retain(program));
  kernel->primary = primary;
  return kernel->has_primary && runtime->settings.options.policy == YOKE_POLICY_AUTO
             ? yk_derive_early(kernel, runtime->costs)
             : YOKE_OK;
}

yoke_status yoke_program_kernel_for(yoke_program *program, const char *name, size_t primary,
                                    yoke_kernel **out_kernel) {
  YK_CLEAR_OUT(out_kernel);
  YK_TRY(check(program, primary == YOKE_ANY_DEVICE ? 0 : primary));
  YK_TRY(yk_check_name(name));
  yk_kernel *own = NULL, *direct = NULL;
  yoke_status status = create_form(program->runtime, program->with_entries, name, primary, &own);
  if (status == YOKE_OK)
    status = create_form(program->runtime, program->direct, name, primary, &direct);
  return yk_runtime_hand_out_kernel(program->runtime, name, status, own, direct, out_kernel);
}

yoke_status yoke_program_kernel(yoke_program *program, const char *name, yoke_kernel **out_kernel) {
  return yoke_program_kernel_for(program, name, YOKE_ANY_DEVICE, out_kernel);
}

static void write_head(const yk_source *source, char out_head[HEAD_BYTES]) {
  yk_key_format(yk_source_key(source), stpcpy(out_head, VERSION_1));
  out_head[HEAD_BYTES - 1] = '\n';
}

yoke_status yoke_program_save(const yoke_program *program, void *out_bytes, size_t capacity,
                              size_t *out_size) {
  YK_TRY(check(program, 0));
  if (!out_size)
    return YK_FAIL(YOKE_ERROR_INVALID, "out_size is NULL");
  const yk_source *source = yk_program_source(program->direct);
  *out_size = HEAD_BYTES + source->bytes.count;
  if (out_bytes && capacity >= *out_size) {
    write_head(source, out_bytes);
    memcpy((char *)out_bytes + HEAD_BYTES, source->bytes.items, source->bytes.count);
  }
  return YOKE_OK;
}

yoke_status yoke_program_load(yoke_runtime *runtime, const void *bytes, size_t size,
                              yoke_program **out_program) {
  YK_CLEAR_OUT(out_program);
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  YK_TRY(yk_process_check());
  if (!bytes || size < HEAD_BYTES || memcmp(bytes, FORMAT, strlen(FORMAT)) != 0)
    return YK_FAIL(YOKE_ERROR_INVALID, "the bytes are not a saved program");
  if (memcmp(bytes, VERSION_1, strlen(VERSION_1)) != 0)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "the program was saved by a later release of yoke, or as text");
  char head[HEAD_BYTES];
  yk_source source = yk_source_view((const char *)bytes + HEAD_BYTES, size - HEAD_BYTES);
  write_head(&source, head);
  if (!source.unit_count || memcmp(bytes, head, sizeof head) != 0)
    return YK_FAIL(YOKE_ERROR_INVALID, "the saved program has been cut short or changed");
  YK_TRY(create(runtime, &source, out_program));
  if (runtime->settings.options.device_timeout <= 0) // Or else it would cover the build.
    yk_program_note_saved((*out_program)->direct);
  return YOKE_OK;
}

void yoke_program_retain(yoke_program *program) {
  if (program)
    yk_retain(&program->refcount);
}

void yoke_program_release(yoke_program *program) {
  if (!program || yk_process_is_forked() || !yk_release(&program->refcount))
    return;
  yoke_runtime *runtime = program->runtime;
  yk_program_release(program->direct);
  yk_program_release(program->with_entries);
  free(program);
  yoke_runtime_release(runtime);
}
