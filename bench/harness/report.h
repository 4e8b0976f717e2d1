// The result of a workload: one JSON object.
#ifndef YOKE_BENCH_HARNESS_REPORT_H
#define YOKE_BENCH_HARNESS_REPORT_H

#include "bench/harness/harness.h"

// A number that is not finite becomes null.
json_t *bench_number(double value);

// Text that is not UTF-8 has its bytes beyond ASCII replaced.
json_t *bench_text(const char *text);

void bench_set_number(json_t *object, const char *key, double value);
void bench_set_count(json_t *object, const char *key, uint64_t value);
void bench_set_text(json_t *object, const char *key, const char *text);

// The object under `key` of the report, which is added if need be.
json_t *bench_section(bench_session *session, const char *key);

// Sets `devices` to what they did between two profiles. The two peaks are those of `after`.
void bench_report_devices(bench_session *session, const yoke_profile *before,
                          const yoke_profile *after);

#endif
