#include "tests/faults/reports.h"

#include "tests/support/support.h"

#include <ftw.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

void reports_open(reports *self) {
  snprintf(self->folder, sizeof self->folder, "%s", scratch_path("reports.XXXXXX"));
  cr_assert_not_null(mkdtemp(self->folder));
  snprintf(self->path, sizeof self->path, "%s/report.csv", self->folder);
  // Equal events in a row are merged, so those that come between two writes are watched too.
  self->watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  cr_assert_geq(inotify_add_watch(self->watch, self->folder, IN_OPEN | IN_CLOSE_WRITE | IN_MOVE),
                0);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk) {
  (void)about, (void)type, (void)walk;
  return remove(path);
}

void reports_close(reports *self) {
  close(self->watch);
  cr_assert_eq(nftw(self->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

size_t reports_writes(reports *self) {
  alignas(struct inotify_event) char events[4096];
  size_t writes = 0;
  for (ssize_t size; (size = read(self->watch, events, sizeof events)) > 0;) {
    for (const char *at = events; at < events + size;) {
      const struct inotify_event *event = (const struct inotify_event *)at;
      writes +=
          (event->mask & (IN_CLOSE_WRITE | IN_MOVED_TO)) && strcmp(event->name, "report.csv") == 0;
      at += sizeof *event + event->len;
    }
  }
  return writes;
}

size_t reports_rows(const reports *self, const char *name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", self->folder, name);
  FILE *file = fopen(path, "r");
  cr_assert_not_null(file, "there is no %s", name);
  size_t lines = 0;
  for (int character; (character = getc(file)) != EOF;)
    lines += character == '\n';
  fclose(file);
  cr_assert_gt(lines, 0, "%s has no header", name);
  return lines - 1;
}
