// A plain OpenCL program that makes and launches seeded random kernels, for the audit.
// Usage: random_kernels SEED PROGRAMS, each of which has 50 kernels.
#include "base/text.h"

#include <CL/cl.h>
#include <error.h>
#include <stdio.h>

#define CHECK(condition) ((condition) ? (void)0 : error(1, 0, "line %d: %s", __LINE__, #condition))
#define ONE_OF(...) pick((const char *[]){__VA_ARGS__}, YK_COUNT(((const char *[]){__VA_ARGS__})))

enum {
  KERNELS = 50,
  NUMBERS = 8192
};

static unsigned short state[3];
static yk_text source;
static int variables; // v0, v1 and so on are in scope.

static int below(int limit) {
  return (int)(nrand48(state) % limit);
}

static const char *pick(const char *const *choices, size_t count) {
  return choices[below((int)count)];
}

static void write_number(int depth);
static void write_condition(int depth);
static void write_block(int depth);

// In the pattern, # is a number, ? a condition, $ a small positive number, @ a pointer, ` a block,
// V the latest variable and Q a question mark.
static void write_pattern(const char *pattern, int depth) {
  for (; *pattern; pattern++)
    if (*pattern == '#')
      write_number(depth - 1);
    else if (*pattern == '?')
      write_condition(depth - 1);
    else if (*pattern == '$')
      yk_text_add(&source, "%s", ONE_OF("1", "2", "3", "4", "7", "16", "64", "100", "w", "n", "w"));
    else if (*pattern == '@')
      yk_text_add(&source, "%s",
                  ONE_OF("a", "b", "(a + 2048)", "(b + 999)", "(m & 1 ? a : b + 70)", "p"));
    else if (*pattern == '`')
      write_block(depth - 1);
    else if (*pattern == 'V')
      yk_text_add(&source, "v%d", variables - 1);
    else
      yk_text_add(&source, "%c", *pattern == 'Q' ? '?' : *pattern);
}

static void write_number(int depth) {
  if (depth > 0 && below(5))
    write_pattern(
        below(3)
            ? ONE_OF("(# + #)", "(# + #)", "(# - $)", "(# - #)", "(# * $)", "(# * $ + #)",
                     "(y * w + x)", "(# * 64 + x)")
            : ONE_OF("(# / $)", "(# % $)", "((# + n) % n)", "(int)((uint)# / $)",
                     "(int)((uint)# % $)", "(# >> 2)", "(int)((uint)# >> 29)",
                     "(int)((uint)# << 3)", "(# & 15)", "(# & ~3)", "(# & 0x35)", "(# | 1)",
                     "(# ^ $)", "(# ^ #)", "(# & #)", "(~#)", "(- #)", "min(#, #)", "max(#, #)",
                     "clamp(#, 0, $)", "(int)min((uint)#, (uint)$)", "(int)abs(#)", "(? Q # : #)",
                     "(int)(uchar)#", "(int)(char)#", "(int)(short)(# * 999)",
                     "mad24(# & 255, w, x)", "c[# & 255]", "table[# & 3]", "(int)(?)", "twice(#)",
                     "(# * #)", "(int)((uint)# * 0x80000001u)", "(int)((uint)# + 0xfffffff0u)",
                     "((int2)(#, #) + pair).y", "select(#, #, (int)(?))", "(int)(# * 0.5f)",
                     "(1 << (# & 7))", "(# / ((# & 3) + 1))", "(int)((long)# * 3 >> 1)"),
        depth);
  else if (variables && below(2))
    yk_text_add(&source, "v%d", below(variables));
  else
    yk_text_add(&source, "%s",
                ONE_OF("x", "x", "x", "y", "y", "z", "l", "g", "n", "m", "w", "0", "1", "5", "-1",
                       "s.count", "(int)get_local_size(0)", "(int)get_global_size(0)",
                       "(int)get_num_groups(1)", "(int)get_local_id(1)", "(int)get_group_id(1)",
                       "(int)get_global_offset(0)"));
}

static void write_condition(int depth) {
  write_pattern(
      depth > 0 && !below(3)
          ? ONE_OF("(? && ?)", "(? || ?)", "(? && ?)", "(!?)", "(all((int2)(#, #) < pair * 9))")
          : ONE_OF("(# < #)", "(# < n)", "(# >= #)", "(# > 0)", "(# == #)", "(# != #)",
                   "(x < w - 1)", "((uint)# < (uint)#)", "((size_t)# <= get_global_size(0))",
                   "(# & 1)", "(s.scale != 0)", "(a[x] > 3)", "(c != 0)", "(l == 0)"),
      depth);
}

static void write_loop(int depth) {
  yk_text_add(&source, "{ int v%d = ", variables);
  write_number(1);
  variables++;
  // Each ends within 200 iterations.
  write_pattern(
      ONE_OF("; for (V = 0; V < $; V++) `}", "; for (V &= 63; V < $; V += $) `}",
             "; for (V = x; V < 3 * n; V += get_global_size(0)) `}",
             "; for (V = -1; V <= 1; V++) `}", "; for (V = $; V > 0; V >>= 1) `}",
             "; for (V = 1; V < $; V *= 2) `}", "; for (V = $; V; V /= 2) `}",
             "; for (V = $; V >= 0; V -= 3) `}", "; for (V = 0; V != 6; V += 2) `}",
             "; V &= 7; do ` while (++V < $ / 8);}", "; for (V = 0; V < 9; V++) { if ? break; `}}",
             "; for (V = 0; V < 5; V++) { ` if ? continue; `}}",
             "; for (V = 0; V < 5 && ?; V++) { ` p += $; }}",
             "; for (V = c[x & 7] & 7; V < (c[y] & 15); V++) `}",
             "; for (V = c[x]; V < c[x + 1]; V++) `}", "; for (V = l; V < 40; V += 1 + (V & 3)) `}",
             "; for (V = 0; V < 4; V++) {} `}",
             "; for (global int *q = a + x * 4; q < a + x * 4 + 4; q++) *q = V;}"),
      depth);
  variables--;
}

