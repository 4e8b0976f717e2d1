// yoke-doctor: checks each device, and says what is missing.
#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <getopt.h>
#include <hwloc.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yoke.h>

#define USAGE                                                                                      \
  "Usage: yoke-doctor\n"                                                                           \
  "Checks each device that YOKE_DEVICES chooses, says why others were passed over, and names "     \
  "the\n"                                                                                          \
  "drivers that are missing. The exit status is 1 if there is no device or one fails.\n"

enum {
  COUNT = 4096,
  DISPLAY_CLASS = 3 // Of PCI.
};

static const char source[] =
    "kernel void check(global uint *x) {"
    "  for (uint i = get_global_id(0); i; i--) x[get_global_id(0)] += i; }";

static const struct {
  unsigned short pci_vendor;
  const char *name, *packages;
} drivers[] = {
    {0x10de, "NVIDIA",
     "nvidia-opencl-icd on Debian, libnvidia-compute-VERSION on Ubuntu, or nvidia-driver-cuda from "
     "NVIDIA on Rocky"},
    {0x1002, "AMD",
     "rocm-opencl-runtime from AMD, or mesa-opencl-icd with RUSTICL_ENABLE=radeonsi"},
    {0x8086, "Intel",
     "intel-opencl-icd on Debian and Ubuntu, or intel-compute-runtime from conda-forge"}};

static yoke_status check_device(yoke_runtime *runtime, yoke_kernel *kernel, size_t device) {
  uint32_t words[COUNT] = {0};
  yoke_buffer *buffer = NULL;
  yoke_graph *graph = NULL;
  yoke_node node = 0;
  yoke_buffer_wrap(runtime, words, sizeof words, NULL, &buffer);
  yoke_graph_create(runtime, &graph);
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  yoke_graph_launch(
      graph,
      &(yoke_launch){.kernel = kernel, .range.global = {COUNT}, .args = &arg, .arg_count = 1},
      &node);
  yoke_node_pin(graph, node, device);
  yoke_status status = yoke_graph_run(graph);
  if (status != YOKE_OK)
    printf("  FAILED: %s\n", yoke_last_error());
  yoke_graph_release(graph);
  if (yoke_buffer_release(buffer) != YOKE_OK && status == YOKE_OK) {
    printf("  FAILED: %s\n", yoke_last_error());
    return YOKE_ERROR_DEVICE;
  }
  for (uint32_t i = 0; status == YOKE_OK && i < COUNT; i++)
    if (words[i] != i * (i + 1) / 2) {
      printf("  FAILED: it gave %u as the sum of 1 to %u\n", words[i], i);
      return YOKE_ERROR_DEVICE;
    }
  return status;
}

static bool check_devices(yoke_runtime *runtime) {
  yoke_kernel *kernel = NULL;
  yoke_kernel_create(runtime, source, "check", NULL, &kernel);
  bool all_pass = true;
  yoke_device_info info = {0};
  for (size_t i = 0; yoke_runtime_device(runtime, i, &info) == YOKE_OK; i++) {
    printf("device %zu: %s\n  %s, driver %s, %u compute units, %.1f GiB\n", i, info.name,
           info.platform, info.driver, info.compute_units, (double)info.memory_bytes / 0x1p30);
    if (*info.quirks)
      printf("  workarounds: %s\n", info.quirks);
    fflush(stdout); // The driver may crash.
    if (check_device(runtime, kernel, i) == YOKE_OK)
      puts("  ok: it built and ran a kernel, with the right result");
    else
      all_pass = false;
  }
  for (size_t i = 0; yoke_runtime_skipped(runtime, i); i++)
    printf("passed over %s\n", yoke_runtime_skipped(runtime, i));
  char text[1024] = "";
  if (all_pass && yoke_kernel_explain(kernel, 0, text, sizeof text, &(size_t){0}) == YOKE_OK)
    printf("Splitting and fusion need the analyser. It says of that kernel:\n%s", text);
  yoke_kernel_release(kernel);
  return all_pass;
}

// A driver may not say where its card is, so its vendor's name serves as well.
static bool has_driver(const yoke_runtime *runtime, const char *address, const char *vendor) {
  yoke_device_info info = {0};
  for (size_t i = 0; runtime && yoke_runtime_device(runtime, i, &info) == YOKE_OK; i++)
    if (*info.pci_address ? strcmp(info.pci_address, address) == 0
                          : !(info.capabilities & YOKE_DEVICE_CPU) &&
                                (strstr(info.name, vendor) || strstr(info.platform, vendor)))
      return true;
  return false;
}

static void name_missing_drivers(const yoke_runtime *runtime) {
  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology) != 0)
    return;
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  bool is_loaded = hwloc_topology_load(topology) == 0;
  for (hwloc_obj_t card = NULL; is_loaded && (card = hwloc_get_next_pcidev(topology, card));) {
    const struct hwloc_pcidev_attr_s *pci = &card->attr->pcidev;
    char address[32];
    snprintf(address, sizeof address, "%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev,
             pci->func);
    for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++)
      if (pci->class_id >> 8 == DISPLAY_CLASS && pci->vendor_id == drivers[i].pci_vendor &&
          !has_driver(runtime, address, drivers[i].name))
        printf("%s's GPU at %s is not among the devices. If it has no OpenCL driver, install %s.\n",
               drivers[i].name, address, drivers[i].packages);
  }
  hwloc_topology_destroy(topology);
}

static const char *setting(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value && *value ? value : otherwise;
}

// The first line of an .icd file names a driver's library.
static bool can_load(const char *folder, const char *name) {
  char path[PATH_MAX], library[PATH_MAX] = "";
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (!file) {
    printf("passed over %s: %m\n", path);
    return false;
  }
  if (fgets(library, sizeof library, file))
    library[strcspn(library, "\r\n")] = '\0';
  fclose(file);
  if (*library && dlopen(library, RTLD_LAZY))
    return true;
  printf("passed over %s: %s\n", path, *library ? dlerror() : "it names no library");
  return false;
}

// The loader passes over a driver that it cannot load without a word. Returns whether any loads.
static bool check_registered_drivers(void) {
  const char *path =
      setting("OCL_ICD_VENDORS", setting("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors"));
  DIR *folder = opendir(path);
  if (!folder)
    return false;
  bool any_loads = false;
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (fnmatch("*.icd", entry->d_name, 0) == 0)
      any_loads |= can_load(path, entry->d_name);
  closedir(folder);
  return any_loads;
}

int main(int count, char **arguments) {
  static const struct option options[] = {
      {"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, 'v'}, {0}};
  int option = getopt_long(count, arguments, "h", options, NULL);
  if (option == 'h' || option == 'v')
    return fputs(option == 'h' ? USAGE : "yoke-doctor " YOKE_VERSION "\n", stdout) < 0;
  if (option != -1 || optind < count) {
    fputs(USAGE, stderr);
    return 2;
  }
  yoke_runtime *runtime = NULL;
  if (yoke_runtime_create(NULL, &runtime) != YOKE_OK)
    puts(yoke_last_error());
  bool is_well = runtime && check_devices(runtime);
  if (!check_registered_drivers() && !runtime)
    puts("Without root, install pocl-cpu from conda-forge, and set "
         "OCL_ICD_VENDORS=$CONDA_PREFIX/etc/OpenCL/vendors.");
  name_missing_drivers(runtime);
  yoke_runtime_release(runtime);
  return fflush(stdout) != 0 || !is_well;
}
