#include "compiler/program.h"

#include "compiler/build.h"
#include "compiler/text/includes.h"

#include <stdlib.h>
#include <string.h>

typedef struct device_build {
  uv_mutex_t mutex;
  yk_build *build;
  yk_error error;
} device_build;

struct yk_program {
  yk_compiler *compiler;
  yk_key key;   // In the compiler's table, or among its parent's derived programs.
  size_t users; // 0 if it is derived.
  yk_program *next_derived;
  char *text, *options;
  bool evades_pieces;
  device_build builds[];
};

yoke_status yk_compiler_start(yk_compiler *compiler, const yk_machine *machine, yk_loop *loop,
                              const char *cache_folder) {
  *compiler = (yk_compiler){.machine = machine, .loop = loop, .cache_folder = cache_folder};
  uv_mutex_init(&compiler->mutex);
  return yk_workers_start(&compiler->builders, "yoke-build",
                          YK_MAX(uv_available_parallelism(), machine->count));
}

void yk_compiler_stop(yk_compiler *compiler) {
  if (!compiler->machine)
    return;
  yk_workers_stop(&compiler->builders);
  yk_table_clear(&compiler->programs);
  uv_mutex_destroy(&compiler->mutex);
}

// With those that follow it in a list of derived programs.
static void destroy(yk_program *program) {
  for (yk_program *next; program; program = next) {
    const yk_machine *machine = program->compiler->machine;
    for (size_t i = 0; i < machine->count; i++) {
      device_build *own = &program->builds[i];
      if (own->build)
        yk_dispatcher_dispose(machine->dispatchers[i], &own->build->disposal);
      yk_error_clear(&own->error);
      uv_mutex_destroy(&own->mutex);
    }
    next = program->next_derived;
    free(program->text);
    free(program->options);
    free(program);
  }
}

static yk_program *create(yk_compiler *compiler, yk_key key, const char *text,
                          const char *options) {
  size_t count = compiler->machine->count;
  yk_program *program = calloc(1, sizeof *program + count * sizeof(device_build));
  if (!program)
    return NULL;
  program->compiler = compiler;
  program->key = key;
  for (size_t i = 0; i < count; i++)
    uv_mutex_init(&program->builds[i].mutex);
  if ((program->text = strdup(text)) && (program->options = strdup(options)))
    return program;
  destroy(program);
  return NULL;
}

static yk_program *share(yk_compiler *compiler, const char *text, const char *options,
                         bool may_create) {
  yk_key key = yk_key_add_text(yk_key_of(text, strlen(text)), options);
  uv_mutex_lock(&compiler->mutex);
  yk_program *program = yk_table_pointer(&compiler->programs, key);
  if (!program && may_create && (program = create(compiler, key, text, options)) &&
      (yk_piece_find_evasion(text, options, &program->evades_pieces) != YOKE_OK ||
       !yk_table_set(&compiler->programs, key, (yk_table_value){program}))) {
    destroy(program);
    program = NULL;
  }
  if (program)
    program->users++;
  uv_mutex_unlock(&compiler->mutex);
  return program;
}

yoke_status yk_program_obtain(yk_compiler *compiler, const char *text, const char *options,
                              yk_program **out_program) {
  // Most texts are final as they come, and need not be read again for each of their kernels.
  if ((*out_program = share(compiler, text, options, false)))
    return YOKE_OK;
  YK_SCOPED_FREE yk_text final_text = {0}, final_options = {0};
  YK_TRY(yk_includes_resolve(text, options, &final_text, &final_options));
  *out_program = share(compiler, yk_text_string(&final_text), yk_text_string(&final_options), true);
  return *out_program ? YOKE_OK : YK_OUT_OF_MEMORY();
}

yoke_status yk_program_for_pieces(yk_program *program, const yk_piece_shape *shape,
                                  yk_program **out_program) {
  yk_key key = yk_key_of(shape, sizeof *shape);
  YK_SCOPED_FREE yk_text text = {0};
  uv_mutex_lock(&program->compiler->mutex);
  yk_program **link = &program->next_derived;
  while (*link && memcmp(&(*link)->key, &key, sizeof key) != 0)
    link = &(*link)->next_derived;
  if (!*link) {
    yk_piece_write_source(shape, program->text, &text);
    *link = text.failed ? NULL : create(program->compiler, key, text.bytes.items, program->options);
  }
  *out_program = *link;
  uv_mutex_unlock(&program->compiler->mutex);
  return *out_program ? YOKE_OK : YK_OUT_OF_MEMORY();
}

void yk_program_release(yk_program *program) {
  if (!program)
    return;
  yk_compiler *compiler = program->compiler;
  uv_mutex_lock(&compiler->mutex);
  bool is_last = program->users && --program->users == 0;
  if (is_last)
    yk_table_remove(&compiler->programs, program->key);
  uv_mutex_unlock(&compiler->mutex);
  if (is_last)
    destroy(program);
}

bool yk_program_evades_pieces(const yk_program *program) {
  return program->evades_pieces;
}

static yoke_status build_once(yk_program *program, size_t device) {
  const yk_machine *machine = program->compiler->machine;
  device_build *own = &program->builds[device];
  if (own->build || own->error.status)
    return yk_error_raise(&own->error);
  uint64_t start = uv_hrtime();
  yoke_status status = yk_build_create(machine->contexts[device], program->text, program->options,
                                       program->compiler->cache_folder, &own->build);
  if (status == YOKE_OK)
    yk_log_write(machine->log, YOKE_LOG_INFO, "%s: built a program %s in %.3f s",
                 yk_device_name(machine, (int)device).text,
                 own->build->was_cached ? "from the cache" : "from source",
                 yk_seconds(uv_hrtime() - start));
  // Only the compiler's verdict would be the same another time.
  if (status == YOKE_ERROR_BUILD)
    yk_error_keep(&own->error, status);
  return status;
}

yoke_status yk_program_function(yk_program *program, size_t device, const char *name,
                                yk_function **out_function, yk_key *out_key) {
  device_build *own = &program->builds[device];
  uv_mutex_lock(&own->mutex);
  const yk_context *context = program->compiler->machine->contexts[device];
  yk_context_enter(context);
  yoke_status status = build_once(program, device);
  if (status == YOKE_OK) {
    status = yk_build_function(own->build, name, out_function);
    *out_key = own->build->key;
  }
  yk_context_leave(context);
  uv_mutex_unlock(&own->mutex);
  return status;
}
