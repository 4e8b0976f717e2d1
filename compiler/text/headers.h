// Finds header files, and reads each of them once.
#pragma once

#include "compiler/text/definitions.h"
#include "compiler/text/options.h"

#include <yoke_program.h>

#define YK_BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct yk_header {
  char *text;
  yk_lexed lexed;
  const char *fault; // Why it cannot be included, or NULL.
  size_t index;      // In the order of finding.
  size_t nesting;    // How many copies of it are being written.
  size_t once_pass;  // The pass over the source that marked it for a single inclusion, or 0,
  yk_branch once;    // and the branch in which it did.
} yk_header;

// A header as one search found it.
typedef struct yk_found_header {
  yk_text path;       // For the caller to free.
  yk_header *header;  // NULL if there is none.
  size_t next_folder; // Where its #include_next starts.
} yk_found_header;

// Zeroed but for the first three, it is empty.
typedef struct yk_headers {
  const yk_build_options *options;
  const yoke_header *given; // These come before any file.
  size_t given_count;
  yk_table by_identity; // Of records.
} yk_headers;

// `name` has its quotes or angle brackets. A quoted one is first sought beside `includer`. Then
// come the options' folders and the current one.
yoke_status yk_headers_find(yk_headers *headers, const yk_token *name,
                            const yk_found_header *includer, bool is_next,
                            yk_found_header *out_found);
void yk_headers_destroy(yk_headers *headers);

// Whether a name in angle brackets is that of a header that comes with compilers.
bool yk_header_is_compilers(const yk_token *name);
