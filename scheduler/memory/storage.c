#include "scheduler/memory/storage.h"

#include "base/tuning.h"
#include "scheduler/memory/pages.h"
#include "scheduler/memory/pool.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

yk_rows yk_replica_rows(const yk_replica *replica, yoke_region region) {
  return replica->kind->rows(replica, region);
}

static bool covers(const yk_replica *replica, yoke_region wanted) {
  return replica->region.offset <= wanted.offset &&
         yk_region_end(wanted) <= yk_region_end(replica->region);
}

// ---- A device buffer

// A copy that starts at an odd byte would misalign the bytes after it.
static bool buffer_serves(const yk_replica *replica, yoke_region wanted) {
  size_t start = replica->region.offset;
  return covers(replica, wanted) && (start == wanted.offset || start % YK_VECTOR_ALIGNMENT == 0);
}

static yk_rows buffer_rows(const yk_replica *replica, yoke_region region) {
  return (yk_rows){replica->storage, NULL, region.offset - replica->region.offset, region.pitch};
}

static bool open_buffer(yk_replica *replica, uint64_t *spare_bytes) {
  return yk_pool_add(replica, &(yoke_image){0}, spare_bytes);
}

const yk_storage_kind yk_device_buffer = {open_buffer, yk_pool_remove, buffer_serves, buffer_rows};

// ---- An image

static bool open_image(yk_replica *replica, uint64_t *spare_bytes) {
  return yk_pool_add(replica, &replica->data->image, spare_bytes);
}

const yk_storage_kind yk_device_image = {open_image, yk_pool_remove, covers, buffer_rows};

// ---- Packed rows

static bool packed_serves(const yk_replica *replica, yoke_region wanted) {
  return yk_region_equal(replica->region, wanted);
}

static yk_rows packed_rows(const yk_replica *replica, yoke_region region) {
  yoke_region held = replica->region;
  size_t distance = region.offset - held.offset;
  size_t pitch = region.rows == 1            ? region.pitch
                 : region.pitch % held.pitch ? 0
                                             : region.pitch / held.pitch * held.row_bytes;
  return (yk_rows){replica->storage, NULL,
                   distance / held.pitch * held.row_bytes + distance % held.pitch, pitch};
}

const yk_storage_kind yk_packed_rows = {open_buffer, yk_pool_remove, packed_serves, packed_rows};

// ---- A view of host memory

yoke_region yk_view_addresses(const yk_data *data, size_t device, yoke_region range) {
  size_t unit = data->memory->machine->contexts[device]->view_alignment;
  uintptr_t start = (uintptr_t)data->bytes + range.offset;
  return yk_range(start / unit * unit, (start + range.row_bytes + unit - 1) / unit * unit);
}

// Ranges that overlap are equal.
static int compare(const void *first, const void *second) {
  const yoke_region *a = first, *b = second;
  return (a->offset >= yk_region_end(*b)) - (b->offset >= yk_region_end(*a));
}

yk_replica *yk_view_find_overlap(const yk_data *data, size_t device, yoke_region range) {
  yoke_region addresses = yk_view_addresses(data, device, range);
  void **found = tfind(&addresses, &data->memory->pools[device].views, compare);
  return found ? YK_CONTAINER(*found, yk_replica, addresses) : NULL;
}

static yk_rows view_rows(const yk_replica *view, yoke_region region) {
  return (yk_rows){view->storage, NULL,
                   (uintptr_t)view->data->bytes + region.offset - view->addresses.offset,
                   region.pitch};
}

static void close_view(yk_replica *view) {
  tdelete(&view->addresses, &yk_pool_of(view)->views, compare);
  if (view->storage)
    yk_dispatcher_dispose(view->data->memory->machine->dispatchers[view->device],
                          &view->storage->disposal);
}

