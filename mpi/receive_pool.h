// The storage of a graph's passing copies. A stay takes over from one whose last reader comes
// earlier in the program, so the local scheduler holds its receives back until that reader is done.
#ifndef YOKE_MPI_LODGING_H
#define YOKE_MPI_LODGING_H

#include "mpi/routes.h"

typedef struct yk_lodging {
  YK_ARRAY(yoke_buffer *) rooms;
  yoke_buffer **room_of_stay;
} yk_lodging;

// `lodging` is zeroed. Destroy it also when this fails.
yoke_status yk_lodging_assign(yoke_mpi_runtime *runtime, const yk_routes *routes,
                              yk_lodging *lodging);
void yk_lodging_destroy(yoke_mpi_runtime *runtime, yk_lodging *lodging);

#endif
