#include "mpi/gather.h"

#include "base/array.h"

#include <limits.h>
#include <stdio.h>

enum {
  CLOCK_ROUNDS = 32
};

typedef struct share {
  char *bytes;
  char label[24];
} share;

// Every rank has the first entry of each; rank 0 has one for each rank.
typedef struct gathering {
  const yk_group *group;
  size_t count;
  share *shares;
  yoke_profile_part *parts;
} gathering;

static yoke_status send_to(const yk_group *group, int rank, const void *bytes, size_t size) {
  MPI_Request request;
  return yk_mpi_await(
      YK_MPI(MPI_Isend(bytes, (int)size, MPI_BYTE, rank, 0, group->communicator, &request)),
      &request);
}

static yoke_status receive_from(const yk_group *group, int rank, void *bytes, size_t size) {
  MPI_Request request;
  return yk_mpi_await(
      YK_MPI(MPI_Irecv(bytes, (int)size, MPI_BYTE, rank, 0, group->communicator, &request)),
      &request);
}

// The other rank reads its clock between the question and the answer, which bounds the offset. If
// the bounds allow 0, as on one host, the clocks are taken for the same.
static yoke_status ask_time(const yk_group *group, int rank, int64_t *out_offset) {
  int64_t least = INT64_MIN, most = INT64_MAX, theirs = 0;
  for (int round = 0; round < CLOCK_ROUNDS; round++) {
    int64_t asked = (int64_t)uv_hrtime();
    YK_TRY(send_to(group, rank, NULL, 0));
    YK_TRY(receive_from(group, rank, &theirs, sizeof theirs));
    int64_t answered = (int64_t)uv_hrtime();
    least = YK_MAX(least, asked - theirs);
    most = YK_MIN(most, answered - theirs);
  }
  *out_offset = least <= 0 && most >= 0 ? 0 : least + (most - least) / 2;
  return YOKE_OK;
}

static yoke_status tell_time(const yk_group *group) {
  for (int round = 0; round < CLOCK_ROUNDS; round++) {
    YK_TRY(receive_from(group, 0, NULL, 0));
    int64_t now = (int64_t)uv_hrtime();
    YK_TRY(send_to(group, 0, &now, sizeof now));
  }
  return YOKE_OK;
}

static yoke_status make_room(gathering *self, size_t index) {
  share *own = &self->shares[index];
  yoke_profile_part *part = &self->parts[index];
  if (part->size > INT_MAX)
    return YK_FAIL(YOKE_ERROR_MEMORY, "a rank's profile has %zu bytes, and at most %d are gathered",
                   part->size, INT_MAX);
  snprintf(own->label, sizeof own->label, "rank %zu", index);
  part->struct_size = sizeof *part;
  part->label = own->label;
  part->bytes = own->bytes = malloc(part->size + 1);
  return own->bytes ? YOKE_OK : YK_OUT_OF_MEMORY();
}

static yoke_status save_own(gathering *self, yoke_runtime *local) {
  if (!self->shares || !self->parts)
    return YK_OUT_OF_MEMORY();
  yoke_profile *profile;
  size_t *size = &self->parts[0].size;
  YK_TRY(yoke_runtime_profile(local, &profile));
  yoke_status status = yoke_profile_save(profile, NULL, 0, size);
  if (status == YOKE_OK)
    status = make_room(self, 0);
  if (status == YOKE_OK)
    status = yoke_profile_save(profile, self->shares[0].bytes, *size, size);
  yoke_profile_release(profile);
  return status;
}

static yoke_status agree(const gathering *self, yoke_status status) {
  return yk_group_agree(self->group, status, &(yk_agreement){0});
}

static yoke_status give(const gathering *self) {
  const yoke_profile_part *own = &self->parts[0];
  YK_TRY(tell_time(self->group));
  YK_TRY(send_to(self->group, 0, &own->size, sizeof own->size));
  YK_TRY(agree(self, YOKE_OK));
  return agree(self, send_to(self->group, 0, own->bytes, own->size));
}

static yoke_status take(gathering *self, yoke_profile **out_profile) {
  yoke_status status = YOKE_OK;
  for (int rank = 1; rank < self->group->size; rank++) {
    yoke_profile_part *part = &self->parts[rank];
    YK_TRY(ask_time(self->group, rank, &part->clock_offset));
    YK_TRY(receive_from(self->group, rank, &part->size, sizeof part->size));
    if (status == YOKE_OK)
      status = make_room(self, (size_t)rank);
  }
  YK_TRY(agree(self, status));
  for (int rank = 1; rank < self->group->size; rank++)
    YK_TRY(receive_from(self->group, rank, self->shares[rank].bytes, self->parts[rank].size));
  return agree(self, yoke_profile_merge(self->parts, self->count, out_profile));
}

yoke_status yk_gather_profile(const yk_group *group, yoke_runtime *local,
                              yoke_profile **out_profile) {
  size_t count = group->rank == 0 ? (size_t)group->size : 1;
  gathering self = {group, count, calloc(count, sizeof *self.shares),
                    calloc(count, sizeof *self.parts)};
  yoke_status saved = save_own(&self, local), status = agree(&self, saved);
  if (status == YOKE_OK && saved == YOKE_OK)
    status = group->rank == 0 ? take(&self, out_profile) : give(&self);
  for (size_t i = 0; self.shares && i < count; i++)
    free(self.shares[i].bytes);
  free(self.shares);
  free(self.parts);
  return status;
}
