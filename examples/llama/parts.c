#include "examples/llama/parts.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SUFFIX "-%05zu-of-%05zu.gguf"

enum {
  MAX_PARTS = 1024,
  SUFFIX_LENGTH = sizeof "-00001-of-00001.gguf" - 1
};

static yoke_status check_part(const gguf_file *file, size_t number, size_t count) {
  size_t found;
  LLAMA_TRY(gguf_integer(file, "split.count", count, count, &found));
  return gguf_integer(file, "split.no", number, number, &found);
}

static yoke_status open_part(const char *any_path, size_t number, size_t count,
                             gguf_file *out_file) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s" SUFFIX, (int)strlen(any_path) - SUFFIX_LENGTH, any_path,
           number + 1, count);
  yoke_status status = gguf_open(path, out_file);
  if (status == YOKE_OK)
    status = check_part(out_file, number, count);
  return status == YOKE_OK ? YOKE_OK
                           : yoke_fail(status, "part %zu of %zu, %s: %s", number + 1, count, path,
                                       yoke_last_error());
}

static yoke_status gather_tensors(gguf_file *first) {
  size_t count = first->tensor_names.count, total = count;
  for (size_t i = 0; i < first->later_count; i++)
    total += first->later_parts[i].tensor_names.count;
  llama_tensor *tensors = reallocarray(first->tensors, total + 1, sizeof *tensors);
  if (!tensors)
    return llama_out_of_memory();
  first->tensors = tensors;
  for (const gguf_file *part = first->later_parts; part < first->later_parts + first->later_count;
       part++)
    for (size_t i = 0; i < part->tensor_names.count; i++)
      tensors[count++] = part->tensors[i];
  llama_index *names = &first->tensor_names;
  free(names->entries);
  LLAMA_TRY(llama_index_reserve(names, total));
  for (names->count = 0; names->count < count; names->count++)
    names->entries[names->count] =
        (llama_entry){tensors[names->count].name, (uint32_t)names->count};
  const llama_entry *twin = llama_index_sort(names);
  return twin ? llama_refuse("tensor %s is in two parts", llama_show(twin->text).string) : YOKE_OK;
}

// Some tensors are optional, so the model would not miss every one that a wrong part lacks.
static yoke_status check_total(const gguf_file *first) {
  size_t found = first->tensor_names.count, promised = found;
  LLAMA_TRY(gguf_optional_integer(first, "split.tensors.count", 0, SIZE_MAX, &promised));
  return found == promised ? YOKE_OK
                           : llama_refuse("the parts hold %zu tensors, and the first counts %zu",
                                          found, promised);
}

yoke_status gguf_open_parts(const char *path, gguf_file *out_file) {
  size_t count = 0, number = 0, length = strlen(path);
  LLAMA_TRY(gguf_open(path, out_file));
  LLAMA_TRY(gguf_optional_integer(out_file, "split.count", 0, MAX_PARTS, &count));
  if (count < 2)
    return YOKE_OK;
  LLAMA_TRY(gguf_integer(out_file, "split.no", 0, count - 1, &number));
  char suffix[64];
  snprintf(suffix, sizeof suffix, SUFFIX, number + 1, count);
  if (length < SUFFIX_LENGTH || strcmp(path + length - SUFFIX_LENGTH, suffix) != 0)
    return llama_refuse("this is part %zu of %zu, so its name must end in %s", number + 1, count,
                        suffix);
  gguf_close(out_file);
  LLAMA_TRY(open_part(path, 0, count, out_file));
  if (!(out_file->later_parts = calloc(count, sizeof *out_file->later_parts)))
    return llama_out_of_memory();
  for (size_t i = 1; i < count; i++)
    LLAMA_TRY(open_part(path, i, count, &out_file->later_parts[out_file->later_count++]));
  LLAMA_TRY(gather_tensors(out_file));
  return check_total(out_file);
}
