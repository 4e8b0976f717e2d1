#include "mpi/holds.h"

#include <stdlib.h>

typedef struct counted_hold {
  yk_item item;
  yoke_region region;
  yoke_mode mode;
  size_t count;
} counted_hold;

static yk_key key_of(yoke_region region, yoke_mode mode) {
  size_t access[] = {region.offset, region.row_bytes, region.rows, region.pitch, mode};
  return yk_key_of(access, sizeof access);
}

static counted_hold *find(yk_holds *holds, yk_key key) {
  const yk_table_value *found = yk_table_find(&holds->by_access, key);
  return found ? found->pointer : NULL;
}

bool yk_holds_add(yk_holds *holds, yoke_region region, yoke_mode mode) {
  yk_key key = key_of(region, mode);
  counted_hold *own = find(holds, key);
  if (!own) {
    if (!(own = malloc(sizeof *own)) ||
        !yk_table_set(&holds->by_access, key, (yk_table_value){own})) {
      free(own);
      return false;
    }
    *own = (counted_hold){.region = region, .mode = mode};
    yk_list_append(&holds->list, &own->item);
  }
  own->count++;
  return true;
}

void yk_holds_remove(yk_holds *holds, yoke_region region, yoke_mode mode) {
  yk_key key = key_of(region, mode);
  counted_hold *own = find(holds, key);
  if (!own || --own->count)
    return;
  yk_table_remove(&holds->by_access, key);
  yk_list_remove(&holds->list, &own->item);
  free(own);
}

void yk_holds_end(yk_holds *holds, yoke_buffer *storage) {
  YK_LIST_EACH (own, holds->list, counted_hold, item) {
    while (own->count--)
      yoke_host_release(storage, own->region, own->mode);
    free(own);
  }
  yk_table_clear(&holds->by_access);
  *holds = (yk_holds){0};
}
