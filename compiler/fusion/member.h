// A kernel as text that can stand in a fused kernel beside those of any other source.
//
// Its macros have been expanded as its device did, and each name that its source declares has a
// prefix of that source's. A name that was missed can only keep the fused kernel from compiling.
#pragma once

#include "compiler/fusion/dialect.h"
#include "compiler/text/preprocessor.h"

// The fused kernel defines these macros around each member.
#define YK_OWN YK_RESERVED "own"  // (name): a name that no other member has.
#define YK_AT YK_RESERVED "at_"   // With a parameter's number, (index): its index.
#define YK_ASK YK_RESERVED "ask_" // With a function of YK_ASKED, (dimension): its result.
#define YK_UNLESS_VARIABLE                                                                         \
  YK_RESERVED "unless_variable_"               // With a number, (declaration): of an alias.
#define YK_AFTER_TURN YK_RESERVED "after_turn" // Ends the statement of a grid-stride loop.
#define YK_ASKED "get_global_id get_group_id get_global_size get_num_groups"

typedef struct yk_member_parameter {
  yk_text declaration, name;
  // For a pointer that is only ever subscripted, the type of an element. Otherwise it is empty.
  yk_text element;
  yk_text subscripted; // Its name, or that of an alias: a pointer that is made from it and takes
                       // its place.
} yk_member_parameter;

typedef struct yk_member {
  yk_key source_key;
  yk_dialect dialect;
  yk_text source;      // All but its kernels.
  yk_text variables;   // Those in local and constant memory, which belong to the outermost block.
  yk_text body;        // It returns by going to the label YK_OWN(end).
  bool needs_its_size; // It learns the launch's size in another way than by YK_ASK.
  bool resists_coarsening; // It has a barrier, or may learn an id in another way than by YK_ASK.
  size_t limit; // If it is a grid-stride loop, one more than the parameter that bounds it.
                // Otherwise 0.
  size_t parameter_count;
  yk_member_parameter parameters[];
} yk_member;

// `outcomes` are the device's. It fails, with the reason, for a kernel that cannot be a member.
yoke_status yk_member_read(const char *text, const char *options, const char *outcomes,
                           const char *name, yk_member **out_member);
void yk_member_destroy(yk_member *member);
