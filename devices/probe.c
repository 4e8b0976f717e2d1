#include "devices/probe.h"

#include "base/array.h"
#include "base/thread.h"
#include "base/tuning.h"

#include <sys/mman.h>
#include <unistd.h>

yoke_status yk_probe_life(const yk_probed *probed) {
  cl_event event;
  cl_int state = CL_QUEUED;
  YK_TRY(YK_CL(clEnqueueMarkerWithWaitList, probed->queue, 0, NULL, &event));
  yoke_status status = YK_CL(clFlush, probed->queue);
  uint64_t deadline = yk_deadline_after(YK_PROBE_SECONDS);
  for (unsigned nap = 0; status == YOKE_OK && state > CL_COMPLETE; nap += 10) {
    usleep(nap);
    status = uv_hrtime() < deadline
                 ? YK_CL(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                         &state, NULL)
                 : YK_FAIL(YOKE_PENDING,
                           "it ran nothing in %g s, as happens in a child of fork whose parent has "
                           "used OpenCL",
                           YK_PROBE_SECONDS);
  }
  clReleaseEvent(event);
  return status == YOKE_OK ? yk_opencl_check("a first command", state) : status;
}

// A driver may make a copy command on the host's processor, which says nothing of a GPU. For a CPU
// it spares a build.
static cl_int create_copier(const yk_probed *probed, cl_kernel *out_kernel) {
  const char *source = "kernel void copy(global uchar *bytes) { bytes[1] = bytes[0]; }";
  cl_int error;
  cl_program program = clCreateProgramWithSource(probed->context, 1, &source, NULL, &error);
  if (error == CL_SUCCESS)
    error = clBuildProgram(program, 1, &probed->device, NULL, NULL, NULL);
  if (error == CL_SUCCESS)
    *out_kernel = clCreateKernel(program, "copy", &error);
  if (program)
    clReleaseProgram(program);
  return error;
}

static cl_int copy_a_byte(const yk_probed *probed, cl_kernel copier, cl_mem memory) {
  size_t one = 1;
  cl_int error = copier
                     ? clSetKernelArg(copier, 0, sizeof(cl_mem), &memory)
                     : clEnqueueCopyBuffer(probed->queue, memory, memory, 0, 1, 1, 0, NULL, NULL);
  if (copier && error == CL_SUCCESS)
    error = clEnqueueNDRangeKernel(probed->queue, copier, 1, NULL, &one, &one, 0, NULL, NULL);
  if (error == CL_SUCCESS && (error = clFinish(probed->queue)) != CL_SUCCESS)
    clFinish(probed->queue); // The copy must not outlive the page.
  return error;
}

// The second round shows that the device sees what the host writes after its first use.
static cl_int try_sharing(const yk_probed *probed, cl_kernel copier, unsigned char *bytes,
                          size_t size, bool *out_shares) {
  cl_int error;
  cl_mem memory = clCreateBuffer(probed->context, CL_MEM_USE_HOST_PTR, size, bytes, &error);
  *out_shares = error == CL_SUCCESS;
  for (unsigned char round = 1; round <= 2 && *out_shares; round++) {
    bytes[0] = round;
    error = copy_a_byte(probed, copier, memory);
    *out_shares = error == CL_SUCCESS && bytes[1] == round;
  }
  if (memory)
    clReleaseMemObject(memory);
  return error;
}

// Each try is at an odd multiple of its alignment, and has an odd number of them.
yoke_status yk_probe_sharing(const yk_probed *probed, size_t *out_alignment) {
  size_t page = (size_t)getpagesize(), alignments[] = {1, 128, page};
  size_t size = (YK_PROBE_PAGES + 1) * page;
  unsigned char *bytes =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED)
    return YK_OUT_OF_MEMORY();
  cl_kernel copier = NULL;
  cl_int error = probed->is_cpu ? CL_SUCCESS : create_copier(probed, &copier);
  bool shares = false;
  for (size_t i = 0; i < YK_COUNT(alignments) && !shares && (probed->is_cpu || copier); i++) {
    error =
        try_sharing(probed, copier, bytes + alignments[i], YK_PROBE_PAGES * alignments[i], &shares);
    *out_alignment = shares ? alignments[i] : 0;
  }
  if (copier)
    clReleaseKernel(copier);
  munmap(bytes, size);
  return yk_opencl_check("a test of shared memory", error);
}
