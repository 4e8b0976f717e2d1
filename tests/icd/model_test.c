// Seeded random commands on several queues, against the same done in order on the host.
#include "tests/icd/fixture.h"
#include "tests/support/seed.h"

#include <stdalign.h>

SUITE(model);

enum {
  SIZE = 96 << 10, // Both sides of what a stream copies at once.
  BUFFERS = 3,
  PART = 4096
};

typedef struct world {
  alignas(128) unsigned char wrapped[SIZE], host[SIZE];
} world;

static world real;
static alignas(4) unsigned char expected[BUFFERS][SIZE], expected_host[SIZE];
static cl_mem buffers[BUFFERS], parts[BUFFERS];
static unsigned short state[3];

static size_t below(size_t limit) {
  return (size_t)nrand48(state) % limit;
}

// Each command waits for the one before it, on whichever queue.
static struct {
  cl_command_queue queue;
  cl_event waits[2], event;
} next;

#define EVENTS 1 + (next.waits[1] != NULL), next.waits, &next.event

typedef struct place {
  size_t origin[3], row, slice;
} place;

static place place_for(const size_t extent[3]) {
  place own = {{below(9), below(3), below(2)}, extent[0] + below(2) * below(40), 0};
  own.slice = own.row * (extent[1] + below(2) * below(3));
  return own;
}

static void copy_box(unsigned char *target, place to, const unsigned char *source, place from,
                     const size_t extent[3]) {
  for (size_t z = 0; z < extent[2]; z++)
    for (size_t y = 0; y < extent[1]; y++)
      memcpy(target + to.origin[0] + (to.origin[1] + y) * to.row + (to.origin[2] + z) * to.slice,
             source + from.origin[0] + (from.origin[1] + y) * from.row +
                 (from.origin[2] + z) * from.slice,
             extent[0]);
}

static void move_box(size_t a, size_t b, cl_bool is_blocking) {
  size_t extent[3] = {1 + below(200), 1 + below(20), 1 + below(4)};
  place own = place_for(extent), other = place_for(extent);
  switch (below(3)) {
  case 0:
    CL(clEnqueueReadBufferRect(next.queue, buffers[a], is_blocking, own.origin, other.origin,
                               extent, own.row, own.slice, other.row, other.slice, real.host,
                               EVENTS));
    copy_box(expected_host, other, expected[a], own, extent);
    break;
  case 1:
    CL(clEnqueueWriteBufferRect(next.queue, buffers[a], is_blocking, own.origin, other.origin,
                                extent, own.row, own.slice, other.row, other.slice, real.host,
                                EVENTS));
    copy_box(expected[a], own, expected_host, other, extent);
    break;
  default:
    CL(clEnqueueCopyBufferRect(next.queue, buffers[b], buffers[a], other.origin, own.origin, extent,
                               other.row, other.slice, own.row, own.slice, EVENTS));
    copy_box(expected[a], own, expected[b], other, extent);
  }
}

static void advance(void) {
  CL(clReleaseEvent(next.waits[0]));
  next.waits[0] = next.event;
}

// Reads another buffer into a map of this one, with no wait in between.
static void fill_map(size_t a, size_t b, size_t to, size_t from, size_t size) {
  cl_map_flags flags = below(2) ? CL_MAP_WRITE : CL_MAP_WRITE_INVALIDATE_REGION;
  void *map = MADE(clEnqueueMapBuffer, next.queue, buffers[a], CL_FALSE, flags, to, size, EVENTS);
  advance();
  CL(clEnqueueReadBuffer(next.queue, buffers[b], CL_FALSE, from, size, map, EVENTS));
  advance();
  CL(clEnqueueUnmapMemObject(next.queue, buffers[a], map, EVENTS));
  memcpy(expected[a] + to, expected[b] + from, size);
}

static void launch(size_t a, size_t b) {
  bool is_part = below(2);
  cl_uint k = (cl_uint)below(1000), *x = (cl_uint *)(expected[a] + (is_part ? PART : 0));
  blend(next.queue, is_part ? parts[a] : buffers[a], buffers[b], k, next.waits[0], &next.event);
  for (size_t i = 0; i < (is_part ? PART : SIZE) / sizeof *x; i++)
    x[i] = 3 * x[i] + ((cl_uint *)expected[b])[i] + k;
}

