#include "examples/llama/tokeniser.h"

#include "examples/llama/model.h"

#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

// The kinds in tokenizer.ggml.token_type.
enum {
  NORMAL = 1,
  UNKNOWN,
  CONTROL,
  USER_DEFINED
};

enum {
  MAX_MERGES = 1 << 22,
  FIRST_STAND_IN = 256,
  CHARACTERS = FIRST_STAND_IN + 68
};

// PCRE2's own \s also takes U+180E, which Unicode no longer counts as a space.
#define SPACE "\\p{White_Space}"

static const struct splitter {
  const char *names[3];
  bool is_llama3; // It opens the text by default, and takes a word in the vocabulary as it is.
  const char *pattern;
} splitters[] = {
    // GPT-2's words, after each digit has been cut out: so spaces before one end their text.
    {{"smollm"},
     false,
     "\\p{N}|'(?:[stmd]|re|ve|ll)| ?\\p{L}+| ?[^" SPACE "\\p{L}\\p{N}]+|" SPACE "+(?![^" SPACE
     "\\p{N}])|" SPACE "+"},
    {{"llama-bpe", "llama3", "llama-v3"},
     true,
     "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}| ?[^" SPACE
     "\\p{L}\\p{N}]+[\\r\\n]*|" SPACE "*[\\r\\n]|" SPACE "+(?![^" SPACE "])|" SPACE "+"},
};

// Files do not always list these among their end tokens.
static const char *const end_spellings[] = {"<|endoftext|>", "<|end_of_text|>", "<|im_end|>",
                                            "<|eot_id|>", "<|eom_id|>"};

struct llama_tokeniser {
  const struct splitter *splitter;
  pcre2_code *words;
  llama_text *spellings;
  size_t size;
  gguf_value kinds; // Empty if the file has none.
  llama_index ordinary, specials, merges;
  uint16_t special_reach[256]; // By first byte, the length of the longest special token.
  size_t opening, closing, ends[3];
  // An ordinary token is spelled with a printable character for each byte.
  uint16_t character_of[256];
  uint8_t byte_of[CHARACTERS];
};

static int64_t kind_of(const llama_tokeniser *self, size_t token) {
  return self->kinds.count ? gguf_element(&self->kinds, token) : NORMAL;
}

static bool is_special(int64_t kind) {
  return kind >= UNKNOWN && kind <= USER_DEFINED;
}

// ---- Loading -----------------------------------------------------------------------------------

static yoke_status choose_splitter(llama_tokeniser *self, const gguf_file *file) {
  llama_text model, name;
  LLAMA_TRY(gguf_text(file, "tokenizer.ggml.model", &model));
  if (!llama_text_is(model, "gpt2"))
    return llama_refuse("the tokeniser '%s' is not supported, only byte-level BPE ('gpt2')",
                        llama_show(model).string);
  LLAMA_TRY(gguf_text(file, "tokenizer.ggml.pre", &name));
  for (size_t i = 0; i < LLAMA_COUNT(splitters); i++)
    for (size_t j = 0; j < LLAMA_COUNT(splitters[i].names) && splitters[i].names[j]; j++)
      if (llama_text_is(name, splitters[i].names[j]))
        self->splitter = &splitters[i];
  if (!self->splitter)
    return llama_refuse("the pre-tokeniser '%s' is not supported, only 'smollm' and 'llama-bpe'",
                        llama_show(name).string);
  int error;
  size_t offset;
  self->words = pcre2_compile((PCRE2_SPTR)self->splitter->pattern, PCRE2_ZERO_TERMINATED,
                              PCRE2_UTF | PCRE2_ANCHORED, &error, &offset, NULL);
  return self->words ? YOKE_OK
                     : yoke_fail(YOKE_ERROR_SYSTEM, "PCRE2 refused a pattern (error %d)", error);
}

static yoke_status read_vocabulary(llama_tokeniser *self, const gguf_file *file) {
  LLAMA_TRY(gguf_texts(file, "tokenizer.ggml.tokens", LLAMA_MAX_VOCABULARY, &self->spellings,
                       &self->size));
  if (self->size == 0)
    return llama_refuse("tokenizer.ggml.tokens is empty");
  if (gguf_has(file, "tokenizer.ggml.token_type"))
    LLAMA_TRY(gguf_integers(file, "tokenizer.ggml.token_type", &self->kinds));
  if (self->kinds.count && self->kinds.count != self->size)
    return llama_refuse("there are %zu tokens and %zu token types", self->size, self->kinds.count);
  LLAMA_TRY(llama_index_reserve(&self->ordinary, self->size));
  LLAMA_TRY(llama_index_reserve(&self->specials, self->size));
  for (size_t i = 0; i < self->size; i++) {
    llama_text spelling = self->spellings[i];
    if (spelling.length > LLAMA_MAX_TOKEN_BYTES)
      return llama_refuse("token %zu has %zu bytes, and the limit is %d", i, spelling.length,
                          LLAMA_MAX_TOKEN_BYTES);
    llama_index *index = is_special(kind_of(self, i)) ? &self->specials : &self->ordinary;
    index->entries[index->count++] = (llama_entry){spelling, (uint32_t)i};
    uint16_t *reach = &self->special_reach[spelling.length ? (uint8_t)*spelling.bytes : 0];
    if (index == &self->specials && spelling.length > *reach)
      *reach = (uint16_t)spelling.length;
  }
  llama_index_sort(&self->ordinary);
  llama_index_sort(&self->specials);
  return YOKE_OK;
}

