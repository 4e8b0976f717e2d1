// The test plays the engine: it takes the listed transfers, and says what has been written.
#include "tests/scheduler/fixture.h"

enum {
  BYTES = 1 << 16
};

static yk_graph *graph;
static yk_data *buffers[3];

// Each device has room for two of the buffers.
static void record(void) {
  start_with((yoke_runtime_options){.discrete = true, .memory_limit = 2 * BYTES + BYTES / 2});
  yk_kernel *adder = create_adder((yoke_variant){0});
  cr_assert((graph = yk_graph_create()));
  add_launch(graph, adder, 0, yk_range(0, BYTES), 1);
  yk_kernel_release(adder);
  for (size_t i = 0; i < YK_COUNT(buffers); i++)
    buffers[i] = create_data(BYTES);
}

static void finish(void) {
  yk_graph_release(graph);
  for (size_t i = 0; i < YK_COUNT(buffers); i++)
    yk_data_release(buffers[i]);
  stop();
}

TestSuite(memory, .init = record, .fini = finish);

static yoke_status try_to_bind(yk_data *data, size_t device, yk_replica *out_replicas[2]) {
  return yk_bind(&(yk_bind_request){.memory = &memory,
                                    .graph = graph,
                                    .node = graph->nodes.items,
                                    .device = device,
                                    .data = (yk_data *[]){data, NULL},
                                    .replicas = out_replicas,
                                    .job = 1});
}

static yk_replica *replica_on(size_t device, yk_data *data) {
  yk_replica *replicas[2];
  OK(try_to_bind(data, device, replicas));
  return replicas[0];
}

// A write that has been issued and has retired.
static void write_in(yk_replica *place, size_t start, size_t end) {
  yk_access access = {place->data, yk_range(start, end), YOKE_DISCARD, place};
  yk_mark mark = yk_place_mark(place);
  cr_assert(yk_region_map_assign(&place->data->scoreboard, access.region, &mark) &&
            yk_valid_commit_write(&access));
}

// The listed transfers must be these, in order. They then complete.
static void expect_transfers(size_t count, const yk_transfer *expected) {
  cr_assert_eq(memory.transfers.count, count, "%zu are listed", memory.transfers.count);
  for (size_t i = 0; i < count; i++) {
    const yk_transfer *own = &memory.transfers.items[i];
    cr_expect(own->from == expected[i].from && own->to == expected[i].to);
    cr_expect(yk_region_equal(own->region, expected[i].region), "%s",
              yk_region_describe(own->region).text);
    cr_assert(yk_valid_commit_transfer(own));
    yk_transfer_end(own);
  }
  memory.transfers.count = 0;
}

static yk_transfer moving(size_t start, size_t end, yk_replica *from, yk_replica *to) {
  return (yk_transfer){.region = yk_range(start, end), .from = from, .to = to};
}

static void fetch(yk_replica *target, size_t start, size_t end) {
  cr_assert(yk_fetch(target->data, yk_range(start, end), target));
}

static bool is_valid(yk_replica *place, size_t start, size_t end) {
  return yk_region_map_has(&place->data->valid, yk_range(start, end), place);
}

Test(memory, a_fetch_lists_only_stale_bytes) {
  yk_replica *host = &buffers[0]->host, *copy = replica_on(0, buffers[0]);
  write_in(copy, 100, 200);
  fetch(copy, 0, 1000);
  fetch(copy, 0, 1000); // They are on their way.
  expect_transfers(2, (yk_transfer[]){moving(0, 100, host, copy), moving(200, 1000, host, copy)});
  fetch(host, 150, BYTES);
  expect_transfers(1, (yk_transfer[]){moving(150, 200, copy, host)});
}

Test(memory, bytes_go_between_two_devices_by_way_of_the_host) {
  yk_replica *host = &buffers[0]->host, *first = replica_on(0, buffers[0]),
             *second = replica_on(1, buffers[0]);
  write_in(first, 0, 500);
  fetch(second, 0, 500);
  expect_transfers(2, (yk_transfer[]){moving(0, 500, first, host), moving(0, 500, host, second)});
  fetch(host, 0, BYTES);
  expect_transfers(0, NULL);
}

