// The application's own entries in the cache.
#include "base/cache.h"

#include "base/checks.h"
#include "runtime/runtime.h"

#include <stdio.h>

enum {
  MAX_TEXT_BYTES = 1 << 20
};

static yoke_status key_for(const yoke_runtime *runtime, size_t device, const char *key,
                           yk_key *out_key) {
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  YK_TRY(yk_runtime_check_device(runtime, device));
  if (!key)
    return YK_FAIL(YOKE_ERROR_INVALID, "the key is NULL");
  *out_key = yk_key_add_text(runtime->machine.contexts[device]->device->build_identity, key);
  return YOKE_OK;
}

yoke_status yoke_cache_store(yoke_runtime *runtime, size_t device, const char *key,
                             const char *text) {
  yk_key hash;
  YK_TRY(key_for(runtime, device, key, &hash));
  if (!text || strnlen(text, MAX_TEXT_BYTES + 1) > MAX_TEXT_BYTES)
    return YK_FAIL(YOKE_ERROR_INVALID, "the text is NULL, or has over %d bytes", MAX_TEXT_BYTES);
  yk_cache_entry entry = {json_object(), (const unsigned char *)text, strlen(text), NULL};
  yoke_status status = yk_cache_store(runtime->settings.options.cache_path, "text", hash, &entry);
  json_decref(entry.facts);
  return status;
}

size_t yoke_cache_load(yoke_runtime *runtime, size_t device, const char *key, char *out_text,
                       size_t capacity) {
  yk_key hash;
  yk_cache_entry entry = {0};
  bool is_found = key_for(runtime, device, key, &hash) == YOKE_OK &&
                  yk_cache_load(runtime->settings.options.cache_path, "text", hash, &entry);
  int length =
      snprintf(out_text, out_text ? capacity : 0, "%s", is_found ? (const char *)entry.bytes : "");
  yk_cache_entry_destroy(&entry);
  return (size_t)length;
}