static yoke_status read_merges(llama_tokeniser *self, const gguf_file *file) {
  llama_text *merges;
  size_t count;
  LLAMA_TRY(gguf_texts(file, "tokenizer.ggml.merges", MAX_MERGES, &merges, &count));
  yoke_status status = llama_index_reserve(&self->merges, count);
  if (status == YOKE_OK) {
    for (size_t i = 0; i < count; i++)
      self->merges.entries[self->merges.count++] = (llama_entry){merges[i], (uint32_t)i};
    llama_index_sort(&self->merges);
  }
  free(merges);
  return status;
}

// The token that is added to a text if the file's `switch_key` says so, or else LLAMA_ABSENT.
static yoke_status read_addition(const llama_tokeniser *self, const gguf_file *file,
                                 const char *switch_key, size_t by_default, const char *key,
                                 size_t *out_token) {
  *out_token = LLAMA_ABSENT;
  LLAMA_TRY(gguf_optional_integer(file, switch_key, 0, 1, &by_default));
  return by_default ? gguf_integer(file, key, 0, self->size - 1, out_token) : YOKE_OK;
}

static yoke_status read_markers(llama_tokeniser *self, const gguf_file *file) {
  static const char *const end_keys[] = {
      "tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id", "tokenizer.ggml.eom_token_id"};
  for (size_t i = 0; i < LLAMA_COUNT(end_keys); i++) {
    self->ends[i] = LLAMA_ABSENT;
    LLAMA_TRY(gguf_optional_integer(file, end_keys[i], 0, self->size - 1, &self->ends[i]));
  }
  LLAMA_TRY(read_addition(self, file, "tokenizer.ggml.add_bos_token", self->splitter->is_llama3,
                          "tokenizer.ggml.bos_token_id", &self->opening));
  return read_addition(self, file, "tokenizer.ggml.add_eos_token", false, end_keys[0],
                       &self->closing);
}

yoke_status llama_tokeniser_load(const gguf_file *file, llama_tokeniser **out_tokeniser) {
  llama_tokeniser *self = *out_tokeniser = calloc(1, sizeof *self);
  if (!self)
    return llama_out_of_memory();
  for (unsigned byte = 0, stand_in = FIRST_STAND_IN; byte < 256; byte++) {
    bool is_printable = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
    self->character_of[byte] = (uint16_t)(is_printable ? byte : stand_in++);
    self->byte_of[self->character_of[byte]] = (uint8_t)byte;
  }
  LLAMA_TRY(choose_splitter(self, file));
  LLAMA_TRY(read_vocabulary(self, file));
  LLAMA_TRY(read_merges(self, file));
  return read_markers(self, file);
}

void llama_tokeniser_free(llama_tokeniser *tokeniser) {
  if (!tokeniser)
    return;
  pcre2_code_free(tokeniser->words);
  free(tokeniser->spellings);
  free(tokeniser->ordinary.entries);
  free(tokeniser->specials.entries);
  free(tokeniser->merges.entries);
  free(tokeniser);
}

size_t llama_tokeniser_size(const llama_tokeniser *tokeniser) {
  return tokeniser->size;
}

// ---- Encoding ----------------------------------------------------------------------------------

// Each array has room for the whole text.
typedef struct encoder {
  const llama_tokeniser *tokeniser;
  llama_text text;
  pcre2_match_data *match;
  char *spelling;
  llama_text *pieces;
  uint32_t *tokens;
  size_t count;
} encoder;

static yoke_status encode_word(encoder *self, size_t start, size_t end) {
  const llama_tokeniser *tokeniser = self->tokeniser;
  llama_text word = {self->spelling, 0};
  for (size_t i = start; i < end; i++) {
    unsigned character = tokeniser->character_of[(uint8_t)self->text.bytes[i]];
    if (character >= 0x80)
      self->spelling[word.length++] = (char)(0xC0 | character >> 6);
    self->spelling[word.length++] = (char)(character < 0x80 ? character : 0x80 | character % 64);
  }
  size_t count = 1;
  self->pieces[0] = word;
  if (!tokeniser->splitter->is_llama3 ||
      llama_index_find(&tokeniser->ordinary, word) == LLAMA_ABSENT)
    LLAMA_TRY(llama_merge(&tokeniser->merges, word, self->pieces, &count));
  for (size_t i = 0; i < count; i++) {
    uint32_t token = llama_index_find(&tokeniser->ordinary, self->pieces[i]);
    if (token == LLAMA_ABSENT)
      return llama_refuse("the vocabulary cannot spell the word at byte %zu of the prompt", start);
    self->tokens[self->count++] = token;
  }
  return YOKE_OK;
}

