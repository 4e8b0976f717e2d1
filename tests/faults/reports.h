// A fresh folder for profile reports, which counts how often each file in it is written.
#ifndef TESTS_FAULTS_REPORTS_H
#define TESTS_FAULTS_REPORTS_H

#include <limits.h>
#include <stddef.h>

typedef struct reports {
  char folder[PATH_MAX / 2];
  char path[PATH_MAX]; // Of report.csv in the folder.
  int watch;
} reports;

void reports_open(reports *self);

// Deletes the folder and its files.
void reports_close(reports *self);

// How often report.csv was written, in place or by renaming, since this was last asked.
size_t reports_writes(reports *self);

// The rows below the header of a CSV in the folder.
size_t reports_rows(const reports *self, const char *name);

#endif
