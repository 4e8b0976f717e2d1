// Whole files: read at once, or written so that a reader sees the old one or the new one.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <yoke.h>

// A regular file's bytes and a NUL, for the caller to free. NULL, with errno set, if it cannot be
// read or is longer than `limit`.
char *yk_file_read(const char *path, size_t limit, size_t *out_size);

// Returns false if it runs out of memory. Errors of the stream are found afterwards.
typedef bool yk_file_writer(FILE *file, const void *context);

// Writes a temporary file beside `path` and renames it. What is not a regular file, such as a pipe
// or a link to one, is written in place.
yoke_status yk_file_write(const char *path, yk_file_writer *writer, const void *context);

// Fails now as yk_file_write would later, and leaves what is at `path` as it is.
yoke_status yk_file_check(const char *path);

// Makes the folders that lead to `path`, which it changes meanwhile. They are private, since caches
// hold code that this user will run. Returns the errno of the first that it cannot make, or 0.
int yk_file_make_folders(char *path);
