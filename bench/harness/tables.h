// A report for people. The names are those of the JSON, and a name tells the unit: one that ends in
// `seconds` is a time, and a whole number named for `bytes` or an `allocation` is a size.
#ifndef YOKE_BENCH_HARNESS_TABLES_H
#define YOKE_BENCH_HARNESS_TABLES_H

#include <jansson.h>
#include <stdio.h>

void bench_print_tables(json_t *report, FILE *file);

#endif
