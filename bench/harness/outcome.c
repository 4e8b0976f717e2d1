#include "bench/harness/outcome.h"

#include "bench/harness/report.h"
#include "bench/harness/tables.h"

#include <unistd.h>

enum {
  FORMAT_VERSION = 1
};

FILE *bench_open_report(bench_session *session, const bench_workload *workload) {
  session->report =
      json_pack("{s:s?, s:b, s:f, s:[]}", "workload", workload ? workload->name : NULL, "ok", false,
                "seconds", 0.0, "devices");
  FILE *output = fdopen(dup(STDOUT_FILENO), "w");
  if (!output)
    return stdout;
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return output;
}

int bench_conclude(bench_session *session, yoke_status status, FILE *output) {
  json_object_set_new(session->report, "ok", json_boolean(status == YOKE_OK));
  if (status != YOKE_OK) {
    bench_set_text(session->report, "error", yoke_last_error());
    fprintf(stderr, "yoke-bench: %s\n", yoke_last_error());
  }
  if (session->options.json) {
    bench_set_count(session->report, "version", FORMAT_VERSION);
    json_dumpf(session->report, output, JSON_INDENT(2));
    fputc('\n', output);
  } else if (status == YOKE_OK) {
    bench_print_tables(session->report, output);
  }
  if (fclose(output) != 0) {
    perror("yoke-bench: standard output");
    return 1;
  }
  if (status == YOKE_ERROR_INVALID || status == YOKE_ERROR_NO_DEVICE)
    return 2;
  return status != YOKE_OK;
}
