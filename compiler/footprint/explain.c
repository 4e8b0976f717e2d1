#include "compiler/footprint/explain.h"

#include <inttypes.h>
#include <stdio.h>

enum {
  LONGEST_FORMULA = 160,
  MOST_LISTED = 12
};

typedef struct formula_writer {
  const yk_footprint *footprint;
  yk_text *text;
  size_t limit; // Of the text's length.
} formula_writer;

// How tightly each binds, as in C.
static const struct {
  const char *sign, *negated;
  int rank;
} operators[YK_OPERATOR_COUNT] = {
    [YK_ADD] = {"+", NULL, 6},          [YK_SUBTRACT] = {"-", NULL, 6},
    [YK_MULTIPLY] = {"*", NULL, 7},     [YK_DIVIDE] = {"/", NULL, 7},
    [YK_REMAINDER] = {"%", NULL, 7},    [YK_SHIFT_LEFT] = {"<<", NULL, 5},
    [YK_SHIFT_RIGHT] = {">>", NULL, 5}, [YK_AND] = {"&", NULL, 3},
    [YK_OR] = {"|", NULL, 2},           [YK_XOR] = {"^", NULL, 2},
    [YK_EQUAL] = {"==", "!=", 4},       [YK_LESS] = {"<", ">=", 4}};

static void write_leaf(const formula_writer *self, const yk_expression *own) {
  static const char *const positions[] = {"global_id",  "local_id",   "group_id",     "global_size",
                                          "local_size", "num_groups", "global_offset"};
  static const char *const sides[] = {"width", "height", "depth", "pixel_size"};
  const char *name = own->op <= YK_IMAGE || own->op == YK_LOAD
                         ? self->footprint->parameters[own->parameter].name
                         : NULL;
  if (own->op == YK_CONSTANT)
    yk_text_add(self->text, "%" PRId64, own->number);
  else if (own->op == YK_SCALAR && own->number)
    yk_text_add(self->text, "%s@%" PRId64, name, own->number);
  else if (own->op == YK_IMAGE)
    yk_text_add(self->text, "%s(%s)", sides[own->number], name);
  else if (name)
    yk_text_add(self->text, own->op == YK_LOAD ? "%s[...]" : "%s", name);
  else if (own->op >= YK_GLOBAL_ID && own->op <= YK_GLOBAL_OFFSET)
    yk_text_add(self->text, "%s(%" PRId64 ")", positions[own->op - YK_GLOBAL_ID], own->number);
  else
    yk_text_add(self->text, own->op == YK_DIMENSIONS ? "work_dim"
                            : own->op == YK_COUNTER  ? "iteration"
                                                     : "?");
}

static void write_expression(const formula_writer *self, yk_expression_id id, int rank,
                             bool is_negated) {
  const yk_expression *all = self->footprint->expressions.items, *own = &all[id];
  if (self->text->bytes.count > self->limit || self->text->failed)
    return;
  bool is_not = own->op == YK_XOR && own->width == 1 && all[own->operands[1]].op == YK_CONSTANT;
  if (is_not || (own->op >= YK_TRUNCATE && own->op <= YK_24_BITS)) {
    write_expression(self, own->operands[0], rank, is_negated != is_not);
    return;
  }
  // The greater of two, or the lesser.
  const yk_expression *test = &all[own->operands[0]];
  for (size_t i = 0; own->op == YK_SELECT && test->op == YK_LESS && !is_negated && i < 2; i++)
    if (test->operands[i] == own->operands[1] && test->operands[!i] == own->operands[2]) {
      yk_text_add(self->text, i ? "max(" : "min(");
      write_expression(self, own->operands[2], 0, false);
      yk_text_add(self->text, ", ");
      write_expression(self, own->operands[1], 0, false);
      yk_text_add(self->text, ")");
      return;
    }
  const char *sign = is_negated ? operators[own->op].negated : operators[own->op].sign;
  if (is_negated && !sign) {
    yk_text_add(self->text, "!");
    write_expression(self, id, INT8_MAX, false);
  } else if (sign || own->op == YK_SELECT) {
    int inner = operators[own->op].rank;
    yk_text_add(self->text, "%s", inner < rank ? "(" : "");
    write_expression(self, own->operands[0], inner + !sign, false);
    yk_text_add(self->text, " %s%s ", sign ? sign : "?",
                inner < 4 && sign && own->width == 1 ? sign : "");
    write_expression(self, own->operands[1], inner + 1, false);
    if (!sign) {
      yk_text_add(self->text, " : ");
      write_expression(self, own->operands[2], inner, false);
    }
    yk_text_add(self->text, "%s", inner < rank ? ")" : "");
  } else {
    write_leaf(self, own);
  }
}

static void write_formula(const yk_footprint *footprint, const char *before, yk_expression_id id,
                          yk_text *text) {
  yk_text_add(text, "%s", before);
  formula_writer own = {footprint, text, text->bytes.count + LONGEST_FORMULA};
  write_expression(&own, id, 0, false);
  if (text->bytes.count > own.limit) {
    text->bytes.count = own.limit;
    yk_text_add(text, "...");
  }
}

