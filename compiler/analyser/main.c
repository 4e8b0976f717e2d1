// yoke-analyser: says what the kernels of an OpenCL C source touch. libyoke runs it as a process of
// its own, because drivers load their own LLVM, and because a compiler may crash or hang.
//
// It reads a source with no conditions and no headers from standard input, and writes the JSON that
// compiler/footprint/footprint.c reads.
#include "compiler/analyser/accesses.h"
#include "compiler/analyser/frontend.h"

#include <dirent.h>
#include <jansson.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

// For this process and for Clang.
#define MOST_SECONDS 20
#define MOST_BYTES ((rlim_t)2 << 30)

typedef struct json_writer {
  const yk_expressions *made;
  uint32_t *numbers; // One more than each expression's in the output, or 0.
  yk_table note_numbers;
  json_t *expressions, *notes;
} json_writer;

// A file's name need not be UTF-8, which JSON is.
static json_t *to_json(const char *text) {
  json_t *own = json_string(text);
  char *plain = own ? NULL : strdup(text);
  for (char *at = plain; at && *at; at++)
    if (*at & 0x80)
      *at = '?';
  own = own ? own : json_string(plain);
  free(plain);
  return own;
}

static json_int_t write_note(json_writer *self, size_t note) {
  uint32_t number = yk_recall(&self->note_numbers, NULL, note);
  if (number != YK_NONE)
    return number;
  json_array_append_new(self->notes, to_json(self->made->notes.items[note]));
  return yk_remember(&self->note_numbers, NULL, note, (uint32_t)json_array_size(self->notes) - 1);
}

static void mark(json_writer *self, yk_expression_id id) {
  yk_expression own = yk_expression_at(self->made, id);
  if (self->numbers[id])
    return;
  self->numbers[id] = 1;
  for (size_t i = 0; i < yk_operand_count(own.op); i++)
    mark(self, own.operands[i]);
  if (own.op == YK_COUNTER)
    mark(self, (yk_expression_id)own.number);
}

static json_int_t number_of(const json_writer *self, yk_expression_id id) {
  return self->numbers[id] ? self->numbers[id] - 1 : 0;
}

static void write_expressions(json_writer *self) {
  for (uint32_t i = 0, count = 0; i < self->made->all.count; i++)
    self->numbers[i] = self->numbers[i] ? ++count : 0;
  for (uint32_t i = 0; i < self->made->all.count; i++) {
    yk_expression own = yk_expression_at(self->made, i);
    if (!self->numbers[i])
      continue;
    if (own.op == YK_UNKNOWN || own.op == YK_LOAD || own.op == YK_BETWEEN)
      own.number = write_note(self, (size_t)own.number);
    else if (own.op == YK_COUNTER)
      own.number = number_of(self, (yk_expression_id)own.number);
    json_array_append_new(self->expressions,
                          json_pack("[iiii IIII]", own.op, own.width, own.parameter, own.flag,
                                    (json_int_t)own.number, number_of(self, own.operands[0]),
                                    number_of(self, own.operands[1]),
                                    number_of(self, own.operands[2])));
  }
}

static json_t *write_parameters(yk_kernel_values *values) {
  json_t *all = json_array();
  for (unsigned i = 0; i < values->pointers.parameters.count; i++) {
    const yk_pointer *own = &values->pointers.parameters.items[i];
    uint32_t note =
        own->is_buffer && own->escape ? yk_note(&values->made, own->how, own->escape) : YK_NONE;
    json_array_append_new(
        all, json_pack("{so sb sb so*}", "name",
                       to_json(LLVMGetValueName2(LLVMGetParam(values->kernel, i), &(size_t){0})),
                       "buffer", own->is_buffer, "compared", own->is_compared, "escape",
                       note == YK_NONE ? NULL : to_json(values->made.notes.items[note])));
  }
  return all;
}

static json_t *refuse_large(void) {
  return json_pack("{ss}", "failure", "the kernel is too large to analyse");
}

