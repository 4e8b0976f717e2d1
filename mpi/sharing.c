#include "mpi/sharing.h"

#include "base/array.h"
#include "mpi/locality.h"

typedef struct device_sharing {
  yk_group host;
  yk_rank_view *views;
  uint64_t *taken;
  bool has_gathered;
  yk_error error;
} device_sharing;

static yoke_status exchange(device_sharing *self, const yoke_device_info *const *devices,
                            size_t count) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0)
    memset(&cores, 0xff, sizeof cores);
  yk_rank_view_describe(&cores, devices, count, &self->views[self->host.rank]);
  self->has_gathered = true;
  MPI_Request request;
  return yk_mpi_await(
      YK_MPI(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, self->views, sizeof *self->views, MPI_BYTE,
                            self->host.communicator, &request)),
      &request);
}

static void share(void *user, const yoke_device_info *const *devices, size_t count,
                  uint32_t *compute_units) {
  device_sharing *self = user;
  yk_error_keep(&self->error, exchange(self, devices, count));
  if (self->error.status)
    return;
  size_t ranks = (size_t)self->host.size, rank = (size_t)self->host.rank;
  uint32_t cores = yk_assign_cores(self->views, ranks, rank);
  yk_assign_cards(self->views, ranks, self->taken);
  for (size_t i = 0; i < count; i++)
    if (devices[i]->capabilities & YOKE_DEVICE_CPU)
      compute_units[i] = YK_MIN(compute_units[i], cores);
    else if (!(self->taken[rank] >> i & 1))
      compute_units[i] = 0;
}

// A rank that fails early, or chooses for itself, still answers the others: it sees no device.
static void open_local(device_sharing *self, yoke_runtime_options options,
                       yoke_runtime **out_local) {
  if (!options.share) {
    options.share = share;
    options.share_user = self;
  }
  yk_error_keep(&self->error, yoke_runtime_create(&options, out_local));
  if (!self->has_gathered)
    yk_error_keep(&self->error, exchange(self, NULL, 0));
}

yoke_status yk_sharing_open(const yk_group *group, yoke_runtime_options options,
                            yoke_runtime **out_local) {
  device_sharing self = {0};
  YK_TRY(yk_group_open_host(group, &self.host));
  self.views = calloc((size_t)self.host.size, sizeof *self.views);
  self.taken = calloc((size_t)self.host.size, sizeof *self.taken);
  bool has_room = self.views && self.taken;
  yk_error_keep(&self.error,
                yk_group_agree(group, has_room ? YOKE_OK : YK_OUT_OF_MEMORY(), &(yk_agreement){0}));
  if (has_room && !self.error.status)
    open_local(&self, options, out_local);
  yk_group_close(&self.host);
  free(self.views);
  free(self.taken);
  return yk_error_take(&self.error);
}
