// The GGUF reader and the model's checks, on sound and damaged files.
#include "examples/llama/parts.h"
#include "examples/llama/tokeniser.h"
#include "tests/llama/specimen.h"
#include "tests/support/support.h"

#include <stdlib.h>

// Reads a copy of exactly `size` bytes, so that the sanitizer sees a read beyond them.
static yoke_status load(const uint8_t *bytes, size_t size) {
  uint8_t *copy = memcpy(malloc(size + !size), bytes, size);
  gguf_file file;
  llama_model model = {0};
  llama_tokeniser *tokeniser = NULL;
  yoke_status status = gguf_parse(copy, size, &file);
  if (status == YOKE_OK)
    status = llama_model_load(&file, &model);
  if (status == YOKE_OK)
    status = llama_tokeniser_load(&file, &tokeniser);
  llama_tokeniser_free(tokeniser);
  llama_model_free(&model);
  gguf_close(&file);
  free(copy);
  return status;
}

static void check_tensor(const llama_tensor *read, const llama_tensor *truth) {
  float row[512];
  for (size_t i = 0; i < truth->rows; i++) {
    llama_tensor_row(read, i, row);
    const float *expected = (const float *)truth->data + i * truth->width;
    bool same = true;
    for (size_t j = 0; j < truth->width; j++)
      same &= row[j] == expected[j];
    cr_assert(same, "row %zu of %s", i, llama_show(read->name).string);
  }
}

Test(reader, every_type_gives_the_numbers_that_were_written) {
  const specimen_kind *kinds[] = {&float_kind, &quantised_kind, &biased_kind};
  for (size_t i = 0; i < LLAMA_COUNT(kinds); i++) {
    specimen made = specimen_make(kinds[i]);
    specimen_save(&made, scratch_path("model.gguf"));
    gguf_file file;
    llama_model model;
    OK(gguf_open(scratch_path("model.gguf"), &file));
    OK(llama_model_load(&file, &model));
    check_tensor(&model.embedding, &made.truth.embedding);
    check_tensor(&model.output, &made.truth.output);
    for (size_t role = 0; role < LLAMA_ROLES; role++)
      check_tensor(&model.layers[1].tensors[role], &made.truth.layers[1].tensors[role]);
    llama_model_free(&model);
    gguf_close(&file);
    specimen_free(&made);
  }
}

static void save_part_of(specimen_kind kind, const char *name, size_t part, size_t parts) {
  kind.part = part;
  kind.parts = parts;
  specimen made = specimen_make(&kind);
  specimen_save(&made, scratch_path(name));
  specimen_free(&made);
}

static void save_part(const char *name, size_t part, size_t parts) {
  save_part_of(float_kind, name, part, parts);
}

static void expect_bad_parts(const char *name, const char *message) {
  gguf_file file;
  FAILS(gguf_open_parts(scratch_path(name), &file), YOKE_ERROR_INVALID, message);
  gguf_close(&file);
}

Test(reader, a_model_in_parts_opens_from_any_of_them) {
  static const char *const names[] = {"%s-00001-of-00003.gguf", "%s-00002-of-00003.gguf",
                                      "%s-00003-of-00003.gguf"};
  save_part("renamed.gguf", 1, 3);
  expect_bad_parts("renamed.gguf", "part 2 of 3, so its name must end in -00002-of-00003.gguf");
  save_part(names[0], 0, 3);
  expect_bad_parts(names[0], "%s-00002-of-00003.gguf: No such file");
  save_part(names[1], 2, 3);
  expect_bad_parts(names[0], "split.no is 2");
  save_part(names[1], 1, 3);
  save_part(names[2], 2, 3);
  specimen whole = specimen_make(&float_kind);
  for (size_t i = 0; i < LLAMA_COUNT(names); i++) {
    gguf_file file;
    llama_model model;
    OK(gguf_open_parts(scratch_path(names[i]), &file));
    OK(llama_model_load(&file, &model));
    for (size_t role = 0; role < LLAMA_ROLES; role++)
      check_tensor(&model.layers[1].tensors[role], &whole.truth.layers[1].tensors[role]);
    llama_model_free(&model);
    gguf_close(&file);
  }
  specimen_free(&whole);
}

