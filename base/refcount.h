// A thread-safe reference count.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

// It counts the references beyond the first, so an object starts with one however it was made.
typedef struct yk_refcount {
  atomic_size_t others;
} yk_refcount;

static inline void yk_retain(yk_refcount *count) {
  atomic_fetch_add_explicit(&count->others, 1, memory_order_relaxed);
}

// True for the last reference, whose holder frees the object.
static inline bool yk_release(yk_refcount *count) {
  return atomic_fetch_sub_explicit(&count->others, 1, memory_order_acq_rel) == 0;
}

static inline bool yk_is_shared(yk_refcount *count) {
  return atomic_load_explicit(&count->others, memory_order_acquire) != 0;
}
