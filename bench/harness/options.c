#include "bench/harness/options.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
  FIRST_CODE = 256 // getopt_long's codes for the flags lie beyond the characters.
};

typedef struct flag flag;
typedef yoke_status flag_parser(const flag *self, const char *text, void *field);

struct flag {
  const char *name;
  const char *value; // As the help shows it; NULL for a switch.
  flag_parser *parse;
  size_t offset;
  uint64_t limit;
  // With `help`, every workload of this kind takes the flag. Without, those that list it do.
  bench_kind kind;
  const char *help;
};

static yoke_status refuse(const flag *self, const char *wanted, const char *text) {
  return yoke_fail(YOKE_ERROR_INVALID, "--%s takes %s, not '%s'", self->name, wanted, text);
}

static yoke_status parse_text(const flag *self, const char *text, void *field) {
  *(const char **)field = text;
  return *text ? YOKE_OK : refuse(self, self->value, text);
}

static yoke_status parse_count(const flag *self, const char *text, void *field) {
  char *end;
  uint64_t count = strtoull(text, &end, 10);
  if (!isdigit((unsigned char)*text) || *end || count < 1 || count > self->limit)
    return yoke_fail(YOKE_ERROR_INVALID,
                     "--%s takes a whole number from 1 to %" PRIu64 ", not '%s'", self->name,
                     self->limit, text);
  *(uint64_t *)field = count;
  return YOKE_OK;
}

static yoke_status parse_bytes(const flag *self, const char *text, void *field) {
  static const char units[] = "KMGT";
  char *end;
  double bytes = strtod(text, &end);
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) {
    bytes *= (double)(1ULL << (10 * (unit - units + 1)));
    end++;
  }
  bool ends = !*end || !strcasecmp(end, "B") || (unit && !strcasecmp(end, "iB"));
  if (!ends || !(bytes >= 1 && bytes < 0x1p62))
    return refuse(self, "a size such as 4096, 64M or 1.5G", text);
  *(uint64_t *)field = (uint64_t)bytes;
  return YOKE_OK;
}

static yoke_status parse_real(const flag *self, const char *text, void *field) {
  char *end;
  const double real = *(double *)field = strtod(text, &end);
  return *text && !*end && real >= 0 ? YOKE_OK : refuse(self, "a number of 0 or more", text);
}

static yoke_status parse_fraction(const flag *self, const char *text, void *field) {
  if (parse_real(self, text, field) == YOKE_OK && *(double *)field > 0 && *(double *)field <= 1)
    return YOKE_OK;
  return refuse(self, "a number above 0 and at most 1", text);
}

static yoke_status parse_policy(const flag *self, const char *text, void *field) {
  bool automatic = !strcmp(text, "auto");
  if (!automatic && strcmp(text, "round-robin") != 0)
    return refuse(self, "auto or round-robin", text);
  *(yoke_policy *)field = automatic ? YOKE_POLICY_AUTO : YOKE_POLICY_ROUND_ROBIN;
  return YOKE_OK;
}

static yoke_status parse_precision(const flag *self, const char *text, void *field) {
  uint64_t size = !strcmp(text, "f16")   ? 2
                  : !strcmp(text, "f32") ? 4
                  : !strcmp(text, "f64") ? 8
                                         : 0;
  *(uint64_t *)field = size;
  return size ? YOKE_OK : refuse(self, "f16, f32 or f64", text);
}

// The library would refuse another extension too, but only after the whole benchmark.
static yoke_status parse_trace(const flag *self, const char *text, void *field) {
  const char *dot = strrchr(text, '.');
  if (dot && (!strcasecmp(dot, ".json") || !strcasecmp(dot, ".csv") || !strcasecmp(dot, ".svg") ||
              !strcasecmp(dot, ".txt")))
    return parse_text(self, text, field);
  return refuse(self, "a file that ends in .svg, .json, .csv or .txt", text);
}

// tools/bench takes a sound one out of the arguments.
static yoke_status refuse_ranks(const flag *self, const char *text, void *field) {
  (void)field;
  BENCH_TRY(parse_count(self, text, &(uint64_t){0}));
  return yoke_fail(YOKE_ERROR_INVALID,
                   "--ranks is for tools/bench; start this program with mpirun");
}

static yoke_status set_bool(const flag *self, const char *text, void *field) {
  *(bool *)field = true;
  return text ? refuse(self, "no value", text) : YOKE_OK;
}

static yoke_status set_int(const flag *self, const char *text, void *field) {
  *(int *)field = 1;
  return text ? refuse(self, "no value", text) : YOKE_OK;
}