static void write_block(int depth) {
  int outer = variables;
  yk_text_add(&source, "{\n");
  for (int count = 1 + below(3); count--; yk_text_add(&source, "\n")) {
    int kind = below(depth > 0 ? 10 : 6);
    if (kind < 5) {
      write_pattern(
          below(3)
              ? ONE_OF("@[#] = sum;", "@[#] = sum;", "sum += @[#];", "b[y * 100 + x] = sum;",
                       "b[#] = 1;")
              : ONE_OF("@[#] += 1;", "vstore4((int4)sum, #, @);", "sum += vload3(#, @).z;",
                       "atomic_add(@ + #, 1);", "((global item *)b)[#].count = sum;",
                       "((global item *)b)[#] = s;", "((global char *)@)[#] = 1;", "p += #;",
                       "if ? return;", "if ? b[x] = 1; else b[x] = sum;", "put(@, #);",
                       "switch (#) { case 1: @[#]=2; case 2: @[#]=3; break; default: sum+=@[#]; }"),
          3);
    } else if (kind == 5) {
      yk_text_add(&source, "int v%d = ", variables);
      write_pattern("#;", 3);
      variables++;
    } else if (kind < 8) {
      write_pattern(ONE_OF("if ? `", "if ? `", "if ? ` else `"), depth);
    } else {
      write_loop(depth);
    }
  }
  yk_text_add(&source, "}");
  variables = outer;
}

static void write_program(void) {
  source.bytes.count = 0;
  yk_text_add(&source, "typedef struct { int count; float scale; } item;\n"
                       "constant int table[] = {-2, 0, 3, 9};\n"
                       "int twice(int i) { return i < 0 ? 0 : 2 * i; }\n"
                       "void put(global int *to, int i) { if (i > 2) to[i] = i; }\n");
  for (int i = 0; i < KERNELS; i++) {
    yk_text_add(&source,
                "kernel void k%d(global int *a, global int *b, global const int *c, int n, int m, "
                "int w, item s, int2 pair) {\n"
                "int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), sum = 0;\n"
                "int l = get_local_id(0), g = get_group_id(0); global int *p = b + x;\n",
                i);
    write_block(3);
    yk_text_add(&source, "\nif (sum == 12345) a[0] = 0;\n}\n");
  }
}

static void launch(cl_command_queue queue, cl_kernel kernel, const cl_mem *buffers) {
  cl_mem given[] = {buffers[0], buffers[below(8) > 0], buffers[2]};
  cl_int numbers[] = {1 + below(40), below(20) - 6, 1 + below(2 + 90 * below(2))};
  struct {
    cl_int count;
    cl_float scale;
  } item = {below(9), (float)below(2)};
  for (cl_uint i = 0; i < 3; i++) {
    CHECK(!clSetKernelArg(kernel, i, sizeof(cl_mem), &given[i]));
    CHECK(!clSetKernelArg(kernel, 3 + i, sizeof *numbers, &numbers[i]));
  }
  CHECK(!clSetKernelArg(kernel, 6, sizeof item, &item));
  CHECK(!clSetKernelArg(kernel, 7, sizeof(cl_int2), &(cl_int2){{below(5), below(5)}}));
  cl_uint dimensions = 1 + (cl_uint)below(3);
  size_t global[3], local[3], offset[3];
  for (cl_uint i = 0; i < dimensions; i++) {
    local[i] = 1 + (size_t)below(dimensions > 1 ? 3 : 8);
    global[i] = local[i] * (1 + (size_t)below(dimensions > 2 ? 2 : 5));
    offset[i] = below(4) ? 0 : (size_t)below(9);
  }
  CHECK(!clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, 0, NULL, NULL));
  CHECK(!clFinish(queue));
}

static void run_program(cl_context context, cl_command_queue queue, const cl_mem *buffers) {
  write_program();
  cl_program program =
      clCreateProgramWithSource(context, 1, &(const char *){source.bytes.items}, NULL, NULL);
  if (clBuildProgram(program, 0, NULL, "-w -cl-opt-disable", NULL, NULL))
    error(1, 0, "this does not build:\n%s", source.bytes.items);
  cl_kernel kernels[KERNELS];
  CHECK(!clCreateKernelsInProgram(program, KERNELS, kernels, NULL));
  for (int i = 0; i < KERNELS; i++) {
    launch(queue, kernels[i], buffers);
    launch(queue, kernels[i], buffers);
    clReleaseKernel(kernels[i]);
  }
  clReleaseProgram(program);
}

int main(int count, char **arguments) {
  CHECK(count == 3);
  cl_platform_id platform;
  cl_device_id device;
  CHECK(!clGetPlatformIDs(1, &platform, NULL));
  CHECK(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  for (long seed = strtol(arguments[1], NULL, 10), end = seed + strtol(arguments[2], NULL, 10);
       seed < end; seed++) {
    printf("seed %ld\n", seed);
    fflush(stdout);
    memcpy(state, (unsigned short[]){1, (unsigned short)seed, (unsigned short)(seed >> 16)},
           sizeof state);
    static cl_int numbers[NUMBERS];
    for (int i = 0; i < NUMBERS; i++)
      numbers[i] = i + below(4);
    cl_mem buffers[3];
    for (int i = 0; i < 3; i++)
      buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    run_program(context, queue, buffers);
    for (int i = 0; i < 3; i++)
      clReleaseMemObject(buffers[i]);
  }
}
