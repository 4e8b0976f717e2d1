#include "compiler/fusion/fused.h"

#define POINTER YK_RESERVED "pointer_%d"
#define WORD YK_RESERVED "block.w%zu"
#define TURN YK_RESERVED "turn" // Which of the work-groups that this one stands for.
#define VARIABLES YK_RESERVED "variable_%d"
#define VARIABLE VARIABLES "[" TURN "]"
#define ELEMENT YK_RESERVED "element_%d"
#define ZERO YK_RESERVED "zero"
#define FIRST YK_RESERVED "first" // A 0 that no compiler takes for the size of an array.
#define ID YK_RESERVED "id"
#define SHIFT YK_RESERVED "shift" // From the real work-group to that one.

typedef struct fused_writer {
  const yk_fused_form *form;
  const yk_member *const *members;
  yk_text *text;
  size_t first_words[YK_MOST_MEMBERS], words[YK_MOST_FUSED_ARGS], variable_words;
} fused_writer;

static const char *space_of(const yk_fused_arg *arg) {
  return arg->kind == YK_FUSED_GLOBAL     ? "__global"
         : arg->kind == YK_FUSED_CONSTANT ? "__constant"
                                          : "__local";
}

static const char *type_of(const yk_fused_variable *variable, bool is_scalar) {
  static const char *const types[] = {"uchar", "ushort", "uint", "ulong", "uint4"};
  return is_scalar && variable->unit == 16 ? "uint" : types[__builtin_ctz(variable->unit)];
}

static void lay_out_words(fused_writer *self) {
  size_t word = 0;
  for (size_t i = 0, arg = 0; i < self->form->member_count; i++) {
    self->first_words[i] = word++;
    for (size_t end = arg + self->members[i]->parameter_count; arg < end; arg++) {
      const yk_fused_arg *own = &self->form->args[arg];
      self->words[arg] = word;
      word += own->kind == YK_FUSED_VALUE ? own->number : own->kind != YK_FUSED_LOCAL;
    }
  }
  self->variable_words = word;
}

static void write_head(const fused_writer *self) {
  const yk_fused_form *form = self->form;
  for (size_t i = 0; i < form->member_count; i++) {
    size_t first = 0;
    while (memcmp(&self->members[first]->source_key, &self->members[i]->source_key,
                  sizeof(yk_key)) != 0)
      first++;
    if (first == i)
      yk_text_add(self->text, "%s\n", yk_text_string(&self->members[i]->source));
  }
  yk_text_add(self->text, "typedef struct {");
  for (size_t i = 0;
       i < self->variable_words + (size_t)YK_WORDS_PER_VARIABLE * form->variable_count; i++)
    yk_text_add(self->text, " long w%zu;", i);
  yk_text_add(self->text,
              " } " YK_RESERVED "words;\n__kernel __attribute__((reqd_work_group_size(%u, %u, %u)))"
              " void " YK_FUSED_NAME "(",
              form->local[0], form->local[1], form->local[2]);
  int next = 0;
  for (const yk_fused_arg *arg = form->args; arg < form->args + form->arg_count; arg++)
    if (arg->kind != YK_FUSED_VALUE && arg->number == next)
      yk_text_add(self->text, "%s %s *" POINTER ", ", space_of(arg),
                  arg->kind == YK_FUSED_LOCAL ? "long16" : "char", next++);
  yk_text_add(self->text, YK_RESERVED "words " YK_RESERVED "block) {\n");
}

// Through the first argument that it stands for.
static void write_transfer(const fused_writer *self, int index, bool stores) {
  const yk_fused_variable *variable = &self->form->variables[index];
  const yk_fused_arg *arg = self->form->args;
  while (arg->variable != index + 1)
    arg++;
  size_t word = self->variable_words + (size_t)YK_WORDS_PER_VARIABLE * (size_t)index;
  const char *type = type_of(variable, false);
  if (!self->form->is_whole)
    yk_text_add(self->text, "if (" ID " >= " WORD " && " ID " < " WORD ") ", word, word + 1);
  yk_text_add(self->text,
              "{\n  __global %s *at = (__global %s *)(" POINTER " + " WORD ") + " ID " * %d;\n",
              type, type, arg->number, self->words[arg - self->form->args], variable->units);
  for (int i = 0; i < variable->units; i++)
    if (stores)
      yk_text_add(self->text, "  at[%d] = " VARIABLE "[%d];\n", i, index, i);
    else
      yk_text_add(self->text, "  " VARIABLE "[%d] = at[%d];\n", index, i, i);
  yk_text_add(self->text, "}\n");
}

