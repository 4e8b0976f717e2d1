#include "compiler/build.h"

#include "base/cache.h"
#include "compiler/entry.h"
#include "devices/signals.h"

#include <stdio.h>

#define DESCRIBE "-cl-kernel-arg-info"

// A hash of the code that reads sources and writes kernels, which the build computes.
extern const char yk_generator_revision[];

static bool has_quirk(const yk_build *build, yk_quirk quirk) {
  return build->executable.context->quirks.active & quirk;
}

static void free_build(yk_task *task) {
  yk_build *build = YK_CONTAINER(task, yk_build, disposal);
  YK_LIST_EACH (function, build->functions, yk_function, item)
    yk_function_destroy(function);
  yk_executable_clear(&build->executable);
  json_decref(build->signatures);
  yk_context_release(build->executable.context);
  free(build->log);
  free(build->deferred.bytes.items);
  free(build);
}

// A build while it is made.
typedef struct builder {
  yk_build *build;
  yk_source source; // With the options that the driver needs.
  bool may_defer;
  yk_source written; // What the executable has been built from.
  size_t unit_count; // Of the next two.
  yk_preprocessor *preprocessors;
  yk_analysis *analyses;
} builder;

static void destroy_builder(builder *self) {
  for (size_t i = 0; i < self->unit_count; i++) {
    yk_analysis_destroy(&self->analyses[i]);
    yk_preprocessor_destroy(&self->preprocessors[i]);
  }
  free(self->analyses);
  free(self->preprocessors);
  free(self->written.bytes.items);
  free(self->source.bytes.items);
}

// With entry kernels, warnings are off: the application's were given by the first build, and yoke's
// are not its concern.
static yoke_status build_written(yk_build *build, const yk_source *source, bool has_entries) {
  char options[sizeof build->own_option + sizeof DESCRIBE];
  snprintf(options, sizeof options, "%s %s", build->own_option, has_entries ? "-w" : DESCRIBE);
  return yk_executable_build(&build->executable, source, options);
}

// Writes each unit with the marks of its branches, or once it has been analysed with its entries.
static yoke_status write_and_build(builder *self, const char *prelude, bool has_entries) {
  self->written.bytes.count = self->written.unit_count = 0;
  YK_EACH_UNIT (unit, &self->source) {
    size_t index = self->written.unit_count;
    YK_SCOPED_FREE yk_text text = {0};
    yk_text_add(&text, "%s", prelude);
    if (has_entries)
      yk_entries_write(self->build->signatures, &self->analyses[index],
                       has_quirk(self->build, YK_QUIRK_LOCAL_NAMES), &text);
    else
      yk_preprocessor_write_marked(&self->preprocessors[index], &text);
    if (text.failed ||
        !yk_source_add(&self->written, (yk_unit){unit.options, yk_text_string(&text)}))
      return YK_OUT_OF_MEMORY();
  }
  return build_written(self->build, &self->written, has_entries);
}

// This build also gives errors in the application's own lines.
static yoke_status build_described(builder *self) {
  yk_executable *executable = &self->build->executable;
  yoke_status status = write_and_build(self, "", false);
  if (status != YOKE_ERROR_BUILD || !has_quirk(self->build, YK_QUIRK_DUMMY_PARAMETER))
    return status;
  YK_SCOPED_FREE yk_text dummies = {0};
  YK_TRY(yk_executable_build(executable, &self->source, self->build->own_option));
  YK_TRY(yk_signatures_write_dummies(executable->handle, &dummies));
  return dummies.failed ? YK_OUT_OF_MEMORY()
                        : write_and_build(self, yk_text_string(&dummies), false);
}