static void add_command(bool may_block) {
  size_t a = below(BUFFERS), b = (a + 1 + below(BUFFERS - 1)) % BUFFERS;
  size_t size = 1 + below(below(2) ? SIZE : 300), to = below(SIZE - size + 1),
         from = below(SIZE - size + 1);
  cl_bool is_blocking = may_block && !below(4);
  switch (below(7)) {
  case 0:
    CL(clEnqueueReadBuffer(next.queue, buffers[a], is_blocking, from, size, real.host + to,
                           EVENTS));
    memcpy(expected_host + to, expected[a] + from, size);
    break;
  case 1:
    CL(clEnqueueWriteBuffer(next.queue, buffers[a], is_blocking, to, size, real.host + from,
                            EVENTS));
    memcpy(expected[a] + to, expected_host + from, size);
    break;
  case 2:
    CL(clEnqueueCopyBuffer(next.queue, buffers[b], buffers[a], from, to, size, EVENTS));
    memcpy(expected[a] + to, expected[b] + from, size);
    break;
  case 3:
    CL(clEnqueueFillBuffer(next.queue, buffers[a], &(unsigned char){(unsigned char)from}, 1, to,
                           size, EVENTS));
    memset(expected[a] + to, (unsigned char)from, size);
    break;
  case 4:
    move_box(a, b, is_blocking);
    break;
  case 5:
    fill_map(a, b, to, from, size);
    break;
  default:
    launch(a, b);
  }
  advance();
}

static void check_all(unsigned seed) {
  CL(clWaitForEvents(1, next.waits));
  cr_assert_arr_eq(real.host, expected_host, SIZE, "the host's memory, with seed %u", seed);
  for (size_t i = 0; i < BUFFERS; i++) {
    void *map =
        MADE(clEnqueueMapBuffer, queue, buffers[i], CL_TRUE, CL_MAP_READ, 0, SIZE, NO_EVENTS);
    cr_assert_arr_eq(map, expected[i], SIZE, "buffer %zu, with seed %u", i, seed);
    CL(clEnqueueUnmapMemObject(queue, buffers[i], map, NO_EVENTS));
  }
  CL(clFinish(queue));
}

Test(model, commands_give_what_they_would_in_order) {
  cl_command_queue queues[] = {queue, new_queue(CL_QUEUE_PROFILING_ENABLE),
                               new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
  cl_mem_flags flags[] = {CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR,
                          CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR};
  for (size_t i = 0; i < BUFFERS; i++) {
    buffers[i] = keep_memory(MADE(clCreateBuffer, context, flags[i], SIZE, real.wrapped));
    parts[i] = keep_memory(MADE(clCreateSubBuffer, buffers[i], 0, CL_BUFFER_CREATE_TYPE_REGION,
                                (&(cl_buffer_region){PART, PART})));
  }
  CL(clEnqueueMarkerWithWaitList(queue, 0, NULL, next.waits));
  for (unsigned seed = seed_offset(); seed < seed_offset() + 100; seed++) {
    memcpy(state, (unsigned short[]){1, (unsigned short)seed, seed >> 16}, sizeof state);
    for (size_t i = 0; i < SIZE; i += 1 + below(16))
      real.host[i] = expected_host[i] = (unsigned char)below(256);
    cl_event gate = NULL;
    for (int step = 0; step < 40; step++) {
      if (!gate && !below(12))
        gate = MADE(clCreateUserEvent, context);
      next.queue = queues[below(3)];
      next.waits[1] = below(2) ? gate : NULL;
      add_command(!gate);
      if (gate && (!below(8) || step == 39)) {
        CL(clSetUserEventStatus(gate, CL_COMPLETE));
        CL(clReleaseEvent(gate));
        gate = NULL;
      }
    }
    check_all(seed);
  }
  CL(clReleaseEvent(next.waits[0]));
}