static bool uses_variable(const yk_fused_arg *args, size_t count, int index, bool must_write) {
  for (size_t i = 0; i < count; i++)
    if (args[i].variable == index + 1 && (args[i].writes || !must_write))
      return true;
  return false;
}

// A member has a copy of each variable, in the types of its parameters.
static void write_element(const fused_writer *self, const yk_member *member,
                          const yk_fused_arg *args, int index) {
  const yk_fused_variable *variable = &self->form->variables[index];
  yk_text_add(self->text, "union { %s units[%d];", type_of(variable, false), variable->units);
  for (size_t i = 0; i < member->parameter_count; i++) {
    const char *type = yk_text_string(&member->parameters[i].element);
    if (args[i].variable == index + 1)
      yk_text_add(self->text, " %s as_%zu; char fits_%zu[sizeof(%s) == %d ? 1 : -1];", type, i, i,
                  type, variable->unit * variable->units);
  }
  yk_text_add(self->text, " } " ELEMENT ";\n", index);
  for (int i = 0; i < variable->units; i++)
    yk_text_add(self->text, ELEMENT ".units[%d] = " VARIABLE "[%d] ^ (%s)" ZERO ";\n", index, i,
                index, i, type_of(variable, true));
}

static void write_parameter(const fused_writer *self, const yk_member_parameter *parameter,
                            size_t index, const yk_fused_arg *arg) {
  const char *declaration = yk_text_string(&parameter->declaration),
             *name = yk_text_string(&parameter->name);
  size_t word = self->words[arg - self->form->args];
  yk_text_add(self->text, "#undef " YK_AT "%zu\n#define " YK_AT "%zu(i) %s\n", index, index,
              arg->variable ? "((void)i, " FIRST ")" : "i");
  yk_text_add(self->text,
              "#undef " YK_UNLESS_VARIABLE "%zu\n#define " YK_UNLESS_VARIABLE "%zu(text) %s\n",
              index, index, arg->variable ? "" : "text");
  if (arg->variable) {
    yk_text_add(self->text, "%s*%s= &" ELEMENT ".as_%zu;\n", yk_text_string(&parameter->element),
                yk_text_string(&parameter->subscripted), arg->variable - 1, index);
  } else if (arg->kind == YK_FUSED_VALUE) {
    yk_text_add(self->text,
                "union { long " YK_RESERVED "all[%d]; %s; } " YK_RESERVED "value_%zu = {{",
                arg->number, declaration, index);
    for (size_t i = 0; i < arg->number; i++)
      yk_text_add(self->text, WORD ", ", word + i);
    yk_text_add(self->text, "}};\n%s= " YK_RESERVED "value_%zu.%s;\n", declaration, index, name);
  } else if (arg->kind == YK_FUSED_LOCAL) {
    yk_text_add(self->text, "%s= (__local void *)" POINTER ";\n", declaration, arg->number);
  } else {
    yk_text_add(self->text, "%s= (%s void *)(" POINTER " + " WORD ");\n", declaration,
                space_of(arg), arg->number, word);
  }
}

static void write_questions(const fused_writer *self, size_t index) {
  static const char *const names[] = {"get_global_size", "get_num_groups"};
  for (size_t i = 0; i < 2; i++) {
    yk_text_add(self->text, "#undef " YK_ASK "%s\n#define " YK_ASK "%s(d) (", names[i], names[i]);
    if (self->form->steps[index].is_shorter || self->form->is_coarse)
      yk_text_add(self->text, "(uint)(d) == 0 ? (size_t)" WORD " / %u : ", self->first_words[index],
                  i ? self->form->local[0] : 1);
    yk_text_add(self->text, "%s(d))\n", names[i]);
  }
}

static void write_own(const fused_writer *self, size_t index) {
  yk_text_add(self->text, "#undef " YK_OWN "\n#define " YK_OWN "(name) " YK_RESERVED "%zu_##name\n",
              index);
}

