// What a program's names for types stand for, through typedefs and structs.
#pragma once

#include "compiler/text/outline.h"

// OpenCL promises no more of a buffer.
enum {
  YK_MOST_ALIGNMENT = 128
};

typedef struct yk_type {
  size_t alignment;   // At least the true one. Of a pointer, it is the pointee's, like `scalar`.
  const char *scalar; // A literal; NULL unless it is made of one of OpenCL C's scalar types.
  const char *opaque; // A literal for an image or a sampler, such as "image2d_t", or NULL.
  size_t size;        // Of a scalar or a vector, and otherwise 0.
  bool is_const, is_local;
} yk_type;

// One of OpenCL C's scalar or vector types by its one-word name. Any other has size 0.
yk_type yk_built_in_type(const yk_token *name);

typedef struct yk_types {
  yk_table by_name;         // Of records.
  size_t widest;            // The largest alignment that the program mentions.
  bool has_mutable;         // Some member can be written even in a const object.
  bool has_changed, failed; // While they are read.
} yk_types;

// Clear the result's table even after a failure.
yoke_status yk_types_read(const yk_outline *outline, yk_types *out_types);

// Its alignment is 0 if the word names no type.
yk_type yk_type_named(const yk_types *types, const yk_token *word);

// What a run of specifiers and attributes says.
yk_type yk_type_of(const yk_types *types, const yk_token *first, const yk_token *end);
yk_type yk_type_declared(const yk_types *types, const yk_declaration *declaration,
                         const yk_declarator *declarator);
