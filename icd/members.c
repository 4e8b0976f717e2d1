#include "icd/members.h"

#include "base/text.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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

// Whether another process of this run has the file. If not, its time now says that this one has.
static bool is_taken(const char *path, long long start) {
  struct stat facts;
  struct timespec now;
  int file = stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)
                 ? -1
                 : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0)
    return false;
  flock(file, LOCK_EX);
  clock_gettime(CLOCK_REALTIME, &now);
  // One that is still empty has been claimed if its time of access is 0.
  bool is_of_run = fstat(file, &facts) == 0 &&
                   facts.st_mtim.tv_sec * 1000000000LL + facts.st_mtim.tv_nsec >= start &&
                   (facts.st_size || facts.st_atim.tv_sec == 0);
  if (!is_of_run)
    futimens(file, (struct timespec[]){{0}, now});
  close(file);
  return is_of_run;
}

// The first of a run's processes has the profile's name, and the others add their ids to it.
static void name_profile(yk_text *path) {
  const char *given = secure_getenv("YOKE_PROFILE"), *start = secure_getenv("YOKE_RUN_START");
  const char *extension = given ? strrchr(given, '.') : NULL;
  if (extension && start && is_taken(given, strtoll(start, NULL, 10)))
    yk_text_add(path, "%.*s.%d%s", (int)(extension - given), given, getpid(), extension);
}

// The program has no context yet through which it could be told, and would say only that it found
// no device.
static void open_runtime(void) {
  YK_SCOPED_FREE yk_text path = {0};
  name_profile(&path);
  yoke_runtime_create(&(yoke_runtime_options){.profile_path = path.bytes.items},
                      &icd_machine.runtime);
  if (icd_machine.runtime &&
      yoke_buffer_create(icd_machine.runtime, 1, NULL, &icd_machine.nothing) == YOKE_OK)
    survey(&icd_machine);
  else
    fprintf(stderr, "yoke: %s\n", yoke_last_error());
  icd_machine.has_failed = !icd_machine.nothing;
}

bool icd_members_open(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_runtime);
  return icd_machine.nothing;
}
