#include "compiler/footprint/footprints.h"

void yk_footprints_init(yk_footprints *self) {
  *self = (yk_footprints){0};
  uv_mutex_init(&self->mutex);
}

static void destroy_result(void *record) {
  json_decref(*(json_t **)record);
}

static void destroy_kernel(void *record) {
  yk_footprint_destroy(*(yk_footprint **)record);
}

void yk_footprints_destroy(yk_footprints *self) {
  yk_table_clear_records(&self->kernels, destroy_kernel);
  yk_table_clear_records(&self->results, destroy_result);
  uv_mutex_destroy(&self->mutex);
}

const yk_footprint *yk_footprints_find(yk_footprints *self, const yk_analyser *analyser,
                                       yk_reading reading, const char *kernel) {
  yk_key key = yk_key_add_text(yk_key_of(&reading.address_bits, sizeof reading.address_bits),
                               reading.outcomes);
  uv_mutex_lock(&self->mutex);
  json_t **result = yk_table_record(&self->results, key, sizeof(json_t *));
  if (result && !*result)
    *result = yk_analyser_run(analyser, reading);
  yk_footprint **own =
      result && *result && kernel
          ? yk_table_record(&self->kernels, yk_key_add_text(key, kernel), sizeof(yk_footprint *))
          : NULL;
  if (own && !*own)
    *own = yk_footprint_read(*result, kernel);
  const yk_footprint *found = own ? *own : NULL;
  uv_mutex_unlock(&self->mutex);
  return found;
}