Test(reader, a_part_of_another_model_is_refused) {
  static const char first[] = "m-00001-of-00002.gguf", second[] = "m-00002-of-00002.gguf";
  specimen_kind other = float_kind;
  save_part(first, 0, 2);
  other.shape.layers = 0;
  save_part_of(other, second, 1, 2);
  expect_bad_parts(first, "the parts hold 11 tensors, and the first counts 20");
  other.has_rope_factors = true;
  save_part_of(other, second, 1, 2);
  expect_bad_parts(first, "tensor token_embd.weight is in two parts");
}

Test(reader, a_file_cut_anywhere_is_called_truncated) {
  specimen made = specimen_make(&least_kind);
  OK(load(made.bytes, made.size));
  size_t step = is_long_run() ? 1 : 13;
  for (size_t size = 0; size < made.size; size += size < 64                 ? 1
                                                  : size < made.data_offset ? step
                                                                            : 999)
    FAILS(load(made.bytes, size), YOKE_ERROR_INVALID, "truncated");
  FAILS(load(made.bytes, made.size - 1), YOKE_ERROR_INVALID, "tensor output_norm.weight");
  specimen_free(&made);
}

// Bytes to write at an offset from the end of a name. A key's value is 4 bytes on, and a string's
// text 12. A matrix has its width at 4, its rows at 12, its type at 20 and its offset at 24.
typedef struct damage {
  const char *name;
  int offset;
  const char *bytes;
  size_t count;
  const char *message;
} damage;

#define BYTES(text) text, sizeof(text) - 1
#define HUGE BYTES("\0\0\0\0\0\0\0\x40")

