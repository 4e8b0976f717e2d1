// A libuv loop on a thread of its own, and the inbox through which other threads give it work.
#pragma once

#include "base/thread.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef struct yk_loop {
  uv_loop_t uv;
  uv_poll_t wake;
  int wake_descriptor;
  atomic_bool is_woken;
  uv_thread_t thread;
  void (*turn)(void *owner);
  yk_task stop;
  bool is_open;

  yk_monitor monitor; // Guards the rest, and whatever the owner publishes.
  yk_list inbox;
  bool is_nudged;
  // Something has been posted that no turn has ended after. The owner clears it, and may read it
  // without the monitor.
  atomic_bool has_news;
} yk_loop;

// `loop` is zeroed.
yoke_status yk_loop_open(yk_loop *loop);

// The owner is also `uv.data`, for the handles that it adds.
yoke_status yk_loop_start(yk_loop *loop, void (*turn)(void *owner), void *owner);

// Runs the tasks posted so far and joins the thread. Others may still signal the loop.
void yk_loop_stop(yk_loop *loop);

// When no other thread is left. It closes the owner's handles too, and accepts a loop that is not
// open.
void yk_loop_close(yk_loop *loop);

// From any thread: has the owner take a turn.
void yk_loop_wake(yk_loop *loop);

// From any thread: runs the task on the loop. A NULL task only nudges it, to look again at what it
// has put off.
void yk_post(yk_loop *loop, yk_task *task, void (*run)(yk_task *));
void yk_post_locked(yk_loop *loop, yk_task *task, void (*run)(yk_task *));

// For a turn: runs the posted tasks, and returns whether the loop has been nudged.
bool yk_loop_read_inbox(yk_loop *loop);