static yoke_status read_signatures(builder *self) {
  yk_build *build = self->build;
  size_t count = self->source.unit_count;
  if (!(self->preprocessors = yk_allocate(count, sizeof *self->preprocessors)) ||
      !(self->analyses = yk_allocate(count, sizeof *self->analyses)))
    return YK_OUT_OF_MEMORY();
  YK_EACH_UNIT (unit, &self->source) {
    yk_preprocessor *own = &self->preprocessors[self->unit_count];
    yoke_status status = yk_preprocessor_init(own, unit.text, unit.options);
    own->unit = self->unit_count++;
    YK_TRY(status);
  }
  YK_SCOPED_FREE char *names = NULL;
  YK_TRY(build_described(self));
  if (build->is_direct) // Nobody can ask for the others' warnings.
    YK_TRY(yk_executable_log(&build->executable, &build->log));
  YK_TRY(YK_CL_TEXT(&names, clGetProgramInfo, build->executable.handle, CL_PROGRAM_KERNEL_NAMES));
  for (size_t i = 0; i < count; i++) {
    YK_TRY(yk_preprocessor_run(&self->preprocessors[i], names));
    YK_TRY(yk_analysis_init(&self->analyses[i], &self->preprocessors[i]));
  }
  return yk_signatures_read(build->executable.handle, build->executable.context->device->id,
                            self->analyses, count, has_quirk(build, YK_QUIRK_LOCAL_NAMES),
                            &build->signatures);
}

// A binary is built with the options of its first unit.
static const char *options_of(const builder *self) {
  return self->source.bytes.items;
}

static bool needs_entries(const yk_build *build, json_t *signatures) {
  return !build->is_direct ||
         (has_quirk(build, YK_QUIRK_PLAIN_TYPES) && yk_signatures_have_opaque_typedefs(signatures));
}

static yoke_status build_cached_text(yk_build *build, const yk_source *written, bool has_entries) {
  YK_TRY(build_written(build, written, has_entries));
  return yk_executable_retarget(&build->executable, written->bytes.items);
}

static bool load_text(builder *self, const yk_cache_entry *entry) {
  yk_build *build = self->build;
  yk_source written = yk_source_view(entry->bytes, entry->size);
  bool has_entries = needs_entries(build, entry->facts);
  return written.unit_count && (self->may_defer && !has_entries
                                    ? yk_source_append(&build->deferred, &written)
                                    : build_cached_text(build, &written, has_entries) == YOKE_OK);
}

static bool load(builder *self, const char *folder) {
  yk_build *build = self->build;
  YK_SCOPED(yk_cache_entry_destroy) yk_cache_entry entry = {0};
  if (!yk_cache_load(folder, "program", build->key, &entry))
    return false;
  if (has_quirk(build, YK_QUIRK_NO_BINARIES)
          ? load_text(self, &entry)
          : yk_executable_load(&build->executable, entry.bytes, entry.size, options_of(self)) ==
                YOKE_OK)
    build->signatures = json_incref(entry.facts);
  return build->signatures != NULL;
}

// The text that was built stands in for a binary that the driver could not use.
static void store(const builder *self, const char *folder) {
  const yk_build *build = self->build;
  YK_SCOPED_FREE unsigned char *binary = NULL;
  size_t size = self->written.bytes.count;
  if (has_quirk(build, YK_QUIRK_NO_BINARIES) ||
      yk_executable_binary(&build->executable, &binary, &size) == YOKE_OK)
    yk_cache_store(folder, "program", build->key,
                   &(yk_cache_entry){build->signatures,
                                     binary ? binary : (unsigned char *)self->written.bytes.items,
                                     size, NULL});
}

static bool allows_partial_groups(const char *options) {
  return strstr(options, "-cl-std=") && !strstr(options, "-cl-std=CL1") &&
         !strstr(options, "-cl-uniform-work-group-size");
}

