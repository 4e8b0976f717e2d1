#include "examples/llama/gguf.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "The file is used as it lies.");

enum {
  INT8 = 1,
  INT16 = 3,
  INT32 = 5,
  FLOAT32 = 6,
  STRING = 8,
  ARRAY = 9,
  FLOAT64 = 12
};

// The bytes of each type of value; for a string or an array, those of an empty one.
static const uint8_t least_bytes[] = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

enum {
  MAX_ENTRIES = 1 << 16,  // Keys, and tensors.
  MAX_ELEMENTS = 1 << 26, // Strings and arrays within arrays, in all.
  MAX_NESTING = 8,
  MAX_DIMENSIONS = 4,
  LEAST_KEY_BYTES = 13,
  LEAST_TENSOR_BYTES = 24
};

// ---- Parsing -----------------------------------------------------------------------------------

typedef struct cursor {
  const uint8_t *bytes;
  size_t size, offset;
  size_t elements;
  const char *part; // What is being read, and the latest name in it, for messages.
  llama_text name;
} cursor;

static yoke_status take(cursor *self, uint64_t size, const uint8_t **out_bytes) {
  if (size > self->size - self->offset)
    return llama_refuse("the file is truncated or damaged: %s%s needs %" PRIu64
                        " bytes at byte %zu of %zu",
                        self->part, llama_show(self->name).string, size, self->offset, self->size);
  *out_bytes = self->bytes + self->offset;
  self->offset += size;
  return YOKE_OK;
}

static yoke_status read_number(cursor *self, size_t size, uint64_t *out_number) {
  const uint8_t *bytes;
  LLAMA_TRY(take(self, size, &bytes));
  *out_number = 0;
  memcpy(out_number, bytes, size);
  return YOKE_OK;
}

static yoke_status read_text(cursor *self, llama_text *out_text) {
  uint64_t length;
  const uint8_t *bytes;
  LLAMA_TRY(read_number(self, 8, &length));
  LLAMA_TRY(take(self, length, &bytes));
  *out_text = (llama_text){(const char *)bytes, length};
  return YOKE_OK;
}

// Reads the name of an entry, and from then on mentions it as `part`.
static yoke_status read_name(cursor *self, const char *part, llama_index *index) {
  self->part = "a name";
  self->name = (llama_text){0};
  LLAMA_TRY(read_text(self, &self->name));
  self->part = part;
  index->entries[index->count] = (llama_entry){self->name, (uint32_t)index->count};
  index->count++;
  return YOKE_OK;
}

static yoke_status read_count(cursor *self, const char *things, size_t bytes_each, size_t most,
                              size_t *out_count) {
  uint64_t count;
  LLAMA_TRY(read_number(self, 8, &count));
  if (count > (self->size - self->offset) / bytes_each)
    return llama_refuse("the file is truncated or damaged: %s%s counts %" PRIu64
                        " %s, which %zu bytes cannot hold",
                        self->part, llama_show(self->name).string, count, things, self->size);
  if (count > most)
    return llama_refuse("%s%s counts %" PRIu64 " %s, and the limit is %zu", self->part,
                        llama_show(self->name).string, count, things, most);
  *out_count = count;
  return YOKE_OK;
}

static yoke_status read_type(cursor *self, uint32_t *out_type) {
  uint64_t type;
  LLAMA_TRY(read_number(self, 4, &type));
  if (type >= sizeof least_bytes)
    return llama_refuse("key %s has the unknown value type %" PRIu64, llama_show(self->name).string,
                        type);
  *out_type = (uint32_t)type;
  return YOKE_OK;
}

