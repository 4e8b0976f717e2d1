#include "runtime/profile.h"

#include "base/checks.h"
#include "base/process.h"
#include "runtime/export.h"
#include "runtime/runtime.h"

static yoke_status list_kernels(yoke_profile *profile) {
  const yk_tally *tally = &profile->tally;
  for (size_t device = 0; device < yk_tally_places(tally); device++)
    for (size_t label = 0; label < tally->devices[device].labels.count; label++) {
      const yk_label_totals *totals = &tally->devices[device].labels.items[label];
      yoke_kernel_totals entry = {.name = tally->labels.items[label],
                                  .device = device < tally->device_count ? device : YOKE_HOST,
                                  .nodes = totals->nodes,
                                  .timed_nodes = totals->timed_nodes,
                                  .seconds = totals->seconds};
      if (entry.nodes && !YK_PUSH(profile->kernels, entry))
        return YK_OUT_OF_MEMORY();
    }
  return YOKE_OK;
}

yoke_status yk_profile_complete(yoke_profile *profile, yoke_status status,
                                yoke_profile **out_profile) {
  if (status == YOKE_OK)
    status = list_kernels(profile);
  if (status == YOKE_OK)
    *out_profile = profile;
  else
    yoke_profile_release(profile);
  return status;
}

static yoke_status copy_tally(yk_tally *tally, yk_scheduler *scheduler) {
  YK_TRY(yk_tally_copy(&scheduler->tally, tally));
  for (size_t device = 0; device < yk_tally_places(tally); device++) {
    yoke_device_totals *totals = &tally->devices[device].totals;
    const yk_context *context =
        device < tally->device_count ? scheduler->stations[device].context : NULL;
    totals->largest_allocation = context ? context->largest_allocation : 0;
    if (!(totals->name = strdup(context ? context->device->name : "host")))
      return YK_OUT_OF_MEMORY();
  }
  return YOKE_OK;
}

yoke_status yk_profile_create(yk_scheduler *scheduler, yoke_profile **out_profile) {
  yoke_profile *profile = calloc(1, sizeof *profile);
  if (!profile)
    return YK_OUT_OF_MEMORY();
  return yk_profile_complete(profile, copy_tally(&profile->tally, scheduler), out_profile);
}

yoke_status yoke_runtime_profile(yoke_runtime *runtime, yoke_profile **out_profile) {
  YK_CLEAR_OUT(out_profile);
  YK_TRY(yk_process_check());
  return runtime ? yk_profile_create(runtime->scheduler, out_profile)
                 : YK_NULL_HANDLE("the runtime");
}

void yoke_profile_retain(yoke_profile *profile) {
  if (profile)
    yk_retain(&profile->refcount);
}

void yoke_profile_release(yoke_profile *profile) {
  if (!profile || !yk_release(&profile->refcount))
    return;
  for (size_t i = 0; i < yk_tally_places(&profile->tally); i++)
    free((char *)profile->tally.devices[i].totals.name);
  free(profile->kernels.items);
  yk_tally_destroy(&profile->tally);
  free(profile);
}

size_t yoke_profile_device_count(const yoke_profile *profile) {
  return profile ? profile->tally.device_count : 0;
}

static yoke_device_totals totals_of_hosts(const yk_tally *tally) {
  yoke_device_totals totals = {.name = "host"};
  for (size_t host = tally->device_count; host < yk_tally_places(tally); host++) {
    totals.nodes += tally->devices[host].totals.nodes;
    totals.busy_seconds += tally->devices[host].totals.busy_seconds;
  }
  return totals;
}

yoke_status yoke_profile_device(const yoke_profile *profile, size_t device,
                                yoke_device_totals *out_totals) {
  if (!profile)
    return YK_NULL_HANDLE("the profile");
  size_t count = profile->tally.device_count;
  if (device >= count && device != YOKE_HOST)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no device %zu: the profile has %zu", device,
                   count);
  yoke_device_totals totals =
      device < count ? profile->tally.devices[device].totals : totals_of_hosts(&profile->tally);
  return YK_WRITE_SIZED(out_totals, &totals, largest_allocation);
}

size_t yoke_profile_kernel_count(const yoke_profile *profile) {
  return profile ? profile->kernels.count : 0;
}

yoke_status yoke_profile_kernel(const yoke_profile *profile, size_t index,
                                yoke_kernel_totals *out_totals) {
  if (!profile)
    return YK_NULL_HANDLE("the profile");
  if (index >= profile->kernels.count)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no entry %zu: the profile has %zu", index,
                   profile->kernels.count);
  return YK_WRITE_SIZED(out_totals, &profile->kernels.items[index], seconds);
}

yoke_status yoke_profile_write(const yoke_profile *profile, const char *path) {
  if (!profile)
    return YK_NULL_HANDLE("the profile");
  const yk_format *format;
  YK_TRY(yk_format_for(path, &format));
  return yk_file_write(path, format->write, profile);
}
