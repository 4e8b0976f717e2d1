#include "base/process.h"
#include "base/tuning.h"
#include "scheduler/memory/pages.h"
#include "scheduler/memory/pool.h"
#include "scheduler/memory/replica.h"
#include "scheduler/memory/storage.h"

#include <stdlib.h>

void yk_memory_start(yk_memory *memory, yk_machine *machine, yk_loop *loop, yk_counters *counters) {
  memory->machine = machine;
  memory->loop = loop;
  memory->counters = counters;
  uv_mutex_init(&memory->spare_pages.mutex);
  for (size_t i = 0; i < memory->machine->count; i++)
    memory->pools[i].capacity = memory->machine->contexts[i]->memory_bytes;
}

void yk_memory_stop(yk_memory *memory) {
  for (size_t i = 0; memory->machine && i < memory->machine->count; i++) {
    yk_pool_drop_spares(memory, i);
    free(memory->pools[i].spare_storages.items);
    yk_error_clear(&memory->pools[i].last_refusal);
  }
  if (memory->machine) {
    yk_pages_drop(&memory->spare_pages);
    uv_mutex_destroy(&memory->spare_pages.mutex);
  }
  free(memory->transfers.items);
  free(memory->shortages.items);
  free(memory->fills.items);
}

void yk_memory_trim(yk_memory *memory) {
  for (size_t i = 0; memory->recycles && i < memory->machine->count; i++)
    yk_pool_drop_spares(memory, i);
  memory->recycles = false;
  yk_pages_drop(&memory->spare_pages);
}

void yk_refusal_release(yk_refusal *refusal) {
  if (!refusal || !yk_release(&refusal->refcount))
    return;
  yk_error_clear(&refusal->cause);
  free(refusal);
}

void yk_data_forget_refusals(yk_data *data) {
  YK_EACH (refusal, data->refusals)
    yk_refusal_release(*refusal);
  data->refusals.count = 0;
  yk_region_map_destroy(&data->unwritten);
}

static void drop_replicas(yk_data *data, bool only_views) {
  for (size_t device = 0; device < data->memory->machine->count; device++) {
    for (size_t i = data->sets[device].replicas.count; i-- > 0;) {
      yk_replica *replica = data->sets[device].replicas.items[i];
      if (!only_views && replica->kind != &yk_host_view)
        data->memory->pools[device].freed_size = replica->storage->size;
      if (!only_views || (replica->kind == &yk_host_view && !replica->users))
        yk_replica_destroy(replica);
    }
    yk_pool_settle_spares(data->memory, device);
  }
}

void yk_data_drop_views(yk_data *data) {
  drop_replicas(data, true);
}

static void destroy(yk_task *task) {
  yk_data *data = YK_CONTAINER(task, yk_data, disposal);
  data->is_abandoned = true;
  if (data->transfers)
    return;
  yk_wraps_remove(data);
  drop_replicas(data, false);
  for (size_t i = 0; i < data->memory->machine->count; i++)
    free(data->sets[i].replicas.items);
  if (data->bytes)
    data->host.kind->close(&data->host);
  yk_region_map_destroy(&data->valid);
  yk_region_map_destroy(&data->scoreboard);
  yk_data_forget_refusals(data);
  free(data->refusals.items);
  yk_accesses_clear(&data->accesses);
  yk_error_clear(&data->loss);
  free(data->name);
  free(data);
}

bool yk_transfer_end(const yk_transfer *transfer) {
  yk_data *data = transfer->data;
  bool makes_room = yk_replica_leave(transfer->from);
  makes_room |= yk_replica_leave(transfer->to);
  if (--data->transfers == 0 && data->is_abandoned) {
    data->is_abandoned = false;
    yk_post(data->memory->loop, &data->disposal, destroy);
  }
  return makes_room;
}

void yk_data_release(yk_data *data) {
  if (data && yk_release(&data->refcount))
    yk_post(data->memory->loop, &data->disposal, destroy);
}

static yoke_status fill(yk_data *data, const char *name) {
  yk_text text = {0};
  if (name)
    yk_text_add(&text, "buffer '%s'", name);
  else
    yk_text_add(&text, "a buffer of %zu bytes", data->size);
  data->name = text.bytes.items;
  yk_mark on_host = yk_place_mark(&data->host);
  if (text.failed || !yk_region_map_init(&data->valid, data->size, &on_host) ||
      !yk_region_map_init(&data->scoreboard, data->size, &on_host))
    return YK_OUT_OF_MEMORY();
  if (!data->is_wrapped && data->size > YK_PINNED_BYTES &&
      data->size / (size_t)getpagesize() > (size_t)sysconf(_SC_PHYS_PAGES))
    return YK_FAIL(YOKE_ERROR_MEMORY, "%s is larger than the host's memory", data->name);
  return data->host.kind->open(&data->host, NULL)
             ? YOKE_OK
             : YK_FAIL(YOKE_ERROR_MEMORY, "no host memory for %s", data->name);
}

yoke_status yk_data_create(yk_memory *memory, void *bytes, size_t size,
                           const yoke_buffer_options *options, yk_data **out_data) {
  yk_data *data = calloc(1, sizeof *data + memory->machine->count * sizeof(yk_replica_set));
  if (!data)
    return YK_OUT_OF_MEMORY();
  static _Atomic uint64_t latest_id;
  data->id = ++latest_id;
  data->memory = memory;
  data->bytes = bytes;
  data->size = size;
  data->is_wrapped = bytes != NULL;
  // A kernel that is still in flight when `main` returns would write over the frames of exit.
  data->needs_copies = yk_process_is_on_main_stack(bytes);
  data->is_temporary = options->temporary;
  data->is_pageable =
      options->temporary || options->pageable; // A temporary may never come to the host.
  data->pinned_device = YK_ON_HOST;
  data->host = (yk_replica){.kind = &yk_host_memory,
                            .place = &data->host,
                            .data = data,
                            .device = YK_ON_HOST,
                            .region = yk_range(0, size)};
  yoke_status status = fill(data, options->name);
  if (status == YOKE_OK)
    *out_data = data;
  else
    yk_data_release(data);
  return status;
}

yoke_status yk_data_check_present(const yk_data *data) {
  if (!data->is_withdrawn)
    return YOKE_OK;
  return YK_FAIL(YOKE_ERROR_INVALID,
                 "the graph uses %s, whose wrapped memory went back to the application when it was "
                 "released",
                 data->name);
}
