#include "icd/members.h"

#include <pthread.h>
#include <stdio.h>

icd_members icd_machine;

static cl_ulong number_of(const yoke_device_info *info, cl_device_info what) {
  union {
    cl_uint narrow;
    cl_ulong wide;
  } number = {.wide = 0};
  size_t size = 0;
  clGetDeviceInfo(info->opencl_device, what, sizeof number, &number, &size);
  return size == sizeof number.narrow ? number.narrow : number.wide;
}

cl_ulong icd_best_number(cl_device_info what) {
  return number_of(&icd_machine.info, what);
}

// A card comes before a GPU in the processor, and that before a CPU. Among equals, one with doubles
// comes before an emulator without, and then the one with more cycles.
static double rank(const yoke_device_info *info) {
  bool is_gpu = info->capabilities & YOKE_DEVICE_GPU;
  bool is_card = is_gpu && !number_of(info, CL_DEVICE_HOST_UNIFIED_MEMORY);
  bool has_doubles = info->capabilities & YOKE_DEVICE_FP64;
  return 1e12 * (4 * is_card + 2 * is_gpu + has_doubles) +
         info->compute_units * (1.0 + (double)number_of(info, CL_DEVICE_MAX_CLOCK_FREQUENCY));
}

static void survey(icd_members *machine) {
  yoke_device_info infos[YOKE_MAX_DEVICES] = {0};
  size_t count = yoke_runtime_device_count(machine->runtime);
  for (size_t i = 0; i < count; i++) {
    yoke_runtime_device(machine->runtime, i, &infos[i]);
    machine->best = rank(&infos[i]) > rank(&infos[machine->best]) ? i : machine->best;
  }
  machine->info = infos[machine->best];
  machine->type = icd_best_number(CL_DEVICE_TYPE) & ~(cl_ulong)CL_DEVICE_TYPE_DEFAULT;
  machine->origin_alignment = YK_MAX(icd_best_number(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1);
  for (size_t i = 0; i < count; i++) {
    cl_ulong largest = number_of(&infos[i], CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    machine->largest_buffer = YK_MAX(machine->largest_buffer, largest);
    if (strcmp(infos[i].name, machine->info.name) == 0 &&
        strcmp(infos[i].platform, machine->info.platform) == 0)
      machine->compute_units += infos[i].compute_units;
  }
}

// The program has no context yet through which it could be told, and would say only that it found
// no device.
static void open_runtime(void) {
  yoke_runtime_create(NULL, &icd_machine.runtime);
  if (icd_machine.runtime &&
      yoke_buffer_create(icd_machine.runtime, 1, NULL, &icd_machine.nothing) == YOKE_OK)
    survey(&icd_machine);
  else
    fprintf(stderr, "yoke: %s\n", yoke_last_error());
}

bool icd_members_open(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_runtime);
  return icd_machine.nothing;
}