const char *yk_cause_describe(const yk_footprint *footprint, yk_expression_id cause) {
  const yk_expression *own = &footprint->expressions.items[cause];
  const char *text = "arithmetic that may overflow, or that is too involved";
  if (own->op == YK_UNKNOWN || own->op == YK_LOAD)
    text = yk_footprint_note(footprint, (size_t)own->number);
  else if (own->op == YK_COUNTER)
    text = "a loop whose end is not known";
  else if (own->op == YK_SCALAR)
    text = "an argument that changes from run to run";
  else if (own->op >= YK_LOCAL_ID && own->op <= YK_GROUP_COUNT)
    text = "the size of the work-groups, which the launch leaves open";
  return text;
}

static yk_expression_id find_data(const yk_footprint *footprint, yk_expression_id id) {
  const yk_expression *own = &footprint->expressions.items[id];
  for (size_t i = yk_operand_count(own->op); own->op != YK_LOAD && i-- > 0;)
    if (footprint->traits[own->operands[i]] & YK_HAS_DATA)
      return find_data(footprint, own->operands[i]);
  return id;
}

static void write_access(const yk_footprint *footprint, const yk_kernel_access *access,
                         yk_text *text) {
  static const char *const verbs[] = {"reads",          "writes",       "atomically changes",
                                      "adds to",        "lowers",       "raises",
                                      "clears bits of", "sets bits of", "flips bits of"};
  yk_text_add(text, "    %s: %s", yk_footprint_note(footprint, access->note), verbs[access->kind]);
  write_formula(footprint, " ", access->size, text);
  write_formula(footprint, " bytes at ", access->offset, text);
  if (footprint->expressions.items[access->guard].op != YK_CONSTANT)
    write_formula(footprint, " if ", access->guard, text);
  yk_text_add(text, "\n");
}

// The first write that may go anywhere, or NULL.
static const yk_kernel_access *find_scatter(const yk_footprint *footprint,
                                            const yk_parameter_use *use) {
  for (const yk_kernel_access *own = use->first; !use->is_reducible && own < use->end; own++)
    if (own->kind != YK_ACCESS_READ && footprint->traits[own->offset] & YK_HAS_DATA)
      return own;
  return NULL;
}

// The first write that has one address and one condition for all work-items, or NULL.
static const yk_kernel_access *find_overlap(const yk_footprint *footprint,
                                            const yk_parameter_use *use) {
  for (const yk_kernel_access *own = use->first; !use->is_reducible && own < use->end; own++)
    if (own->kind == YK_ACCESS_WRITE &&
        !(footprint->traits[own->offset] | footprint->traits[own->guard]))
      return own;
  return NULL;
}

static void write_parameter(const yk_footprint *footprint, const yk_parameter_use *use,
                            yk_text *text) {
  const yk_kernel_access *scatter = find_scatter(footprint, use),
                         *overlap = find_overlap(footprint, use);
  yk_text_add(text, "  %s: ", use->name);
  if (use->escape)
    yk_text_add(text, "not known, since %s. It keeps launches whole unless it is declared.\n",
                use->escape);
  else if (overlap)
    yk_text_add(text, "written at %s, at one address for all work-items, which %s launches whole\n",
                yk_footprint_note(footprint, overlap->note),
                footprint->expressions.items[overlap->guard].op == YK_CONSTANT ? "keeps"
                                                                               : "may keep");
  else if (scatter)
    yk_text_add(text,
                "written at %s, at an address that depends on %s, which may keep launches whole\n",
                yk_footprint_note(footprint, scatter->note),
                yk_cause_describe(footprint, find_data(footprint, scatter->offset)));
  else
    yk_text_add(text, "%s\n",
                use->first == use->end ? "not used"
                : !use->write          ? "only read"
                : use->is_reducible    ? "written, and pieces can each have a copy"
                                       : "written");
  for (const yk_kernel_access *own = use->first; own < use->end && own - use->first < MOST_LISTED;
       own++)
    write_access(footprint, own, text);
  if (use->end - use->first > MOST_LISTED)
    yk_text_add(text, "    and %td more\n", use->end - use->first - MOST_LISTED);
}

void yk_footprint_explain(const yk_footprint *footprint, yk_text *text) {
  if (footprint->failure)
    yk_text_add(text, "  Nothing is inferred, and its launches stay whole: %s.\n",
                footprint->failure);
  for (size_t i = 0; i < footprint->parameter_count; i++)
    if (footprint->parameters[i].is_buffer)
      write_parameter(footprint, &footprint->parameters[i], text);
  if (footprint->atomic)
    yk_text_add(text, "  The atomic operation at %s keeps its launches whole.\n",
                yk_footprint_note(footprint, footprint->atomic->note));
}
