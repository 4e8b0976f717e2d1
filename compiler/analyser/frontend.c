#include "compiler/analyser/frontend.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct dialect {
  const char *target, *standard;
  bool has_single_constants;
} dialect;

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

// The macros are in the source already. An option that is not known might change a type's layout.
static bool read_options(const char *options, dialect *own, yk_text *error) {
  static const char *const harmless[] = {"-cl-", "-D", "-U", "-I", "-O", "-W", "-w", "-g"};
  for (char *rest = strdup(options), *word; (word = strsep(&rest, " \t\r\n"));) {
    bool is_harmless = *word != '-';
    for (size_t i = 0; i < YK_COUNT(harmless); i++)
      is_harmless |= starts_with(word, harmless[i]);
    if (!is_harmless) {
      yk_text_add(error, "the analyser does not know the option %s", word);
      return false;
    }
    own->standard = starts_with(word, "-cl-std=") ? word : own->standard;
    own->has_single_constants |= strcmp(word, "-cl-single-precision-constant") == 0;
  }
  return true;
}

// A relocatable installation has its own.
static const char *find_clang(void) {
  static char own[PATH_MAX], bundled[PATH_MAX + 32];
  if (realpath("/proc/self/exe", own))
    snprintf(bundled, sizeof bundled, "%s/../lib/yoke/bin/clang", dirname(own));
  return access(bundled, X_OK) == 0 ? bundled : YK_CLANG;
}

static bool run_clang(dialect own, int output, int log) {
  const char *arguments[] = {find_clang(),
                             own.target,
                             "-xcl",
                             own.standard,
                             "-O1", // Or else `inline` functions have no bodies.
                             "-Xclang",
                             "-disable-llvm-passes",
                             "-Xclang",
                             "-disable-lifetime-markers",
                             "-Xclang",
                             "-fpreserve-vec3-type",
                             "-gline-tables-only",
                             "-fno-discard-value-names",
                             "-Wno-everything",
                             "-ferror-limit=1",
                             "-fno-crash-diagnostics",
                             "-emit-llvm",
                             "-c",
                             "-o-",
                             "-",
                             own.has_single_constants ? "-cl-single-precision-constant" : NULL,
                             NULL};
  lseek(STDIN_FILENO, 0, SEEK_SET);
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    execv(*arguments, (char **)arguments);
    dprintf(STDERR_FILENO, "error: %s: %s\n", *arguments, strerror(errno));
    _exit(1);
  }
  int status = 1;
  if (child < 0 || waitpid(child, &status, 0) != child)
    return false;
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU)
    raise(SIGXCPU);
  return status == 0;
}

static void read_first_error(int log, yk_text *error) {
  char text[4096] = "", *line = NULL;
  if (pread(log, text, sizeof text - 1, 0) > 0)
    for (char *rest = text; (line = strsep(&rest, "\n")) && !strstr(line, "error: ");) {
    }
  yk_text_add(error, "Clang cannot read the source: %s",
              line ? line : "it crashed, or passed its limit of time or memory");
}

#define PRIVATE_BYTES "yoke-private-bytes"

// While every variable still has its own memory.
static void note_private_bytes(LLVMModuleRef module, LLVMValueRef function) {
  unsigned long long bytes = 0;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef own = LLVMGetFirstInstruction(block); own; own = LLVMGetNextInstruction(own))
      bytes += LLVMIsAAllocaInst(own)
                   ? LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGetAllocatedType(own))
                   : 0;
  char text[32];
  snprintf(text, sizeof text, "%llu", bytes);
  LLVMAddTargetDependentFunctionAttr(function, PRIVATE_BYTES, text);
}

uint64_t yk_frontend_private_bytes(LLVMValueRef kernel) {
  LLVMAttributeRef own = LLVMGetStringAttributeAtIndex(kernel, LLVMAttributeFunctionIndex,
                                                       PRIVATE_BYTES, sizeof PRIVATE_BYTES - 1);
  return strtoull(LLVMGetStringAttributeValue(own, &(unsigned){0}), NULL, 10);
}

// Inlining this many takes about a second. Helpers that each call the next several times, as those
// of hashes and ciphers do, can multiply a short source into millions.
#define MOST_INSTRUCTIONS (1 << 18)