// Encodes a stretch that has no special token.
static yoke_status encode_words(encoder *self, size_t start, size_t end) {
  // The first match checks all of the stretch.
  for (uint32_t options = 0; start < end; options = PCRE2_NO_UTF_CHECK) {
    int result = pcre2_match(self->tokeniser->words, (PCRE2_SPTR)self->text.bytes + start,
                             end - start, 0, options, self->match, NULL);
    if (result <= PCRE2_ERROR_UTF8_ERR1 && result >= PCRE2_ERROR_UTF8_ERR21)
      return llama_refuse("the prompt is not UTF-8 at byte %zu",
                          start + pcre2_get_startchar(self->match));
    if (result < 0)
      return llama_refuse("PCRE2 cannot split the prompt at byte %zu (error %d)", start, result);
    size_t word_end = start + pcre2_get_ovector_pointer(self->match)[1];
    LLAMA_TRY(encode_word(self, start, word_end));
    start = word_end;
  }
  return YOKE_OK;
}

// The longest special token at `start`, or LLAMA_ABSENT.
static uint32_t find_special(const encoder *self, size_t start) {
  llama_text text = {self->text.bytes + start, self->text.length - start};
  text.length = LLAMA_MIN(text.length, self->tokeniser->special_reach[(uint8_t)*text.bytes]);
  uint32_t token = LLAMA_ABSENT;
  for (; text.length && token == LLAMA_ABSENT; text.length--)
    token = llama_index_find(&self->tokeniser->specials, text);
  return token;
}

static yoke_status encode_text(encoder *self) {
  const llama_tokeniser *tokeniser = self->tokeniser;
  if (tokeniser->opening != LLAMA_ABSENT)
    self->tokens[self->count++] = (uint32_t)tokeniser->opening;
  size_t done = 0;
  for (size_t next = 0; next < self->text.length;) {
    uint32_t special = find_special(self, next);
    if (special == LLAMA_ABSENT) {
      next++;
      continue;
    }
    LLAMA_TRY(encode_words(self, done, next));
    self->tokens[self->count++] = special;
    done = next += tokeniser->spellings[special].length;
  }
  LLAMA_TRY(encode_words(self, done, self->text.length));
  if (tokeniser->closing != LLAMA_ABSENT)
    self->tokens[self->count++] = (uint32_t)tokeniser->closing;
  return YOKE_OK;
}

yoke_status llama_encode(const llama_tokeniser *tokeniser, llama_text text, uint32_t **out_tokens,
                         size_t *out_count) {
  encoder self = {.tokeniser = tokeniser,
                  .text = text,
                  .match = pcre2_match_data_create(1, NULL),
                  .spelling = calloc(text.length + 1, 2),
                  .pieces = calloc(text.length + 1, sizeof *self.pieces),
                  .tokens = calloc(text.length + 2, sizeof *self.tokens)};
  bool has_room = self.match && self.spelling && self.pieces && self.tokens;
  yoke_status status = has_room ? encode_text(&self) : llama_out_of_memory();
  *out_tokens = self.tokens;
  *out_count = self.count;
  pcre2_match_data_free(self.match);
  free(self.spelling);
  free(self.pieces);
  return status;
}

// ---- Decoding ----------------------------------------------------------------------------------

size_t llama_decode(const llama_tokeniser *tokeniser, uint32_t token,
                    char out_bytes[LLAMA_MAX_TOKEN_BYTES]) {
  llama_text spelling = tokeniser->spellings[token];
  const uint8_t *bytes = (const uint8_t *)spelling.bytes;
  int64_t kind = kind_of(tokeniser, token);
  size_t length = 0;
  for (size_t i = 0; i < spelling.length && (kind == NORMAL || kind == USER_DEFINED); i++) {
    bool is_pair = kind == NORMAL && (bytes[i] & 0xE0) == 0xC0 && i + 1 < spelling.length;
    unsigned character = is_pair ? (bytes[i] & 31U) << 6 | (bytes[i + 1] & 63U) : CHARACTERS;
    bool stands_for_byte = character < CHARACTERS;
    out_bytes[length++] = (char)(stands_for_byte ? tokeniser->byte_of[character] : bytes[i]);
    i += stands_for_byte;
  }
  return length;
}

bool llama_is_end(const llama_tokeniser *tokeniser, uint32_t token) {
  bool is_end = false;
  for (size_t i = 0; i < LLAMA_COUNT(tokeniser->ends); i++)
    is_end |= tokeniser->ends[i] == token;
  for (size_t i = 0; i < LLAMA_COUNT(end_spellings); i++)
    is_end |= llama_text_is(tokeniser->spellings[token], end_spellings[i]);
  return is_end;
}