static const damage damages[] = {
    {"GGUF", -4, BYTES("<htm"), "not a GGUF file: it starts with '<htm"},
    {"GGUF", 0, BYTES("\2"), "GGUF version 2 is not supported"},
    {"GGUF", 0, BYTES("\0\0\0\3"), "big-endian"},
    {"GGUF", 4, HUGE, "counts 4611686018427387904 tensors"},
    {"GGUF", 12, HUGE, "counts 4611686018427387904 keys"},
    {"GGUF", 20, HUGE, "a name needs 4611686018427387904 bytes"},
    {"general.architecture", 0, BYTES("\15"), "general.architecture has the unknown value type 13"},
    {"general.architecture", 4, HUGE, "key general.architecture needs"},
    {"general.architecture", 12, BYTES("qw\33n2"), "the architecture 'qw?n2' is not supported"},
    {"general.alignment", 4, BYTES("\0"), "general.alignment is 0"},
    {"general.alignment", 4, BYTES("\14"), "not a multiple of 8"},
    {"split.count", -11, BYTES("test.nested"), "key test.nested is there twice"},
    {"expert_count", 4, BYTES("\10"), "8 experts"},
    {"block_count", -1, BYTES("x"), "key llama.block_count is missing"},
    {"block_count", 0, BYTES("\6"), "key llama.block_count is not an integer"},
    {"block_count", 0, BYTES("\5\0\0\0\xFF\xFF\xFF\xFF"), "llama.block_count is -1"},
    {"block_count", 4, BYTES("\2"), "tensor blk.1.attn_q.weight is missing"},
    {"embedding_length", 4, BYTES("\x60"), "is 96, and must be a multiple of 64"},
    {"feed_forward_length", 4, BYTES("\x80"), "ffn_gate.weight is 64 x 64, and the model's sizes"},
    {"head_count", 4, BYTES("\0"), "head_count is 0"},
    {"head_count_kv", 4, BYTES("\3"), "head_count_kv is 3"},
    {"key_length", 4, BYTES("\0\2"), "the size of a head is 512"},
    {"dimension_count", 4, BYTES("\20"), "dimension_count is 16"},
    {"rms_epsilon", 4, BYTES("\0\0\xC0\x7F"), "rms_epsilon is nan"},
    {"scaling.type", 12, BYTES("yarn"), "RoPE scaling 'yarn'"},
    {"ggml.model", 12, BYTES("bert"), "the tokeniser 'bert' is not supported"},
    {"ggml.pre", 12, BYTES("deepseek2"), "the pre-tokeniser 'deepseek2' is not supported"},
    {"bos_token_id", 4, BYTES("\0\x10"), "bos_token_id is 4096"},
    {"ggml.tokens", 8, HUGE, "key tokenizer.ggml.tokens counts 4611686018427387904 elements"},
    {"ggml.merges", -1, BYTES("z"), "key tokenizer.ggml.merges is missing"},
    {"ggml.token_type", 4, BYTES("\6"), "token_type is not an array of integers"},
    {"rope_freqs.weight", -1, BYTES("s"), "rope_freqs.weighs has no place"},
    {"attn_q.weight", 0, BYTES("\5"), "attn_q.weight has 5 dimensions"},
    {"attn_q.weight", 4, BYTES("\x30"), "not whole blocks of Q4_0"},
    {"attn_q.weight", 12, HUGE, "attn_q.weight has the impossible size"},
    {"attn_q.weight", 12, BYTES("\0"), "attn_q.weight has the impossible size 0"},
    {"attn_q.weight", 12, BYTES("\x80"), "overlaps another"},
    {"attn_q.weight", 20, BYTES("\13"), "attn_q.weight has type 11 (Q3_K)"},
    {"attn_q.weight", 20, BYTES("\xFF\xFF"), "type 65535 (unknown)"},
    {"attn_q.weight", 24, BYTES("\xE0\xFF\xFF\xFF\xFF\xFF\xFF\xFF"),
     "attn_q.weight has 2304 bytes"},
    {"attn_q.weight", 24, BYTES("\xFF"), "is not aligned"},
    {"attn_norm.weight", 12, BYTES("\1"), "a vector must be F32"},
    {"attn_k.weight", -8, BYTES("q"), "tensor blk.0.attn_q.weight is there twice"},
};

Test(reader, each_damage_is_named) {
  for (const damage *each = damages; each < damages + LLAMA_COUNT(damages); each++) {
    specimen made = specimen_make(&least_kind);
    memcpy(specimen_after(&made, each->name) + each->offset, each->bytes, each->count);
    yoke_fail(YOKE_ERROR_INVALID, "it was accepted");
    cr_expect_eq(load(made.bytes, made.size), YOKE_ERROR_INVALID, "%s", each->message);
    cr_expect(strstr(yoke_last_error(), each->message), "'%s' is not in: %s", each->message,
              yoke_last_error());
    specimen_free(&made);
  }
}

Test(reader, deep_nesting_is_refused) {
  specimen made = specimen_make(&least_kind);
  uint8_t *next = specimen_after(&made, "test.nested") + 4;
  for (const uint8_t level[12] = {9, [4] = 1}; next + 12 < made.bytes + made.size; next += 12)
    memcpy(next, level, sizeof level);
  FAILS(load(made.bytes, made.size), YOKE_ERROR_INVALID, "test.nested nests arrays");
  specimen_free(&made);
}

Test(reader, what_cannot_be_mapped_is_named) {
  gguf_file file;
  FAILS(gguf_open(scratch_path("absent"), &file), YOKE_ERROR_INVALID, "No such file");
  FAILS(gguf_open(scratch_path(""), &file), YOKE_ERROR_INVALID, "not a regular file");
  write_text(scratch_path("empty"), "");
  FAILS(gguf_open(scratch_path("empty"), &file), YOKE_ERROR_INVALID, "the file is empty");
}
