#include "compiler/program.h"

#include "compiler/build.h"
#include "compiler/footprint/footprints.h"
#include "compiler/text/includes.h"
#include "devices/signals.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct device_build {
  uv_mutex_t mutex;
  yk_build *build;
  yk_error error;
  YK_ARRAY(const char *) kernel_names;
} device_build;

struct yk_program {
  yk_compiler *compiler;
  yk_key key;   // In the compiler's table, or among its parent's derived programs.
  size_t users; // 0 if it is derived.
  yk_program *next_derived;
  yk_source source;
  bool is_direct, evades_pieces;
  atomic_bool expects_analysis, was_saved;
  yk_footprints footprints;
  device_build builds[];
};

yoke_status yk_compiler_start(yk_compiler *compiler, const yk_machine *machine, yk_loop *loop,
                              const char *cache_folder) {
  *compiler = (yk_compiler){.machine = machine, .loop = loop, .cache_folder = cache_folder};
  uv_mutex_init(&compiler->mutex);
  return yk_workers_start(&compiler->builders, "yoke-build",
                          YK_MAX(uv_available_parallelism(), machine->count + 1));
}

yoke_status yk_compiler_find_analyser(yk_compiler *compiler, const char *path) {
  if (path && access(path, X_OK) != 0)
    return YK_FAIL(YOKE_ERROR_INVALID, "the analyser, %s, cannot be run: %s", path,
                   uv_strerror(-errno));
  compiler->analyser =
      (yk_analyser){path ? realpath(path, NULL) : yk_analyser_find(), compiler->cache_folder};
  return path && !compiler->analyser.path ? YK_OUT_OF_MEMORY() : YOKE_OK;
}

void yk_compiler_stop(yk_compiler *compiler) {
  if (!compiler->machine)
    return;
  yk_workers_stop(&compiler->builders);
  yk_table_clear(&compiler->programs);
  free(compiler->analyser.path);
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
      free(own->kernel_names.items);
      uv_mutex_destroy(&own->mutex);
    }
    next = program->next_derived;
    yk_footprints_destroy(&program->footprints);
    free(program->source.bytes.items);
    free(program);
  }
}

static yk_program *create(yk_compiler *compiler, yk_key key, const yk_source *source) {
  size_t count = compiler->machine->count;
  yk_program *program = calloc(1, sizeof *program + count * sizeof(device_build));
  if (!program)
    return NULL;
  program->compiler = compiler;
  program->key = key;
  yk_footprints_init(&program->footprints);
  for (size_t i = 0; i < count; i++)
    uv_mutex_init(&program->builds[i].mutex);
  if (yk_source_append(&program->source, source))
    return program;
  destroy(program);
  return NULL;
}

static yk_unit first_unit(const yk_program *program) {
  yk_unit unit = {0};
  yk_source_next(&program->source, &unit);
  return unit;
}

static bool prepare(yk_program *program, bool is_direct) {
  yk_unit unit = first_unit(program);
  program->is_direct = is_direct;
  return yk_piece_find_evasion(unit.text, unit.options, &program->evades_pieces) == YOKE_OK &&
         yk_table_set(&program->compiler->programs, program->key, (yk_table_value){program});
}

static yk_program *share(yk_compiler *compiler, const yk_source *source, bool is_direct,
                         bool may_create) {
  yk_key key = yk_key_add(yk_source_key(source), &is_direct, sizeof is_direct);
  uv_mutex_lock(&compiler->mutex);
  yk_program *program = yk_table_pointer(&compiler->programs, key);
  if (!program && may_create && (program = create(compiler, key, source)) &&
      !prepare(program, is_direct)) {
    destroy(program);
    program = NULL;
  }
  if (program)
    program->users++;
  uv_mutex_unlock(&compiler->mutex);
  return program;
}

yoke_status yk_source_resolve(yk_source *source, const yoke_source *given) {
  YK_SCOPED_FREE yk_text text = {0}, options = {0};
  YK_TRY(yk_includes_resolve(given, &text, &options));
  return yk_source_add(source, (yk_unit){yk_text_string(&options), yk_text_string(&text)})
             ? YOKE_OK
             : YK_OUT_OF_MEMORY();
}