static yoke_status prepare(builder *self, const yk_source *given) {
  yk_build *build = self->build;
  const yk_context *context = build->executable.context;
  build->has_partial_groups = context->device->has_partial_groups;
  YK_EACH_UNIT (unit, given) {
    build->has_partial_groups &= allows_partial_groups(unit.options);
    YK_SCOPED_FREE yk_text options = {0};
    yk_text_add(&options, "%s", unit.options);
    if (has_quirk(build, YK_QUIRK_NO_RESTRICT) && !build->is_direct)
      yk_text_add(&options, " -Drestrict= -D__restrict= -D__restrict__=");
    if (options.failed ||
        !yk_source_add(&self->source, (yk_unit){yk_text_string(&options), unit.text}))
      return YK_OUT_OF_MEMORY();
  }
  const char *parts[] = {yk_generator_revision, context->quirks.names,
                         build->is_direct ? "direct" : "entries"};
  build->key = yk_key_add(context->device->build_identity, self->source.bytes.items,
                          self->source.bytes.count);
  for (size_t i = 0; i < YK_COUNT(parts); i++)
    build->key = yk_key_add_text(build->key, parts[i]);
  // The signatures have the kernels' limits, which follow this one.
  build->key = yk_key_add(build->key, &context->device->work_group_size,
                          sizeof context->device->work_group_size);
  if (has_quirk(build, YK_QUIRK_OWN_BUILDS))
    snprintf(build->own_option, sizeof build->own_option, "-DYOKE_CONTEXT_%u", context->seat);
  return YOKE_OK;
}

static yoke_status load_or_build(yk_build *build, const yk_source *source, bool may_defer,
                                 const char *folder, yk_build_listener *listener, void *user) {
  YK_SCOPED(destroy_builder) builder self = {.build = build, .may_defer = may_defer};
  YK_TRY(prepare(&self, source));
  if ((build->was_cached = load(&self, folder)))
    return YOKE_OK;
  YK_TRY(read_signatures(&self));
  if (!build->is_direct && json_object_size(build->signatures))
    listener(user, build->executable.context, yk_signatures_outcomes(build->signatures));
  if (needs_entries(build, build->signatures))
    YK_TRY(write_and_build(&self, "", true));
  YK_TRY(yk_executable_retarget(&build->executable, options_of(&self)));
  if (folder)
    store(&self, folder);
  return YOKE_OK;
}

yoke_status yk_build_create(yk_context *context, const yk_source *source, yk_build_form form,
                            const char *cache_folder, yk_build_listener *listener, void *user,
                            yk_build **out_build) {
  yk_build *build = calloc(1, sizeof *build);
  if (!build)
    return YK_OUT_OF_MEMORY();
  build->disposal.run = free_build;
  build->executable.context = yk_context_retain(context);
  build->is_direct = form != YK_BUILD_WITH_ENTRIES;
  yk_signals_guard();
  yoke_status status =
      load_or_build(build, source, form == YK_BUILD_RESTORED, cache_folder, listener, user);
  yk_signals_restore();
  if (status != YOKE_OK) {
    free_build(&build->disposal);
    return status;
  }
  build->is_direct = !needs_entries(build, build->signatures);
  *out_build = build;
  return YOKE_OK;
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

static yoke_status open_deferred(yk_function *function) {
  yk_build *build = function->user;
  if (!build->executable.handle) {
    yk_signals_guard();
    yoke_status status = build_cached_text(build, &build->deferred, false);
    yk_signals_restore();
    if (status != YOKE_OK) {
      yk_executable_clear(&build->executable);
      return status;
    }
  }
  yk_signature signature;
  yk_signature_find(build->signatures, function->name, &signature);
  return yk_function_open_direct(function, build->executable.handle, &signature);
}

yoke_status yk_build_function(yk_build *build, const char *name, yk_function **out_function) {
  YK_LIST_EACH (function, build->functions, yk_function, item)
    if (strcmp(function->name, name) == 0) {
      *out_function = function;
      return YOKE_OK;
    }
  yk_signature signature;
  if (!yk_signature_find(build->signatures, name, &signature))
    return fail_unknown(build->signatures, name);
  signature.is_direct = build->is_direct;
  bool is_deferred = build->deferred.unit_count;
  YK_TRY(yk_function_create(is_deferred ? NULL : build->executable.handle,
                            build->executable.context, name, &signature, out_function));
  (*out_function)->open = is_deferred ? open_deferred : NULL;
  (*out_function)->user = build;
  (*out_function)->has_partial_groups = build->has_partial_groups;
  yk_list_append(&build->functions, &(*out_function)->item);
  return YOKE_OK;
}