static void write_member(const fused_writer *self, size_t index, const yk_fused_arg *args) {
  const yk_fused_form *form = self->form;
  const yk_member *member = self->members[index];
  size_t count = member->parameter_count;
  write_own(self, index);
  write_questions(self, index);
  yk_text_add(self->text, "#undef " YK_AFTER_TURN "\n#define " YK_AFTER_TURN " %s\n",
              form->steps[index].is_regridded ? "break;" : "");
  if (form->steps[index].follows_barrier)
    yk_text_add(self->text, "barrier(CLK_GLOBAL_MEM_FENCE);\n");
  if (form->steps[index].is_shorter)
    yk_text_add(self->text, "if (" YK_ASK "get_group_id(0) < " YK_ASK "get_num_groups(0)) ");
  yk_text_add(self->text, "{\nconst size_t " ZERO " = " WORD " >> 62;\n", self->first_words[index]);
  for (int i = 0; i < form->variable_count; i++)
    if (uses_variable(args, count, i, false))
      write_element(self, member, args, i);
  yk_text_add(self->text, "{\n");
  for (size_t i = 0; i < count; i++)
    write_parameter(self, &member->parameters[i], i, &args[i]);
  yk_text_add(self->text, "%s}\n" YK_OWN "(end):;\n", yk_text_string(&member->body));
  for (int i = 0; i < form->variable_count; i++)
    for (int j = 0; uses_variable(args, count, i, true) && j < form->variables[i].units; j++)
      yk_text_add(self->text, VARIABLE "[%d] = " ELEMENT ".units[%d];\n", i, j, i, j);
  yk_text_add(self->text, "}\n");
}

static void write_ids(const yk_fused_form *form, yk_text *text) {
  if (form->is_coarse)
    yk_text_add(text,
                "#define " YK_ASK "get_group_id(d) (get_group_id(d) + ((uint)(d) ? 0 : " SHIFT
                "))\n"
                "#define " YK_ASK "get_global_id(d) (get_global_id(d) + ((uint)(d) ? 0 : " SHIFT
                " * %u) + " ZERO ")\n",
                form->local[0]);
  else
    yk_text_add(text, "#define " YK_ASK "get_group_id(d) get_group_id(d)\n"
                      "#define " YK_ASK "get_global_id(d) (get_global_id(d) + " ZERO ")\n");
}

static void open_turn(const yk_fused_form *form, yk_text *text) {
  if (form->is_coarse)
    yk_text_add(text,
                "#pragma unroll\nfor (int " TURN " = 0; " TURN " < %d; " TURN "++) {\n"
                "const size_t " SHIFT " = get_group_id(0) * %d + " TURN ";\n"
                "const long " ID " = get_global_id(0) + " SHIFT " * %u;\n",
                YK_COARSENING, YK_COARSENING - 1, form->local[0]);
  else
    yk_text_add(text, "{\nconst int " TURN " = 0;\nconst long " ID " = get_global_id(0);\n");
}

void yk_fused_write(const yk_fused_form *form, const yk_member *const *members, yk_text *text) {
  fused_writer self = {form, members, .text = text};
  lay_out_words(&self);
  write_head(&self);
  for (size_t i = 0; i < form->member_count; i++) {
    write_own(&self, i);
    yk_text_add(text, "%s", yk_text_string(&members[i]->variables));
  }
  write_ids(form, text);
  yk_text_add(text, "int " FIRST " = 0;\n");
  for (int i = 0; i < form->variable_count; i++)
    yk_text_add(text, "%s " VARIABLES "[%d][%d] = {{0}};\n", type_of(&form->variables[i], false), i,
                form->is_coarse ? YK_COARSENING : 1, form->variables[i].units);
  open_turn(form, text);
  for (int i = 0; i < form->variable_count; i++)
    if (form->variables[i].is_loaded)
      write_transfer(&self, i, false);
  yk_text_add(text, "}\n");
  open_turn(form, text);
  const yk_fused_arg *args = form->args;
  for (size_t i = 0; i < form->member_count; args += members[i++]->parameter_count)
    write_member(&self, i, args);
  for (int i = 0; i < form->variable_count; i++)
    if (form->variables[i].is_stored)
      write_transfer(&self, i, true);
  yk_text_add(text, "}\n}\n");
}
