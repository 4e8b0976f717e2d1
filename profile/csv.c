// A row for each timed node, by RFC 4180.
#include "profile/profile.h"
#include "profile/timeline.h"
#include "profile/writers.h"

#include <inttypes.h>

// It has a column, since a line of its own would trip other programs' readers.
enum {
  FORMAT_VERSION = 1
};

// Quotes do not stop a spreadsheet from evaluating a cell; an apostrophe before it does.
static void write_text(FILE *file, const char *text) {
  const char *first = text + strspn(text, " ");
  bool is_formula = *first && strchr("=+-@\t\r\n", *first);
  bool needs_quotes = is_formula || text[strcspn(text, ",;\"\r\n\t")];
  fputs(is_formula ? "\"'" : needs_quotes ? "\"" : "", file);
  for (; *text; text++) {
    if (*text == '"')
      fputc('"', file);
    fputc(*text, file);
  }
  fputs(needs_quotes ? "\"," : ",", file);
}

static void write_sizes(FILE *file, const size_t sizes[3], cl_uint dimensions) {
  for (cl_uint i = 0; i < dimensions; i++)
    fprintf(file, "%s%zu", i ? "x" : "", sizes[i]);
  fputc(',', file);
}

static void write_row(FILE *file, const yk_counters *counters, size_t device,
                      const yk_record *record) {
  const yk_times *times = &record->times;
  fprintf(file, "%" PRIu64 ",%u,", record->run, record->node);
  write_text(file, counters->devices[device].names.items + record->name);
  write_text(file, counters->labels.items[record->label]);
  if (device < counters->device_count)
    fprintf(file, "%zu,", device);
  else
    write_text(file, counters->devices[device].totals.name);
  fprintf(file, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", times->queued, times->submitted,
          times->started, times->ended);
  write_sizes(file, record->geometry.global, record->geometry.dimensions);
  write_sizes(file, record->geometry.local, record->geometry.dimensions);
  fprintf(file, "%" PRIu64 ",%d\n", record->bytes, FORMAT_VERSION);
}

bool yk_export_csv(FILE *file, const void *profile) {
  const yk_counters *counters = &((const yoke_profile *)profile)->counters;
  fputs("run,node,name,kernel,device,queued,submit,start,end,global,local,output_bytes,version\n",
        file);
  YK_SCOPED_FREE yk_spans spans = {0};
  bool has_room = yk_spans_create(counters, &spans);
  YK_EACH (span, spans)
    if (!span->record->is_transfer)
      write_row(file, counters, span->device, span->record);
  return has_room;
}