yoke_status yk_program_share(yk_compiler *compiler, const yk_source *source, bool is_direct,
                             yk_program **out_program) {
  *out_program = share(compiler, source, is_direct, true);
  return *out_program ? YOKE_OK : YK_OUT_OF_MEMORY();
}

yoke_status yk_program_obtain(yk_compiler *compiler, const char *text, const char *options,
                              yk_program **out_program) {
  YK_SCOPED_FREE yk_source given = {0}, final = {0};
  if (!yk_source_add(&given, (yk_unit){options, text}))
    return YK_OUT_OF_MEMORY();
  // Most texts are final as they come, and need not be read again for each of their kernels.
  if ((*out_program = share(compiler, &given, false, false)))
    return YOKE_OK;
  YK_TRY(yk_source_resolve(&final, &(yoke_source){.text = text, .build_options = options}));
  return yk_program_share(compiler, &final, false, out_program);
}

yk_program *yk_program_retain(yk_program *program) {
  uv_mutex_lock(&program->compiler->mutex);
  program->users++;
  uv_mutex_unlock(&program->compiler->mutex);
  return program;
}

const yk_source *yk_program_source(const yk_program *program) {
  return &program->source;
}

yoke_status yk_program_for_pieces(yk_program *program, const yk_piece_shape *shape,
                                  yk_program **out_program) {
  yk_key key = yk_key_of(shape, sizeof *shape);
  YK_SCOPED_FREE yk_text text = {0}, options = {0};
  YK_SCOPED_FREE yk_source source = {0};
  uv_mutex_lock(&program->compiler->mutex);
  yk_program **link = &program->next_derived;
  while (*link && memcmp(&(*link)->key, &key, sizeof key) != 0)
    link = &(*link)->next_derived;
  if (!*link) {
    yk_unit unit = first_unit(program);
    yk_piece_write_source(shape, unit.text, &text);
    // PoCL would print the count of the parent's warnings again, in the midst of the program's
    // output.
    yk_text_add(&options, "%s -w", unit.options);
    if (!text.failed && !options.failed &&
        yk_source_add(&source, (yk_unit){options.bytes.items, text.bytes.items}))
      *link = create(program->compiler, key, &source);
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

const char *yk_program_why_uncut(const yk_program *program) {
  return program->source.unit_count > 1 ? "its program is linked from several sources"
         : program->evades_pieces
             ? "its source has built-in functions or inline assembly of its own for its position"
             : NULL;
}

yoke_status yk_program_compile(yk_program *program, size_t device) {
  yk_context *context = program->compiler->machine->contexts[device];
  yk_context_enter(context);
  yk_signals_guard();
  yoke_status status = yk_executable_check(context, &program->source);
  yk_signals_restore();
  yk_context_leave(context);
  return status;
}

void yk_program_expect_analysis(yk_program *program) {
  program->expects_analysis = true;
}

void yk_program_note_saved(yk_program *program) {
  program->was_saved = true;
}

static yk_reading reading_of(const yk_program *program, const yk_context *context,
                             const char *outcomes) {
  yk_unit unit = first_unit(program);
  return (yk_reading){unit.text, unit.options, outcomes, context->device->address_bits};
}

typedef struct early_analysis {
  yk_task task;
  yk_program *program;
  const yk_context *context;
  char outcomes[];
} early_analysis;

static void analyse_early(yk_task *task) {
  early_analysis *own = YK_CONTAINER(task, early_analysis, task);
  yk_program *program = own->program;
  yk_footprints_find(&program->footprints, &program->compiler->analyser,
                     reading_of(program, own->context, own->outcomes), NULL);
  yk_program_release(program);
  free(own);
}

static void on_outcomes(void *user, const yk_context *context, const char *outcomes) {
  yk_program *program = user;
  early_analysis *own =
      program->expects_analysis ? malloc(sizeof *own + strlen(outcomes) + 1) : NULL;
  if (!own)
    return;
  *own = (early_analysis){.program = yk_program_retain(program), .context = context};
  memcpy(own->outcomes, outcomes, strlen(outcomes) + 1);
  yk_workers_submit(&program->compiler->builders, &own->task, analyse_early);
}

const yk_footprint *yk_program_footprint(yk_program *program, size_t device, const char *name) {
  const char *outcomes = yk_signatures_outcomes(program->builds[device].build->signatures);
  return yk_footprints_find(
      &program->footprints, &program->compiler->analyser,
      reading_of(program, program->compiler->machine->contexts[device], outcomes), name);
}

yoke_status yk_program_member(yk_program *program, size_t device, const char *name,
                              yk_member **out_member) {
  yk_unit unit = first_unit(program);
  return yk_member_read(unit.text, unit.options,
                        yk_signatures_outcomes(program->builds[device].build->signatures), name,
                        out_member);
}

static yoke_status build_once(yk_program *program, size_t device) {
  const yk_machine *machine = program->compiler->machine;
  device_build *own = &program->builds[device];
  if (own->build || own->error.status)
    return yk_error_raise(&own->error);
  uint64_t start = uv_hrtime();
  yk_build *build = NULL;
  yk_build_form form = !program->is_direct  ? YK_BUILD_WITH_ENTRIES
                       : program->was_saved ? YK_BUILD_RESTORED
                                            : YK_BUILD_DIRECT;
  yoke_status status =
      yk_build_create(machine->contexts[device], &program->source, form,
                      program->compiler->cache_folder, on_outcomes, program, &build);
  if ((own->build = build))
    yk_log_write(machine->log, YOKE_LOG_INFO, "%s: built a program %s in %.3f s",
                 yk_device_name(machine, (int)device).text,
                 build->was_cached ? "from the cache" : "from source",
                 yk_seconds(uv_hrtime() - start));
  // Only the compiler's verdict would be the same another time.
  if (status == YOKE_ERROR_BUILD || status == YOKE_ERROR_INVALID)
    yk_error_keep(&own->error, status);
  return status;
}

static device_build *lock(yk_program *program, size_t device) {
  uv_mutex_lock(&program->builds[device].mutex);
  yk_context_enter(program->compiler->machine->contexts[device]);
  return &program->builds[device];
}

static yoke_status unlock(yk_program *program, size_t device, yoke_status status) {
  yk_context_leave(program->compiler->machine->contexts[device]);
  uv_mutex_unlock(&program->builds[device].mutex);
  return status;
}

static yoke_status describe(device_build *own, yoke_program_info *out_info) {
  json_t *signatures = own->build->signatures, *unused;
  const char *name;
  if (!YK_RESERVE(own->kernel_names, json_object_size(signatures) + 1))
    return YK_OUT_OF_MEMORY();
  json_object_foreach (signatures, name, unused)
    if (own->kernel_names.count < json_object_size(signatures))
      own->kernel_names.items[own->kernel_names.count++] = name;
  *out_info = (yoke_program_info){.log = own->build->log ? own->build->log : "",
                                  .kernel_names = own->kernel_names.items,
                                  .kernel_count = own->kernel_names.count};
  return YOKE_OK;
}

yoke_status yk_program_build(yk_program *program, size_t device, yoke_program_info *out_info) {
  device_build *own = lock(program, device);
  yoke_status status = build_once(program, device);
  return unlock(program, device, status == YOKE_OK ? describe(own, out_info) : status);
}

yoke_status yk_program_function(yk_program *program, size_t device, const char *name,
                                yk_function **out_function, yk_key *out_key) {
  device_build *own = lock(program, device);
  yoke_status status = build_once(program, device);
  if (status == YOKE_OK) {
    status = yk_build_function(own->build, name, out_function);
    *out_key = own->build->key;
  }
  return unlock(program, device, status == YOKE_ERROR_INVALID ? YOKE_ERROR_BUILD : status);
}