static json_t *analyse(LLVMValueRef kernel) {
  yk_findings found;
  yk_findings_read(kernel, &found);
  const yk_expressions *made = &found.values.made;
  if (found.failure != YK_NONE)
    return json_pack("{so}", "failure", to_json(made->notes.items[found.failure]));
  json_writer self = {made, yk_allocate(made->all.count, sizeof(uint32_t)),
                      .expressions = json_array(), .notes = json_array()};
  yk_require(self.numbers);
  YK_EACH (each, found.accesses) {
    mark(&self, each->access.guard);
    mark(&self, each->access.offset);
    mark(&self, each->access.size);
  }
  write_expressions(&self);
  if (json_array_size(self.expressions) > YK_MOST_EXPRESSIONS)
    return refuse_large();
  json_t *accesses = json_array();
  YK_EACH (each, found.accesses) {
    const yk_kernel_access *own = &each->access;
    json_array_append_new(accesses,
                          json_pack("[iii IIIII]", own->parameter, own->kind, own->flags,
                                    number_of(&self, own->guard), number_of(&self, own->offset),
                                    number_of(&self, own->size), write_note(&self, own->note),
                                    (json_int_t)own->stored));
  }
  return json_pack("{so so so so sI}", "parameters", write_parameters(&found.values), "expressions",
                   self.expressions, "accesses", accesses, "notes", self.notes, "private",
                   (json_int_t)YK_MIN(yk_frontend_private_bytes(kernel), UINT32_MAX));
}

static void *allocate(size_t size) {
  void *bytes = malloc(size);
  yk_require(bytes);
  return bytes;
}

static void limit(int resource, rlim_t most) {
  setrlimit(resource, &(struct rlimit){most, most});
}

static char *late_verdict;

static void give_up(int unused) {
  (void)unused;
  _exit(write(STDOUT_FILENO, late_verdict, strlen(late_verdict)) < 0);
}

// The same source would run out of time in every run, so this failure is one for the cache.
static void limit_time(void) {
  late_verdict = json_dumps(json_pack("{ss ss sb}", "revision", yk_analyser_revision, "failure",
                                      "the analyser passed its limit of time", "lasts", true),
                            JSON_COMPACT);
  signal(SIGXCPU, give_up);
  struct rlimit own = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_CPU, &own);
  own.rlim_cur = YK_MIN(own.rlim_cur, MOST_SECONDS);
  own.rlim_max = YK_MIN(own.rlim_max, MOST_SECONDS + 1);
  setrlimit(RLIMIT_CPU, &own);
}

// The application's pipes and locks must not stay open for as long as this runs.
static void close_inherited_files(void) {
  struct dirent **entries = NULL;
  for (int i = scandir("/proc/self/fd", &entries, NULL, NULL); i-- > 0; free(entries[i])) {
    long number = strtol(entries[i]->d_name, NULL, 10);
    if (number > STDERR_FILENO)
      close((int)number);
  }
  free(entries);
}

int main(int count, char **arguments) {
  if (count != 3) {
    fputs("yoke-analyser is run by libyoke. To see what it finds, use yoke-explain.\n", stderr);
    return 2;
  }
  close_inherited_files();
  signal(SIGCHLD, SIG_DFL);
  limit(RLIMIT_CORE, 0);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  limit(RLIMIT_AS, MOST_BYTES);
#endif
  json_set_alloc_funcs(allocate, free); // A missing access would make the result wrong.
  limit_time();
  yk_text error = {0};
  yk_kernel_names too_large = {0};
  LLVMModuleRef module = yk_frontend_compile(arguments[1], arguments[2], &too_large, &error);
  json_t *kernels = json_object();
  for (LLVMValueRef own = module ? LLVMGetFirstFunction(module) : NULL; own;
       own = LLVMGetNextFunction(own))
    if (!LLVMIsDeclaration(own) && LLVMGetFunctionCallConv(own) == LLVMSPIRKERNELCallConv)
      json_object_set_new(kernels, LLVMGetValueName2(own, &(size_t){0}), analyse(own));
  YK_EACH (name, too_large)
    json_object_set_new(kernels, *name, refuse_large());
  json_t *all = json_pack("{ss so so*}", "revision", yk_analyser_revision, "kernels", kernels,
                          "failure", module ? NULL : to_json(yk_text_string(&error)));
  _exit(json_dumpf(all, stdout, JSON_COMPACT) != 0 || fflush(stdout) != 0);
}