#define FIELD(name) .offset = offsetof(bench_options, name)

static const flag flags[] = {
    {"matrix", "FILE.mtx", parse_text, FIELD(matrix)},
    {"graph", "FILE.json", parse_text, FIELD(graph)},
    {"shape", "NAME", parse_text, FIELD(shape)},
    {"pattern", "NAME", parse_text, FIELD(pattern)},
    {"gpus", "N", parse_count, FIELD(gpus), .limit = 1024},
    {"size", "N", parse_count, FIELD(size), .limit = 1 << 20},
    {"tile", "N", parse_count, FIELD(tile), .limit = 1 << 20},
    {"grid-rows", "N", parse_count, FIELD(grid_rows), .limit = 1 << 20},
    {"steps", "N", parse_count, FIELD(steps), .limit = 1000000},
    {"prompt", "N", parse_count, FIELD(prompt), .limit = 1 << 20},
    {"context", "N", parse_count, FIELD(context), .limit = 1 << 20},
    {"nodes", "N", parse_count, FIELD(nodes), .limit = 10000000},
    {"width", "N", parse_count, FIELD(width), .limit = 65536},
    {"task-us", "N", parse_count, FIELD(task_microseconds), .limit = 1000000},
    {"kernel-ms", "N", parse_count, FIELD(milliseconds), .limit = 60000},
    {"bytes", "SIZE", parse_bytes, FIELD(bytes)},
    {"block", "N", parse_text, FIELD(block)},
    {"products", "N", parse_count, FIELD(products), .limit = 1 << 27},
    {"fill", "F", parse_fraction, FIELD(fill)},
    {"threshold", "X", parse_real, FIELD(threshold)},
    {"precision", "f16|f32|f64", parse_precision, FIELD(element_size)},
    {"trials", "N", parse_count, FIELD(trials), .limit = 1000},
    {"resident", NULL, set_bool, FIELD(resident)},
    {"stream", NULL, set_bool, FIELD(stream)},
    {"portable", NULL, set_bool, FIELD(portable)},
    {"sweep", NULL, set_bool, FIELD(sweep)},
    {"peer", "NAME", parse_text, FIELD(peer)},
    {"unroll", NULL, set_bool, FIELD(unroll)},
    {"devices", "SPEC", parse_text, FIELD(runtime.devices), .kind = BENCH_DEVICES,
     .help = "all, gpu, cpu, an index or part of a name; a,b both; a/2 splits; a*2 doubles"},
    {"discrete", NULL, set_int, FIELD(runtime.discrete), .kind = BENCH_DEVICES,
     .help = "treat every device as having its own memory"},
    {"policy", "NAME", parse_policy, FIELD(runtime.policy), .kind = BENCH_DEVICES,
     .help = "auto (the default), or round-robin to use every able device"},
    {"memory", "SIZE", parse_bytes, FIELD(runtime.memory_limit), .kind = BENCH_DEVICES,
     .help = "the most to keep on each device, such as 64M"},
    {"max-alloc", "SIZE", parse_bytes, FIELD(runtime.allocation_limit), .kind = BENCH_DEVICES,
     .help = "the largest allocation on each device"},
    {"trace", "FILE", parse_trace, FIELD(trace), .kind = BENCH_DEVICES,
     .help = "write the full profile: .svg (timeline), .json (Chrome trace), .csv or .txt"},
    {"peers", NULL, set_bool, FIELD(peers), .kind = BENCH_TIMED,
     .help = "also time other software on the same work, interleaved"},
    {"repeats", "N", parse_count, FIELD(repeats), .limit = 10000, .kind = BENCH_TIMED,
     .help = "timed runs (as many as fit a second, from 3 to 51)"},
    {"scaling", NULL, set_bool, FIELD(scaling), .kind = BENCH_SCALING,
     .help = "also time each device alone, and report the efficiency"},
    {"ranks", "N", refuse_ranks, .limit = 1024, .kind = BENCH_TIMED,
     .help = "with tools/bench: run cholesky or stencil on N MPI ranks of this machine"},
    {"json", NULL, set_bool, FIELD(json), .help = "print one JSON object and nothing else"},
    {"help", NULL, set_bool, FIELD(help), .help = "print this help"},
    {"version", NULL, set_bool, FIELD(version), .help = "print the library's version"},
};

