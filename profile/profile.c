#include "profile/profile.h"

#include "base/checks.h"

static yoke_status list_kernels(yoke_profile *profile) {
  const yk_counters *counters = &profile->counters;
  for (size_t device = 0; device < yk_counters_places(counters); device++)
    for (size_t label = 0; label < counters->devices[device].labels.count; label++) {
      const yk_label_totals *totals = &counters->devices[device].labels.items[label];
      yoke_kernel_totals entry = {.name = counters->labels.items[label],
                                  .device = device < counters->device_count ? device : YOKE_HOST,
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

static yoke_status copy_counters(yk_counters *counters, yk_counters *source,
                                 const yk_machine *machine) {
  YK_TRY(yk_counters_copy(source, counters));
  for (size_t device = 0; device < yk_counters_places(counters); device++) {
    yoke_device_totals *totals = &counters->devices[device].totals;
    const yk_context *context = device < counters->device_count ? machine->contexts[device] : NULL;
    totals->largest_allocation = context ? context->largest_allocation : 0;
    if (!(totals->name = strdup(context ? context->device->name : "host")))
      return YK_OUT_OF_MEMORY();
  }
  return YOKE_OK;
}

yoke_status yk_profile_create(yk_counters *counters, const yk_machine *machine,
                              yoke_profile **out_profile) {
  yoke_profile *profile = calloc(1, sizeof *profile);
  if (!profile)
    return YK_OUT_OF_MEMORY();
  return yk_profile_complete(profile, copy_counters(&profile->counters, counters, machine),
                             out_profile);
}

void yoke_profile_retain(yoke_profile *profile) {
  if (profile)
    yk_retain(&profile->refcount);
}

void yoke_profile_release(yoke_profile *profile) {
  if (!profile || !yk_release(&profile->refcount))
    return;
  for (size_t i = 0; i < yk_counters_places(&profile->counters); i++)
    free((char *)profile->counters.devices[i].totals.name);
  free(profile->kernels.items);
  yk_counters_destroy(&profile->counters);
  free(profile);
}

size_t yoke_profile_device_count(const yoke_profile *profile) {
  return profile ? profile->counters.device_count : 0;
}

static yoke_device_totals totals_of_hosts(const yk_counters *counters) {
  yoke_device_totals totals = {.name = "host"};
  for (size_t host = counters->device_count; host < yk_counters_places(counters); host++) {
    totals.nodes += counters->devices[host].totals.nodes;
    totals.busy_seconds += counters->devices[host].totals.busy_seconds;
  }
  return totals;
}

yoke_status yoke_profile_device(const yoke_profile *profile, size_t device,
                                yoke_device_totals *out_totals) {
  if (!profile)
    return YK_NULL_HANDLE("the profile");
  size_t count = profile->counters.device_count;
  if (device >= count && device != YOKE_HOST)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no device %zu: the profile has %zu", device,
                   count);
  yoke_device_totals totals = device < count ? profile->counters.devices[device].totals
                                             : totals_of_hosts(&profile->counters);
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
