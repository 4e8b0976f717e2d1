// What must hold of every kind of storage.
#include "scheduler/memory/storage.h"
#include "tests/scheduler/fixture.h"

enum {
  BYTES = 4096
};

static void start_sharing(void) {
  start_with((yoke_runtime_options){0});
}

TestSuite(storage, .init = start_sharing, .fini = stop);

// Where the replica says that a byte of a region is: in its storage, or else in the host copy.
static size_t position(const yk_replica *replica, yoke_region region, size_t row, size_t column) {
  yk_rows rows = yk_replica_rows(replica, region);
  size_t start = rows.storage ? rows.offset : (size_t)(rows.host - replica->data->bytes);
  cr_assert(rows.storage == replica->storage && (rows.pitch || !row));
  return start + row * rows.pitch + column;
}

// Each byte has one position of its own, however it is asked for.
static void check_rows(const yk_replica *replica, yoke_region region) {
  size_t previous = 0, room = replica->storage ? replica->storage->size : BYTES;
  for (size_t i = 0; i < yk_region_bytes(region); i++) {
    size_t row = i / region.row_bytes, column = i % region.row_bytes;
    size_t byte = region.offset + row * region.pitch + column,
           at = position(replica, region, row, column);
    cr_assert_eq(at, position(replica, yk_range(byte, byte + 1), 0, 0));
    cr_assert(at < room && (!i || at > previous));
    if (replica->storage && replica->storage->host)
      cr_assert_eq((char *)replica->storage->host + at, replica->data->bytes + byte);
    previous = at;
  }
}

// A kernel steps over the gaps itself, unless the storage has exactly its rows.
static void check_service(const yk_replica *replica, yoke_region wanted) {
  if (!replica->kind->serves(replica, wanted))
    return;
  cr_assert(yk_region_contains(replica->region, wanted));
  cr_assert(yk_region_equal(replica->region, wanted) ||
            yk_replica_rows(replica, wanted).pitch == wanted.pitch);
}

static void check_kind(yk_replica *replica) {
  yoke_region held = replica->region;
  size_t end = yk_region_end(held);
  yoke_region inner[] = {held, yk_region(held.offset + 4, 8, 2, 128), yk_range(end - 4, end)};
  for (size_t i = 0; i < YK_COUNT(inner); i++)
    check_rows(replica, inner[i]);
  if (!replica->kind->serves)
    return;
  cr_assert(replica->kind->serves(replica, held));
  for (size_t start = 0; start < 1024; start += 32)
    for (size_t rows = 1; rows < 10; rows++)
      for (size_t width = 16; width <= 64; width += 16)
        check_service(replica, yk_region(start, width, rows, 64));
}

Test(storage, every_kind_places_and_serves_bytes_consistently) {
  const struct {
    const yk_storage_kind *kind;
    yk_extent extent;
  } cases[] = {{&yk_device_buffer, {.region = yk_range(256, 768)}},
               {&yk_device_buffer, {.region = yk_range(260, 768)}},
               {&yk_packed_rows, {.region = yk_region(256, 16, 8, 64)}},
               {&yk_host_view, {.region = yk_range(260, 768), .is_view = true}}};
  yk_data *data = create_data(BYTES);
  cr_assert_eq(data->host.kind, &yk_host_memory);
  check_kind(&data->host);
  for (size_t i = 0; i < YK_COUNT(cases); i++) {
    yk_extent extent = cases[i].extent;
    cr_assert_eq(yk_storage_kind_for(extent), cases[i].kind);
    yk_replica replica = {
        .kind = cases[i].kind, .place = &replica, .data = data, .region = extent.region};
    cr_assert(replica.kind->open(&replica, &(uint64_t){0}));
    cr_expect_eq(replica.place, extent.is_view ? &data->host : &replica);
    cr_expect_eq(memory.pools[0].used_bytes, extent.is_view ? 0 : yk_region_bytes(extent.region));
    check_kind(&replica);
    replica.kind->close(&replica);
    cr_expect(!memory.pools[0].used_bytes && !memory.pools[0].views);
  }
  yk_data_release(data);
}

// As a device does that works in place. Gives the address that the buffer had.
static char *write_and_release(size_t size) {
  yk_data *data = create_data(size);
  yk_replica view = {.kind = &yk_host_view, .data = data, .region = yk_range(0, size)};
  cr_assert(view.kind->open(&view, &(uint64_t){0}));
  char *bytes = memset(data->bytes, 7, size);
  data->version = 1;
  view.kind->close(&view);
  yk_data_release(data);
  yk_loop_read_inbox(memory.loop);
  return bytes;
}

Test(storage, written_host_pages_are_cleared_for_the_next_buffer_of_their_size) {
  static const char zeros[YK_PINNED_BYTES + 1];
  char *bytes = write_and_release(sizeof zeros);
  yk_data *larger = create_data(2 * sizeof zeros);
  cr_expect(yk_memory_keeps_spares(&memory));
  yk_data *same = create_data(sizeof zeros);
  cr_expect_eq(same->bytes, bytes);
  cr_expect_arr_eq(same->bytes, zeros, sizeof zeros);
  yk_data_release(larger);
  yk_data_release(same);
  yk_loop_read_inbox(memory.loop);
  cr_expect(!yk_memory_keeps_spares(&memory), "nothing wrote to those two");
}

Test(storage, spare_host_pages_are_bounded_and_trimmed) {
  write_and_release(YK_LARGEST_SPARE_MAPPING + 1);
  cr_expect(!yk_memory_keeps_spares(&memory));
  for (size_t i = 0; i < YK_SPARE_MAPPINGS + 2; i++)
    write_and_release(YK_PINNED_BYTES + i);
  cr_expect_eq(memory.spare_pages.count, YK_SPARE_MAPPINGS);
  yk_memory_trim(&memory);
  cr_expect(!yk_memory_keeps_spares(&memory));
}

Test(storage, buffers_for_a_cpu_start_at_different_aligned_places_in_their_pages) {
  yk_data *all[8];
  for (size_t i = 0; i < YK_COUNT(all); i++) {
    char *bytes = (all[i] = create_data(YK_PINNED_BYTES))->bytes;
    cr_expect_eq((uintptr_t)bytes % YK_VECTOR_ALIGNMENT, 0);
    cr_expect(!bytes[0] && !bytes[YK_PINNED_BYTES - 1]);
    for (size_t j = 0; j < i; j++)
      cr_expect_neq((uintptr_t)bytes % 4096, (uintptr_t)all[j]->bytes % 4096);
  }
  for (size_t i = 0; i < YK_COUNT(all); i++)
    yk_data_release(all[i]);
}