// With every call inlined. It stops counting just above the limit.
static uint32_t count_instructions(LLVMValueRef function, yk_table *counts) {
  uint32_t count = yk_recall(counts, function, 0);
  if (count != YK_NONE)
    return count;
  count = yk_remember(counts, function, 0, 0); // For a call to itself, which is not inlined.
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    YK_EACH_INSTRUCTION (own, block) {
      LLVMValueRef callee = LLVMIsACallInst(own) ? LLVMIsAFunction(LLVMGetCalledValue(own)) : NULL;
      count += 1 + (callee ? count_instructions(callee, counts) : 0);
      count = YK_MIN(count, MOST_INSTRUCTIONS + 1);
    }
  return yk_remember(counts, function, 0, count);
}

// Keeps only the kernels that are small enough, and what they call.
static void prune(LLVMModuleRef module, yk_kernel_names *too_large) {
  yk_table counts = {0};
  for (LLVMValueRef own = LLVMGetFirstFunction(module); own; own = LLVMGetNextFunction(own)) {
    bool is_kernel = LLVMGetFunctionCallConv(own) == LLVMSPIRKERNELCallConv;
    if (LLVMIsDeclaration(own) ||
        (is_kernel && count_instructions(own, &counts) <= MOST_INSTRUCTIONS))
      continue;
    LLVMSetLinkage(own, LLVMInternalLinkage);
    char *name = is_kernel ? strdup(LLVMGetValueName2(own, &(size_t){0})) : NULL;
    yk_require(!is_kernel || (name && YK_PUSH(*too_large, name)));
  }
  yk_require(!LLVMRunPasses(module, "globaldce", NULL, LLVMCreatePassBuilderOptions()));
}

static void inline_all(LLVMModuleRef module) {
  unsigned always = LLVMGetEnumAttributeKindForName("alwaysinline", strlen("alwaysinline")),
           never = LLVMGetEnumAttributeKindForName("noinline", strlen("noinline")),
           unoptimised = LLVMGetEnumAttributeKindForName("optnone", strlen("optnone"));
  LLVMAttributeIndex whole = (LLVMAttributeIndex)LLVMAttributeFunctionIndex;
  for (LLVMValueRef own = LLVMGetFirstFunction(module); own; own = LLVMGetNextFunction(own)) {
    if (LLVMIsDeclaration(own))
      continue;
    LLVMRemoveEnumAttributeAtIndex(own, whole, never);
    LLVMRemoveEnumAttributeAtIndex(own, whole, unoptimised);
    LLVMAddAttributeAtIndex(own, whole, LLVMCreateEnumAttribute(LLVMGetGlobalContext(), always, 0));
  }
  yk_require(!LLVMRunPasses(module, "always-inline", NULL, LLVMCreatePassBuilderOptions()));
  for (LLVMValueRef own = LLVMGetFirstFunction(module); own; own = LLVMGetNextFunction(own))
    note_private_bytes(module, own);
  // The second round frees the variables that pointers in the first round's hid.
  yk_require(!LLVMRunPasses(module, "function(sroa,sroa)", NULL, LLVMCreatePassBuilderOptions()));
}

LLVMModuleRef yk_frontend_compile(const char *address_bits, const char *options,
                                  yk_kernel_names *too_large, yk_text *error) {
  dialect own = {.target = strcmp(address_bits, "32") == 0 ? "--target=spir" : "--target=spir64"};
  if (!read_options(options, &own, error))
    return NULL;
  // Drivers differ on the default. What both versions accept means the same in each.
  const char *standards[] = {own.standard ? own.standard : "-cl-std=CL1.2",
                             own.standard ? NULL : "-cl-std=CL2.0", NULL};
  int log = memfd_create("log", 0);
  for (const char **standard = standards; (own.standard = *standard); standard++) {
    int output = memfd_create("module", 0);
    if (!run_clang(own, output, log))
      continue;
    size_t size = (size_t)lseek(output, 0, SEEK_END);
    const char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, output, 0);
    LLVMModuleRef module = NULL;
    yk_require(
        bytes != MAP_FAILED &&
        !LLVMParseBitcode2(LLVMCreateMemoryBufferWithMemoryRange(bytes, size, "", false), &module));
    prune(module, too_large);
    inline_all(module);
    return module;
  }
  read_first_error(log, error);
  return NULL;
}
