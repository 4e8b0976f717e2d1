// A source's text, with its headers, is final once its kernel is created.
#include "tests/compiler/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(headers, .init = start, .fini = stop);

#define SET "\nkernel void k(global int *x) { x[get_global_id(0)] = VALUE; }"

static void write_header(const char *path, const char *format, int value) {
  char text[1024];
  snprintf(text, sizeof text, format, value);
  write_text(path, text);
}

// Each of these spellings gives a macro of its own, and the kernel adds them up.
static const char spellings[] = "%:include \"h0.h\"\n"
                                "?\?=include \"h1.h\"\n"
                                "#inc\\\nlude \\\r\n\"h2.h\"\n"
                                "/* a */ # /* b\n */ include /* c */ <h3.h> // d\n"
                                "#define QUOTE(x) #x\n"
                                "#define NAME(n) QUOTE(h##n.h)\n"
                                "#define NAME_OF(n) NAME(n)\n"
                                "#include NAME_OF(FOUR)\n"
                                "#ifdef __OPENCL_VERSION__\n#define FILE <h5.h>\n"
                                "#else\n#define FILE \"h0.h\"\n#endif\n"
                                "#include FILE\n"
                                "#if __has_include(\"h6.h\") && !__has_include(<late.h>)\n"
                                "#import \"h6.h\"\n#import \"h6.h\"\n#endif\n"
                                "#if __has_include(NAME_OF(7))\n#include <next.h>\n#endif\n"
                                "#ifdef NEVER\n#include \"missing.h\"\n#include NOTHING\n#endif\n"
                                "// #include \"missing.h\"\n"
                                "#define VALUE V0 + V1 + V2 + V3 + V4 + V5 + V6 + V7 + V8 + V9" SET;
static const char folders[] = "-DFOUR=4 -I \"first one\" -Isecond -include h8.h";

static void write_spelt_headers(int value) {
  mkdir("first one", 0700);
  mkdir("second", 0700);
  for (int i = 0; i < 9; i++) {
    char path[32], text[64];
    snprintf(path, sizeof path, "%sh%d.h", i == 3 ? "first one/" : i == 5 ? "second/" : "", i);
    snprintf(text, sizeof text, "\xef\xbb\xbf// Saved on Windows.\r\nenum { V%d = %d };", i, value);
    write_text(path, text);
  }
  write_text("first one/next.h", "#include_next <next.h>\n#include \"../h7.h\"");
  write_header("second/next.h", "#define V9 %d // It ends in a splice. \\", value);
}

Test(headers, every_spelling_is_read_when_the_kernel_is_created) {
  write_spelt_headers(1);
  yoke_kernel *kernel = create(spellings, folders);
  write_spelt_headers(2);
  write_text("late.h", "");
  yoke_kernel_retain(kernel);
  expect_all(kernel, YOKE_SPLIT_NONE, NULL, 10);
  cr_assert_eq(chdir("/"), 0);
  expect_all(kernel, YOKE_SPLIT_X, NULL, 10);
}

Test(headers, no_spelling_leaves_a_cache_stale) {
  for (int value = 1; value <= 2; value++) {
    stop();
    start_with((yoke_runtime_options){.cache_path = scratch_path("cache")});
    write_spelt_headers(value);
    expect_all(create(spellings, folders), YOKE_SPLIT_NONE, NULL, 10 * value);
  }
}

Test(headers, headers_may_repeat_and_include_themselves) {
  write_text("a.h", "#ifndef A\n#define A\n#include \"b.h\"\nenum { a = 1 };\n#endif\n");
  write_text("b.h", "#pragma once\n#include \"a.h\"\n#include \"./b.h\"\nenum { b = 2 };\n");
  write_text("term.h", "+ TERM\n#undef TERM\n");
  write_text("twice.h", "#ifndef T\n#define T four\n#define N 4\n#include __FILE__\n"
                        "#undef T\n#undef N\n#define T eight\n#define N 8\n#include \"twice.h\"\n"
                        "#else\nenum { T = N };\n#endif\n");
  write_text("deep.h", "#if __INCLUDE_LEVEL__ < 20\n#include \"deep.h\"\n#include \"a.h\"\n#endif\n"
                       "+ 100\n");
  expect_all(create("#ifdef NEVER\n#include \"b.h\"\n#endif\n"
                    "#include \"a.h\"\n#include \"b.h\"\n#include \"a.h\"\n#include \"twice.h\"\n"
                    "enum { VALUE = a + b + four + eight\n"
                    "#define TERM 16\n#include \"term.h\"\n#define TERM 32\n#include \"term.h\"\n"
                    "#include \"deep.h\"\n};" SET,
                    "-Werror"),
             YOKE_SPLIT_NONE, NULL, 2063);
}

Test(headers, has_include_may_be_wrapped_in_a_macro) {
  write_text("there.h", "#define VALUE 7");
  yoke_kernel *kernel = create("#ifdef __has_include\n#define HAS(name) __has_include(name)\n"
                               "#else\n#define HAS(name) 0\n#endif\n"
                               "#define HAS_LATE HAS(\"late.h\")\n"
                               "#if HAS(<there.h>) && HAS(NAME) && !HAS(<late.h>) && !HAS_LATE\n"
                               "#include NAME\n#endif" SET,
                               "-DNAME=<there.h> -I.");
  write_text("late.h", "");
  expect_all(kernel, YOKE_SPLIT_NONE, NULL, 7);
}

Test(headers, once_may_be_spelt_as_an_operator) {
  write_text("once.h", "_Pragma(\"once\") enum { A = 6 };\nenum { VALUE = A + __LINE__ };");
  expect_all(create("#include \"once.h\"\n#include \"once.h\"" SET, "-Werror"), YOKE_SPLIT_NONE,
             NULL, 8);
}

Test(headers, a_header_in_utf_16_is_refused_as_such) {
  FILE *file = fopen("wide.h", "wb");
  cr_assert(file && fwrite("\xff\xfe/\0/\0", 6, 1, file) == 1 && fclose(file) == 0);
  expect_refusal(create("#include \"wide.h\"" SET, NULL), "\"wide.h\" is saved as UTF-16");
}

Test(headers, messages_name_the_file_and_the_line) {
  mkdir("lib", 0700);
  write_text("lib/good.h", "\n\n\n\n");
  write_text("lib/bad.h", "#if 0\n#include \"good.h\"\n#endif\nconstant int a = oops;\n");
  yoke_kernel *kernel =
      create("#include \"lib/bad.h\"\n#include \"lib/good.h\"\nconstant int b = oops;", NULL);
  FAILS(yoke_kernel_build(kernel), YOKE_ERROR_BUILD, "lib/bad.h:4:");
  expect_refusal(kernel, "<source>:3:");
  expect_refusal(create("\n#include <absent.h>", NULL), "<absent.h> file not found");
}

Test(headers, what_cannot_be_made_final_is_refused_by_name) {
  write_text("open.h", "/* no end");
  expect_refusal(create("#include \"open.h\"\n/* */", NULL), "\"open.h\" ends inside a comment");
  expect_refusal(create("#define HAS(x) __has_include(#x)\n#if HAS(open.h)\n#endif", NULL),
                 "__has_include");
}