static yoke_status read_value(cursor *self, uint32_t type, size_t depth, gguf_value *out_value) {
  gguf_value value = {type, type == ARRAY, 1, NULL}, inner;
  if (depth > MAX_NESTING)
    return llama_refuse("key %s nests arrays over %d deep", llama_show(self->name).string,
                        MAX_NESTING);
  if (value.is_array)
    LLAMA_TRY(read_type(self, &value.type));
  bool is_plain = value.type != STRING && value.type != ARRAY;
  if (value.is_array) {
    LLAMA_TRY(read_count(self, "elements", least_bytes[value.type],
                         is_plain ? SIZE_MAX : MAX_ELEMENTS - self->elements, &value.count));
    self->elements += is_plain ? 0 : value.count;
  }
  LLAMA_TRY(take(self, is_plain ? value.count * least_bytes[value.type] : 0, &value.data));
  llama_text text;
  for (size_t i = 0; i < value.count && !is_plain; i++)
    LLAMA_TRY(value.type == STRING ? read_text(self, &text)
                                   : read_value(self, ARRAY, depth + 1, &inner));
  *out_value = value;
  return YOKE_OK;
}

static yoke_status read_header(cursor *self, size_t *out_tensors, size_t *out_keys) {
  if (self->size >= 4 && memcmp(self->bytes, "GGUF", 4) != 0)
    return llama_refuse(
        "this is not a GGUF file: it starts with '%s'",
        llama_show((llama_text){(const char *)self->bytes, LLAMA_MIN(self->size, (size_t)32)})
            .string);
  uint64_t magic, version;
  LLAMA_TRY(read_number(self, 4, &magic));
  LLAMA_TRY(read_number(self, 4, &version));
  if (version == 3 << 24)
    return llama_refuse("big-endian GGUF files are not supported");
  if (version != 3)
    return llama_refuse("GGUF version %" PRIu64 " is not supported, only version 3", version);
  LLAMA_TRY(read_count(self, "tensors", LEAST_TENSOR_BYTES, MAX_ENTRIES, out_tensors));
  return read_count(self, "keys", LEAST_KEY_BYTES, MAX_ENTRIES, out_keys);
}

static yoke_status sort_names(llama_index *index, const char *kind) {
  const llama_entry *twin = llama_index_sort(index);
  return twin ? llama_refuse("%s %s is there twice", kind, llama_show(twin->text).string) : YOKE_OK;
}

static yoke_status read_keys(cursor *self, size_t count, gguf_file *file) {
  LLAMA_TRY(llama_index_reserve(&file->keys, count));
  if (!(file->values = calloc(count + 1, sizeof *file->values)))
    return llama_out_of_memory();
  for (size_t i = 0; i < count; i++) {
    uint32_t type;
    LLAMA_TRY(read_name(self, "key ", &file->keys));
    LLAMA_TRY(read_type(self, &type));
    LLAMA_TRY(read_value(self, type, 0, &file->values[i]));
  }
  return sort_names(&file->keys, "key");
}

// Where a tensor says it is, from the start of the data.
typedef struct placement {
  uint64_t offset;
  llama_tensor *tensor;
} placement;

static yoke_status read_tensor(cursor *self, placement *place) {
  llama_shown name = llama_show(self->name);
  uint64_t dimensions, type, width = 1, weights = 1;
  LLAMA_TRY(read_number(self, 4, &dimensions));
  if (dimensions > MAX_DIMENSIONS)
    return llama_refuse("tensor %s has %" PRIu64 " dimensions", name.string, dimensions);
  for (uint64_t i = 0, size; i < dimensions; i++) {
    LLAMA_TRY(read_number(self, 8, &size));
    if (size == 0 || size > SIZE_MAX / sizeof(float) / weights)
      return llama_refuse("tensor %s has the impossible size %" PRIu64, name.string, size);
    width = i ? width : size;
    weights *= size;
  }
  LLAMA_TRY(read_number(self, 4, &type));
  llama_encoding encoding = llama_encoding_of((uint32_t)type);
  if (!encoding.block_weights)
    return llama_refuse("tensor %s has type %" PRIu64
                        " (%s); the supported types are F32, F16, BF16, Q8_0, Q5_0, Q5_1, Q4_0, "
                        "Q4_1, Q6_K, Q5_K and Q4_K",
                        name.string, type, encoding.name);
  if (width % encoding.block_weights)
    return llama_refuse("tensor %s has rows of %" PRIu64 ", which are not whole blocks of %s",
                        name.string, width, encoding.name);
  *place->tensor = (llama_tensor){self->name, (llama_type)type, width, weights / width, NULL};
  return read_number(self, 8, &place->offset);
}