static bool open_view(yk_replica *view, uint64_t *spare_bytes) {
  (void)spare_bytes;
  yk_data *data = view->data;
  view->place = &data->host;
  data->was_viewed = true;
  view->addresses = yk_view_addresses(data, (size_t)view->device, view->region);
  char *start = data->bytes + view->region.offset - view_rows(view, view->region).offset;
  if (tsearch(&view->addresses, &yk_pool_of(view)->views, compare) &&
      !(view->storage = yk_storage_create(data->memory->machine->contexts[view->device],
                                          view->addresses.row_bytes, start)))
    close_view(view);
  return view->storage;
}

const yk_storage_kind yk_host_view = {open_view, close_view, covers, view_rows};

// ---- Host memory

// The largest device with memory of its own, which then copies straight to and from the host copy.
// A device that may be abandoned must never have the application's addresses.
static int device_to_pin_for(const yk_machine *machine, size_t size) {
  int best = YK_ON_HOST;
  double best_rank = 0;
  for (size_t i = 0; i < machine->count && !machine->timeout; i++) {
    const yk_context *context = machine->contexts[i];
    double rank = context->device->compute_units * (yk_machine_is_cpu(machine, i) ? 1e-6 : 1);
    if (!context->shares_memory && !machine->is_lost[i] && size <= context->pinned_bytes &&
        rank > best_rank) {
      best = (int)i;
      best_rank = rank;
    }
  }
  return best;
}

// Only for a CPU that works in place, and only if no other device needs whole pages to do so.
static size_t offset_in_page(const yk_data *data) {
  const yk_machine *machine = data->memory->machine;
  bool is_useful = false;
  for (size_t i = 0; i < machine->count && data->size <= YK_LARGEST_STAGGERED; i++) {
    if (machine->contexts[i]->view_alignment > YK_VECTOR_ALIGNMENT)
      return 0;
    is_useful |= machine->contexts[i]->shares_memory && yk_machine_is_cpu(machine, i);
  }
  return is_useful ? data->id * YK_STAGGER_VECTORS * YK_VECTOR_ALIGNMENT % (size_t)getpagesize()
                   : 0;
}

// Pages that are not touched cost nothing.
static bool open_host(yk_replica *host, uint64_t *spare_bytes) {
  (void)spare_bytes;
  yk_data *data = host->data;
  const yk_machine *machine = data->memory->machine;
  size_t size = data->size;
  if (data->is_wrapped)
    return true;
  if (size < YK_PINNED_BYTES) {
    data->bytes =
        aligned_alloc(YK_VECTOR_ALIGNMENT, (size / YK_VECTOR_ALIGNMENT + 1) * YK_VECTOR_ALIGNMENT);
    return data->bytes && memset(data->bytes, 0, size);
  }
  int device = data->is_pageable ? YK_ON_HOST : device_to_pin_for(machine, size);
  if (device != YK_ON_HOST &&
      yk_pinned_create(machine->contexts[device], size, &data->pinned) == YOKE_OK) {
    data->pinned_device = device;
    return (data->bytes = memset(data->pinned->bytes, 0, size));
  }
  if (!(data->bytes = yk_pages_take(&data->memory->spare_pages, size)))
    data->bytes = yk_pages_map(size, offset_in_page(data));
  return data->bytes;
}

// Pages that nothing has touched would cost more to clear than to map again.
static bool is_worth_keeping(const yk_data *data) {
  return data->was_viewed && data->version && data->size <= YK_LARGEST_SPARE_MAPPING;
}

static void close_host(yk_replica *host) {
  yk_data *data = host->data;
  if (data->pinned)
    yk_dispatcher_dispose(data->memory->machine->dispatchers[data->pinned_device],
                          &data->pinned->disposal);
  else if (!data->is_wrapped && data->size < YK_PINNED_BYTES)
    free(data->bytes);
  else if (!data->is_wrapped && is_worth_keeping(data))
    yk_pages_keep(&data->memory->spare_pages, data->bytes, data->size);
  else if (!data->is_wrapped)
    yk_pages_unmap(data->bytes, data->size);
}

static yk_rows host_rows(const yk_replica *host, yoke_region region) {
  return (yk_rows){NULL, host->data->bytes + region.offset, 0, region.pitch};
}

const yk_storage_kind yk_host_memory = {open_host, close_host, NULL, host_rows};
