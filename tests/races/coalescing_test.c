// One thread's launches are coalesced while another reads their buffer and allocates in a loop. It
// is meant for ThreadSanitizer.
#include "tests/driver/driver.h"
#include "tests/races/check.h"
#include "tests/support/coalescing.h"
#include "tests/support/seed.h"
#include "tests/support/spinning.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
  HANG_SECONDS = 120,
  LEAST_READS = 12,
  LEAST_JOINED = 256
};

static yoke_runtime *runtime;
static yoke_kernel *count;
static yoke_buffer *counter;
static atomic_uint launches; // On the counter, whose calls have returned.
static atomic_bool is_done;

static void add_one(yoke_stream *stream, yoke_buffer *buffer) {
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  OK(yoke_stream_launch(
      stream, &(yoke_launch){.kernel = count, .range.global = {1}, .args = &arg, .arg_count = 1}));
}

static void *keep_launching(void *unused) {
  yoke_stream *stream;
  OK(yoke_stream_create(runtime, &stream));
  for (unsigned random = (unsigned)seed_offset(); !is_done;) {
    OK(yoke_stream_finish(stream));
    for (unsigned left = COALESCING_BURST + (unsigned)rand_r(&random) % COALESCING_BURST; left;
         left--) {
      add_one(stream, counter);
      launches++;
    }
  }
  yoke_stream_release(stream); // Its last job may still be open.
  return unused;
}

static uint32_t read_by(yoke_stream *stream, yoke_buffer *buffer) {
  uint32_t word;
  OK(yoke_stream_read(stream, buffer, yoke_all(), &word));
  return word;
}

static uint32_t read_by_acquiring(void) {
  void *bytes;
  OK(yoke_host_acquire(counter, yoke_all(), YOKE_READ, &bytes));
  uint32_t word = *(uint32_t *)bytes;
  OK(yoke_host_release(counter, yoke_all(), YOKE_READ));
  return word;
}

static void count_in_a_new_buffer(yoke_stream *stream) {
  yoke_buffer *buffer;
  OK(yoke_buffer_create(runtime, sizeof(uint32_t), NULL, &buffer));
  add_one(stream, buffer);
  CHECK(read_by(stream, buffer) == 1);
  OK(yoke_buffer_release(buffer));
}

// A read sees every launch that came before it, and none that came after.
static void interrupt(yoke_stream *stream, unsigned *random) {
  for (unsigned start = launches, gap = 100 + (unsigned)rand_r(random) % 200;
       launches - start < gap;)
    usleep(100);
  unsigned before = launches;
  uint32_t seen = rand_r(random) % 2 ? read_by(stream, counter) : read_by_acquiring();
  CHECK(before <= seen && seen <= launches + 1);
  if (rand_r(random) % 2)
    count_in_a_new_buffer(stream);
}

int main(void) {
  alarm(HANG_SECONDS);
  driver_install(&(driver_machine){.platforms = {{.name = "only"}},
                                   .devices = {{.name = "alpha", .clock = DRIVER_CLOCK_MODELLED}}});
  spinning_force(false);
  coalescing_force();
  yoke_stream *stream;
  OK(yoke_runtime_create(&(yoke_runtime_options){.fusion = YOKE_FUSION_OFF, .cache_path = "off"},
                         &runtime));
  OK(yoke_kernel_create(runtime, "kernel void count(global uint *x) { x[0]++; }", "count", NULL,
                        &count));
  OK(yoke_buffer_create(runtime, sizeof(uint32_t), NULL, &counter));
  OK(yoke_stream_create(runtime, &stream));
  count_in_a_new_buffer(stream);

  pthread_t launcher;
  CHECK(pthread_create(&launcher, NULL, keep_launching, NULL) == 0);
  unsigned random = (unsigned)seed_offset();
  for (uint64_t reads = 0, joined = 0; reads < LEAST_READS || joined < LEAST_JOINED; reads++) {
    interrupt(stream, &random);
    joined += coalescing_take_count();
  }
  is_done = true;
  pthread_join(launcher, NULL);
  CHECK(read_by(stream, counter) == launches);

  yoke_stream_release(stream);
  OK(yoke_buffer_release(counter));
  yoke_kernel_release(count);
  yoke_runtime_release(runtime);
  CHECK(driver_await_no_objects(30) == 0 && driver_count().misuses == 0);
  return 0;
}