static int compare_offsets(const void *left, const void *right) {
  uint64_t a = ((const placement *)left)->offset, b = ((const placement *)right)->offset;
  return (a > b) - (a < b);
}

static yoke_status place_tensors(const cursor *self, const gguf_file *file, placement *places) {
  size_t alignment = 32, count = file->tensor_names.count;
  LLAMA_TRY(gguf_optional_integer(file, "general.alignment", 8, 1 << 30, &alignment));
  if (alignment % 8)
    return llama_refuse("general.alignment is %zu, which is not a multiple of 8", alignment);
  size_t start = LLAMA_MIN((self->offset + alignment - 1) / alignment * alignment, self->size);
  qsort(places, count, sizeof *places, compare_offsets);
  for (size_t i = 0, used = 0, room = self->size - start; i < count; i++) {
    llama_tensor *tensor = places[i].tensor;
    llama_shown name = llama_show(tensor->name);
    uint64_t offset = places[i].offset, bytes = llama_tensor_bytes(tensor);
    if (offset > room || bytes > room - offset)
      return llama_refuse("the file is truncated or damaged: tensor %s has %" PRIu64
                          " bytes at offset %" PRIu64 " of data that ends at %zu",
                          name.string, bytes, offset, room);
    if (offset % alignment || offset < used)
      return llama_refuse("tensor %s, at offset %" PRIu64 ", %s", name.string, offset,
                          offset < used ? "overlaps another" : "is not aligned");
    tensor->data = self->bytes + start + offset;
    used = offset + bytes;
  }
  return YOKE_OK;
}

static yoke_status read_tensors(cursor *self, size_t count, gguf_file *file) {
  LLAMA_TRY(llama_index_reserve(&file->tensor_names, count));
  file->tensors = calloc(count + 1, sizeof *file->tensors);
  placement *places = calloc(count + 1, sizeof *places);
  yoke_status status = file->tensors && places ? YOKE_OK : llama_out_of_memory();
  for (size_t i = 0; i < count && status == YOKE_OK; i++) {
    places[i].tensor = &file->tensors[i];
    if ((status = read_name(self, "tensor ", &file->tensor_names)) == YOKE_OK)
      status = read_tensor(self, &places[i]);
  }
  if (status == YOKE_OK)
    status = place_tensors(self, file, places);
  free(places);
  return status == YOKE_OK ? sort_names(&file->tensor_names, "tensor") : status;
}

yoke_status gguf_parse(const uint8_t *bytes, size_t size, gguf_file *out_file) {
  *out_file = (gguf_file){0};
  cursor self = {bytes, size, .part = "the header"};
  size_t tensors, keys;
  LLAMA_TRY(read_header(&self, &tensors, &keys));
  LLAMA_TRY(read_keys(&self, keys, out_file));
  return read_tensors(&self, tensors, out_file);
}

static yoke_status map_file(int descriptor, void **out_mapping, size_t *out_size) {
  struct stat about;
  if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode))
    return llama_refuse("this is not a regular file, so it cannot be mapped");
  if ((*out_size = (size_t)about.st_size) == 0)
    return llama_refuse("the file is empty");
  *out_mapping = mmap(NULL, *out_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  return *out_mapping != MAP_FAILED ? YOKE_OK
                                    : llama_refuse("it cannot be mapped: %s", strerror(errno));
}

yoke_status gguf_open(const char *path, gguf_file *out_file) {
  *out_file = (gguf_file){0};
  // Opening a pipe must not wait for a writer.
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return llama_refuse("%s", strerror(errno));
  void *mapping;
  size_t size;
  yoke_status status = map_file(descriptor, &mapping, &size);
  close(descriptor);
  LLAMA_TRY(status);
  status = gguf_parse(mapping, size, out_file);
  out_file->mapping = mapping;
  out_file->mapped_bytes = size;
  return status;
}

void gguf_close(gguf_file *file) {
  for (size_t i = 0; i < file->later_count; i++)
    gguf_close(&file->later_parts[i]);
  free(file->later_parts);
  free(file->keys.entries);
  free(file->tensor_names.entries);
  free(file->values);
  free(file->tensors);
  if (file->mapping)
    munmap(file->mapping, file->mapped_bytes);
  *file = (gguf_file){0};
}

