#include "scheduler/source.h"

#include "devices/piece.h"
#include "devices/text/includes.h"

typedef struct build {
  uv_mutex_t mutex;
  yk_program *program;
  yk_error error;
} build;

struct yk_source {
  yk_scheduler *scheduler;
  yk_key key;
  size_t users; // Under the scheduler's `sources_mutex`.
  char *text, *options;
  bool evades_pieces;
  build builds[];
};

static void destroy(yk_source *source) {
  for (size_t i = 0; i < source->scheduler->station_count; i++) {
    build *own = &source->builds[i];
    if (own->program)
      yk_dispatcher_dispose(source->scheduler->stations[i].dispatcher, &own->program->disposal);
    yk_error_clear(&own->error);
    uv_mutex_destroy(&own->mutex);
  }
  free(source->text);
  free(source->options);
  free(source);
}

static yk_source *create(yk_scheduler *scheduler, yk_key key, const char *text,
                         const char *options) {
  yk_source *source = calloc(1, sizeof *source + scheduler->station_count * sizeof(build));
  if (!source)
    return NULL;
  source->scheduler = scheduler;
  source->key = key;
  for (size_t i = 0; i < scheduler->station_count; i++)
    uv_mutex_init(&source->builds[i].mutex);
  if ((source->text = strdup(text)) && (source->options = strdup(options)) &&
      yk_piece_find_evasion(text, options, &source->evades_pieces) == YOKE_OK &&
      yk_table_set(&scheduler->sources, key, (yk_table_value){.pointer = source}))
    return source;
  destroy(source);
  return NULL;
}

static yk_source *share(yk_scheduler *scheduler, const char *text, const char *options,
                        bool may_create) {
  yk_key key = yk_key_add_text(yk_key_of(text, strlen(text)), options);
  uv_mutex_lock(&scheduler->sources_mutex);
  const yk_table_value *known = yk_table_find(&scheduler->sources, key);
  yk_source *source = known        ? known->pointer
                      : may_create ? create(scheduler, key, text, options)
                                   : NULL;
  if (source)
    source->users++;
  uv_mutex_unlock(&scheduler->sources_mutex);
  return source;
}

yoke_status yk_source_obtain(yk_scheduler *scheduler, const char *text, const char *options,
                             yk_source **out_source) {
  // Most texts are final as they come, and need not be read again for each of their kernels.
  if ((*out_source = share(scheduler, text, options, false)))
    return YOKE_OK;
  yk_text final_text, final_options;
  yoke_status status = yk_includes_resolve(text, options, &final_text, &final_options);
  if (status == YOKE_OK && !(*out_source = share(scheduler, yk_text_string(&final_text),
                                                 yk_text_string(&final_options), true)))
    status = YK_OUT_OF_MEMORY();
  free(final_text.bytes.items);
  free(final_options.bytes.items);
  return status;
}

void yk_source_release(yk_source *source) {
  if (!source)
    return;
  yk_scheduler *scheduler = source->scheduler;
  uv_mutex_lock(&scheduler->sources_mutex);
  bool is_last = --source->users == 0;
  if (is_last)
    yk_table_remove(&scheduler->sources, source->key);
  uv_mutex_unlock(&scheduler->sources_mutex);
  if (is_last)
    destroy(source);
}

const char *yk_source_text(const yk_source *source) {
  return source->text;
}

const char *yk_source_options(const yk_source *source) {
  return source->options;
}

bool yk_source_evades_pieces(const yk_source *source) {
  return source->evades_pieces;
}

static yoke_status build_once(yk_source *source, size_t device) {
  yk_scheduler *scheduler = source->scheduler;
  build *own = &source->builds[device];
  if (own->program || own->error.status)
    return yk_error_raise(&own->error);
  uint64_t start = uv_hrtime();
  yoke_status status =
      yk_program_build(scheduler->stations[device].context, source->text, source->options,
                       scheduler->options.cache_path, &own->program);
  if (status == YOKE_OK)
    yk_log_write(scheduler->log, YOKE_LOG_INFO, "%s: built a program %s in %.3f s",
                 yk_station_name(scheduler, (int)device).text,
                 own->program->was_cached ? "from the cache" : "from source",
                 yk_seconds(uv_hrtime() - start));
  // Only the compiler's verdict would be the same another time.
  if (status == YOKE_ERROR_BUILD)
    yk_error_keep(&own->error, status);
  return status;
}

yoke_status yk_source_function(yk_source *source, size_t device, const char *name,
                               const yk_program **out_program, yk_function **out_function) {
  build *own = &source->builds[device];
  uv_mutex_lock(&own->mutex);
  yoke_status status = build_once(source, device);
  if (status == YOKE_OK)
    status = yk_program_function(own->program, name, out_function);
  *out_program = own->program;
  uv_mutex_unlock(&own->mutex);
  return status;
}
