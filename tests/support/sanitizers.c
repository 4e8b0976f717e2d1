// The sanitizers' settings, linked in so that they hold however a test is started.
// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the sanitizers look for these names.
#define HOOK(name)                                                                                 \
  __attribute__((visibility("default"))) const char *name(void);                                   \
  const char *name(void)

// Criterion reports a case that aborts, and not one that exits with a sanitizer's status.
// Up to GCC 13, the interceptor takes a library's thread-local block for one of an old glibc's if
// it lies 16 bytes into a page, and the leak check then crashes. The check finds such blocks
// anyway, as the dynamic linker's allocations.
HOOK(__asan_default_options) {
  return "abort_on_error=1:intercept_tls_get_addr=0";
}

HOOK(__ubsan_default_options) {
  return "abort_on_error=1:print_stacktrace=1";
}

HOOK(__tsan_default_options) {
  return "ignore_noninstrumented_modules=1:halt_on_error=1";
}

// Two frames are the allocator and its caller, so these match only what a driver's own code
// allocated, and never what yoke allocated on the way to or from a driver.
HOOK(__lsan_default_options) {
  return "malloc_context_size=2:print_suppressions=0";
}

HOOK(__lsan_default_suppressions) {
  return "leak:libpocl\n"
         "leak:libLLVM\n"
         "leak:libclang-cpp\n"
         "leak:libRusticlOpenCL\n"
         "leak:libMesaOpenCL\n";
}
// NOLINTEND(clang-diagnostic-reserved-identifier)

#ifdef __SANITIZE_ADDRESS__
// Mesa unloads modules that still own memory, which would then be nobody's and match no
// suppression.
__attribute__((visibility("default"))) int dlclose(void *library);
int dlclose(void *library) {
  (void)library;
  return 0;
}
#endif