Test(memory, a_full_device_writes_back_what_only_its_longest_idle_copy_has) {
  yk_replica *oldest = replica_on(0, buffers[0]), *newer = replica_on(0, buffers[1]), *bound[2];
  write_in(oldest, 0, 300);
  write_in(newer, 0, 300);
  fetch(&buffers[0]->host, 0, 100);
  expect_transfers(1, (yk_transfer[]){moving(0, 100, oldest, &buffers[0]->host)});
  yk_replica_enter(newer);
  yk_replica_leave(newer);

  cr_assert_eq(try_to_bind(buffers[2], 0, bound), YOKE_PENDING);
  expect_transfers(1, (yk_transfer[]){moving(100, 300, oldest, &buffers[0]->host)});
  OK(try_to_bind(buffers[2], 0, bound));
  expect_transfers(0, NULL);
  cr_expect_eq(memory.pools[0].used_bytes, 2 * (size_t)BYTES);
  cr_expect(is_valid(&buffers[0]->host, 0, BYTES) && !buffers[0]->sets[0].replicas.count);
  cr_expect_eq(replica_on(0, buffers[1]), newer);
}

Test(memory, a_busy_copy_stays_and_a_clean_one_leaves_without_a_transfer) {
  yk_replica *first = replica_on(0, buffers[0]), *second = replica_on(0, buffers[1]), *bound[2];
  yk_replica_enter(first);
  yk_replica_enter(second);
  cr_assert_eq(try_to_bind(buffers[2], 0, bound), YOKE_PENDING);
  cr_expect(yk_replica_leave(second), "a node waits for the room");
  OK(try_to_bind(buffers[2], 0, bound));
  expect_transfers(0, NULL);
  cr_expect(buffers[0]->sets[0].replicas.count == 1 && !buffers[1]->sets[0].replicas.count);
  yk_replica_leave(first);
}

Test(memory, bytes_become_valid_as_a_transfer_commits_and_stale_as_a_write_does) {
  yk_replica *host = &buffers[0]->host, *copy = replica_on(0, buffers[0]);
  fetch(copy, 0, 1000);
  cr_expect_not(is_valid(copy, 0, 1));
  expect_transfers(1, (yk_transfer[]){moving(0, 1000, host, copy)});
  cr_expect(is_valid(copy, 0, 1000) && is_valid(host, 0, BYTES));
  write_in(copy, 0, 10);
  cr_expect(is_valid(copy, 0, 1000) && is_valid(host, 10, BYTES) && !is_valid(host, 9, 10));
}

Test(memory, forfeited_bytes_are_lost_until_they_are_written) {
  yk_data *data = buffers[0];
  yk_access failed = {data, yk_range(8, 16), YOKE_READ_WRITE, replica_on(0, data)};
  yk_access all = {data, yk_range(0, BYTES), YOKE_READ, &data->host}, rest = all;
  rest.region = yk_range(16, BYTES);
  cr_assert(yk_valid_forfeit(&failed, 1, &(yk_error){YOKE_ERROR_DEVICE, "the kernel failed"}));
  cr_assert(yk_valid_find_loss(&all));
  SAYS("bytes 8 to 15");
  SAYS("the kernel failed");
  cr_expect_null(yk_valid_find_loss(&rest));
  write_in(&data->host, 8, 16);
  cr_expect_null(yk_valid_find_loss(&all));
}

Test(memory, a_lost_device_takes_only_the_bytes_that_it_alone_had) {
  yk_data *data = buffers[0];
  yk_replica *copy = replica_on(1, data);
  write_in(copy, 0, 200);
  fetch(&data->host, 0, 100);
  expect_transfers(1, (yk_transfer[]){moving(0, 100, copy, &data->host)});
  yk_machine_lose(&machine, 1, &(yk_error){YOKE_ERROR_DEVICE, "it fell silent"});
  cr_expect_null(yk_valid_find_loss(&(yk_access){data, yk_range(0, 100), YOKE_READ, &data->host}));
  cr_expect_eq(yk_valid_find_loss(&(yk_access){data, yk_range(0, 101), YOKE_READ, &data->host}),
               &machine.losses[1]);
  fetch(&data->host, 0, BYTES);
  expect_transfers(0, NULL);
}
