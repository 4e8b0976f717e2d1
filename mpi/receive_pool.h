// The slots that hold a graph's transient copies. A live range takes over the slot of one whose
// last reader comes earlier in the program, so the local scheduler holds its receives back until
// that reader is done.
#pragma once

#include "mpi/routes.h"

typedef struct yk_receive_pool {
  YK_ARRAY(yoke_buffer *) slots;
  yoke_buffer **slot_of_live_range;
} yk_receive_pool;

// `pool` is zeroed. Destroy it also when this fails.
yoke_status yk_receive_pool_create(yoke_mpi_runtime *runtime, const yk_routes *routes,
                                   yk_receive_pool *pool);
void yk_receive_pool_destroy(yoke_mpi_runtime *runtime, yk_receive_pool *pool);
