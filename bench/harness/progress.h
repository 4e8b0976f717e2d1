// A line on standard error that says what is going on, if that is a terminal and the work has taken
// over a second.
#ifndef YOKE_BENCH_HARNESS_PROGRESS_H
#define YOKE_BENCH_HARNESS_PROGRESS_H

// `title` is not copied.
void bench_progress_start(const char *title);

// Names the step that begins now. It only stores the text, so it may be called often and anywhere.
__attribute__((format(printf, 1, 2))) void bench_progress(const char *format, ...);

// Erases the line.
void bench_progress_stop(void);

#endif
