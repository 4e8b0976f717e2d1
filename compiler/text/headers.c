#include "compiler/text/headers.h"

#include "base/file.h"

#include <errno.h>
#include <sys/stat.h>

enum {
  MAX_HEADER_BYTES = 256 << 20
};

// What a header leaves open would take in the text that follows it.
static const char *find_fault(const yk_lexed *lexed) {
  ptrdiff_t depth = 0;
  YK_EACH_LINE (line, *lexed) {
    if (!depth && yk_line_is(line, YK_ALTERNATIVE_DIRECTIVES " endif"))
      return "closes a condition that it did not open";
    depth += yk_line_is(line, YK_OPENING_DIRECTIVES) - yk_line_is(line, "endif");
  }
  return lexed->ends_in_comment ? "ends inside a comment" : depth ? "lacks an endif" : NULL;
}

// `text` is NULL for a file.
static yoke_status read_header(yk_header *header, const char *path, const char *text) {
  size_t size = text ? strlen(text) : 0;
  if (!(header->text = text ? strdup(text) : yk_file_read(path, MAX_HEADER_BYTES, &size))) {
    header->fault = errno == EFBIG ? "is not a regular file of at most 256 MiB" : "cannot be read";
    return errno == ENOMEM ? YK_OUT_OF_MEMORY() : YOKE_OK;
  }
  if (strncmp(header->text, "\xff\xfe", 2) == 0 || strncmp(header->text, "\xfe\xff", 2) == 0) {
    header->fault = "is saved as UTF-16, which compilers do not read; save it as UTF-8";
    return YOKE_OK;
  }
  // Compilers take a NUL for a space.
  for (char *at = header->text; (at = memchr(at, 0, size - (size_t)(at - header->text)));)
    *at = ' ';
  if (strncmp(header->text, YK_BYTE_ORDER_MARK, 3) == 0)
    memmove(header->text, header->text + 3, size - 2);
  YK_TRY(yk_lex(header->text, &header->lexed));
  header->fault = find_fault(&header->lexed);
  return YOKE_OK;
}

static yoke_status try_folder(yk_headers *headers, const char *folder, size_t length,
                              const yk_token *name, bool may_be_file, yk_found_header *found) {
  length = name->text[1] == '/' ? 0 : length;
  found->path.bytes.count = 0;
  yk_text_add(&found->path, "%.*s%s%.*s", (int)length, folder,
              length && folder[length - 1] != '/' ? "/" : "", (int)name->length - 2,
              name->text + 1);
  if (found->path.failed)
    return YK_OUT_OF_MEMORY();
  const char *path = yk_text_string(&found->path), *text = NULL;
  for (size_t i = 0; !text && i < headers->given_count; i++)
    text = strcmp(headers->given[i].name, path) == 0 ? headers->given[i].text : NULL;
  struct stat about = {0};
  if (!text && (!may_be_file || stat(path, &about) != 0 || S_ISDIR(about.st_mode)))
    return YOKE_OK;
  yk_key identity = yk_key_add_text(
      yk_key_of((uint64_t[]){about.st_dev, about.st_ino}, 2 * sizeof(uint64_t)), text ? path : "");
  if ((found->header = yk_table_pointer(&headers->by_identity, identity)))
    return YOKE_OK;
  if (!(found->header = yk_table_record(&headers->by_identity, identity, sizeof(yk_header))))
    return YK_OUT_OF_MEMORY();
  found->header->index = headers->by_identity.count - 1;
  return read_header(found->header, path, text);
}

yoke_status yk_headers_find(yk_headers *headers, const yk_token *name,
                            const yk_found_header *includer, bool is_next,
                            yk_found_header *out_found) {
  *out_found = (yk_found_header){.next_folder = is_next ? includer->next_folder : 0};
  const char *beside = yk_text_string(&includer->path), *slash = strrchr(beside, '/');
  if (*name->text == '"' && !is_next && slash)
    YK_TRY(try_folder(headers, beside, (size_t)(slash + 1 - beside), name, true, out_found));
  if (!out_found->header && !is_next)
    YK_TRY(try_folder(headers, "", 0, name, *name->text == '"' && !slash, out_found));
  size_t count = headers->options->folders.count;
  while (!out_found->header && out_found->next_folder <= count) {
    size_t index = out_found->next_folder++;
    const char *folder = index < count ? headers->options->folders.items[index] : "";
    YK_TRY(try_folder(headers, folder, strlen(folder), name, true, out_found));
  }
  return YOKE_OK;
}

static void destroy_header(void *header) {
  free(((yk_header *)header)->text);
  yk_lexed_destroy(&((yk_header *)header)->lexed);
}

void yk_headers_destroy(yk_headers *headers) {
  yk_table_clear_records(&headers->by_identity, destroy_header);
}

bool yk_header_is_compilers(const yk_token *name) {
  return yk_token_is_among(name, "<opencl-c.h> <opencl-c-base.h> <clc/clc.h> <float.h> <iso646.h> "
                                 "<limits.h> <stdalign.h> <stdarg.h> <stdbool.h> <stddef.h> "
                                 "<stdint.h> <arm_neon.h>") ||
         (yk_token_contains(name, "intrin.h>") && !yk_token_contains(name, "/"));
}