// ---- Values ------------------------------------------------------------------------------------

enum {
  TEXT_TYPES = 1 << STRING,
  REAL_TYPES = 1 << FLOAT32 | 1 << FLOAT64,
  INTEGER_TYPES = ~(TEXT_TYPES | REAL_TYPES | 1 << ARRAY)
};

bool gguf_has(const gguf_file *file, const char *key) {
  return llama_index_find(&file->keys, llama_text_of(key)) != LLAMA_ABSENT;
}

static yoke_status find_value(const gguf_file *file, const char *key, int types, bool is_array,
                              const char *wanted, gguf_value *out_value) {
  uint32_t place = llama_index_find(&file->keys, llama_text_of(key));
  if (place == LLAMA_ABSENT)
    return llama_refuse("key %s is missing", key);
  *out_value = file->values[place];
  bool suits = types & 1 << out_value->type && out_value->is_array == is_array;
  return suits ? YOKE_OK : llama_refuse("key %s is not %s", key, wanted);
}

static llama_text text_at(const void *data) {
  uint64_t length;
  memcpy(&length, data, sizeof length);
  return (llama_text){(const char *)data + sizeof length, length};
}

yoke_status gguf_text(const gguf_file *file, const char *key, llama_text *out_text) {
  gguf_value value;
  LLAMA_TRY(find_value(file, key, TEXT_TYPES, false, "a string", &value));
  *out_text = text_at(value.data);
  return YOKE_OK;
}

yoke_status gguf_real(const gguf_file *file, const char *key, double *out_value) {
  gguf_value value;
  LLAMA_TRY(find_value(file, key, REAL_TYPES, false, "a floating-point number", &value));
  float single;
  memcpy(&single, value.data, sizeof single);
  *out_value = single;
  if (value.type == FLOAT64)
    memcpy(out_value, value.data, sizeof *out_value);
  return YOKE_OK;
}

int64_t gguf_element(const gguf_value *array, size_t index) {
  int64_t bits = 0;
  memcpy(&bits, array->data + index * least_bytes[array->type], least_bytes[array->type]);
  return array->type == INT8    ? (int8_t)bits
         : array->type == INT16 ? (int16_t)bits
         : array->type == INT32 ? (int32_t)bits
                                : bits;
}

yoke_status gguf_integer(const gguf_file *file, const char *key, size_t least, size_t most,
                         size_t *out_value) {
  gguf_value value;
  LLAMA_TRY(find_value(file, key, INTEGER_TYPES, false, "an integer", &value));
  int64_t number = gguf_element(&value, 0);
  if (number < 0 || (size_t)number < least || (size_t)number > most)
    return llama_refuse("%s is %" PRId64 ", and must be from %zu to %zu", key, number, least, most);
  *out_value = (size_t)number;
  return YOKE_OK;
}

yoke_status gguf_optional_integer(const gguf_file *file, const char *key, size_t least, size_t most,
                                  size_t *value) {
  return gguf_has(file, key) ? gguf_integer(file, key, least, most, value) : YOKE_OK;
}

yoke_status gguf_texts(const gguf_file *file, const char *key, size_t most, llama_text **out_texts,
                       size_t *out_count) {
  gguf_value value;
  LLAMA_TRY(find_value(file, key, TEXT_TYPES, true, "an array of strings", &value));
  if (value.count > most)
    return llama_refuse("%s has %zu entries, and the limit is %zu", key, value.count, most);
  llama_text *texts = *out_texts = calloc(value.count + 1, sizeof *texts);
  if (!texts)
    return llama_out_of_memory();
  for (size_t i = 0; i < value.count; i++)
    texts[i] = text_at(i ? texts[i - 1].bytes + texts[i - 1].length : (const char *)value.data);
  *out_count = value.count;
  return YOKE_OK;
}

yoke_status gguf_integers(const gguf_file *file, const char *key, gguf_value *out_array) {
  return find_value(file, key, INTEGER_TYPES, true, "an array of integers", out_array);
}