// NULL when the workload does not take the flag.
static const char *flag_help(const flag *self, const bench_workload *workload) {
  for (size_t i = 0; i < BENCH_COUNT(workload->flags) && workload->flags[i].name; i++)
    if (!strcmp(workload->flags[i].name, self->name))
      return workload->flags[i].help;
  return workload->kind >= self->kind ? self->help : NULL;
}

// Whether `word` is `--name` or `--name=value`.
static bool spells(const char *word, const flag *self) {
  size_t length = strlen(self->name);
  return !strncmp(word, "--", 2) && !strncmp(word + 2, self->name, length) &&
         strcspn(word + 2, "=") == length;
}

// In `--size --json`, getopt_long takes the second flag for the value of the first.
static bool is_flag(const char *word) {
  bool found = !strcmp(word, "-h");
  for (size_t i = 0; i < BENCH_COUNT(flags); i++)
    found |= spells(word, &flags[i]);
  return found;
}

// words[0] is not a flag. An abbreviation is refused, since a later flag could make it ambiguous.
static yoke_status parse_flags(int count, char **words, const bench_workload *workload,
                               bench_options *options) {
  struct option known[BENCH_COUNT(flags) + 1] = {0};
  for (size_t i = 0; i < BENCH_COUNT(flags); i++)
    known[i] =
        (struct option){flags[i].name, flags[i].value ? required_argument : optional_argument, NULL,
                        FIRST_CODE + (int)i};
  int word = 1;
  for (int code; (code = getopt_long(count, words, "+:h", known, NULL)) != -1; word = optind) {
    if (code == 'h') {
      options->help = true;
      continue;
    }
    const flag *found = code == '?' ? NULL : &flags[(code == ':' ? optopt : code) - FIRST_CODE];
    if (!found || !spells(words[word], found) || !flag_help(found, workload))
      break;
    if (code == ':' || (optind == word + 2 && is_flag(optarg)))
      return yoke_fail(YOKE_ERROR_INVALID, "--%s needs a value: %s", found->name, found->value);
    BENCH_TRY(found->parse(found, optarg, (char *)options + found->offset));
  }
  if (word < count)
    return yoke_fail(YOKE_ERROR_INVALID, "%s does not take '%s'; see yoke-bench %s --help",
                     workload->name, words[word], workload->name);
  options->peers |= options->peer != NULL;
  if (options->element_size == 2 && !workload->takes_f16)
    return yoke_fail(YOKE_ERROR_INVALID, "%s has no f16; use f32 or f64", workload->name);
  return YOKE_OK;
}

yoke_status bench_parse_options(int count, char **words, const bench_workload *const *workloads,
                                bench_options *out_options, const bench_workload **out_workload) {
  const bool is_named = count > 1 && *words[1] != '-';
  *out_options = (bench_options){.demonstration = !is_named};
  for (int i = 1; i < count; i++)
    out_options->json |= !strcmp(words[i], "--json");
  while (is_named && *workloads && strcmp((*workloads)->name, words[1]) != 0)
    workloads++;
  if (!(*out_workload = *workloads))
    return yoke_fail(YOKE_ERROR_INVALID, "there is no workload '%s'; yoke-bench --help lists them",
                     words[1]);
  return parse_flags(count - is_named, words + is_named, *workloads, out_options);
}

static void print_flag(const flag *self, const char *help) {
  char usage[32];
  snprintf(usage, sizeof usage, "--%s %s", self->name, self->value ? self->value : "");
  if (help)
    printf("  %-25s%s\n", usage, help);
}

void bench_print_about(const bench_options *options, const bench_workload *const *workloads,
                       const bench_workload *chosen) {
  const bench_workload *workload = options->demonstration ? NULL : chosen;
  if (!options->help) {
    printf("yoke-bench %s\n", yoke_version());
    return;
  }
  if (workload) {
    printf("Usage: yoke-bench %s [flags]\n%s\n", workload->name, workload->summary);
  } else {
    puts("Usage: yoke-bench [WORKLOAD] [flags]\n"
         "With no workload, factors a matrix across the devices and prints who did what.\n\n"
         "Workloads (yoke-bench WORKLOAD --help lists the flags of each):");
    for (const bench_workload *const *each = workloads; *each; each++)
      printf("  %-13s%s\n", (*each)->name, (*each)->summary);
  }
  puts("\nFlags:");
  for (size_t i = 0; i < BENCH_COUNT(flags); i++)
    print_flag(&flags[i], workload ? flag_help(&flags[i], workload) : flags[i].help);
  puts("\nExit status: 0 right, 1 wrong or failed, 2 bad usage or input.");
}
