#include "icd/memory.h"

#include "icd/hazards.h"

#include <errno.h>
#include <linux/futex.h>
#include <search.h>
#include <sys/syscall.h>
#include <unistd.h>

// ---- The host memory that buffers have, and that the program can see

static pthread_mutex_t claims_mutex = PTHREAD_MUTEX_INITIALIZER;
static void *claims; // A tree of roots. No two overlap.

static uintptr_t address_of(cl_mem root) {
  return (uintptr_t)(root->buffer ? yoke_buffer_address(root->buffer) : root->host_pointer);
}

static int compare_claims(const void *first, const void *second) {
  cl_mem a = (cl_mem)first, b = (cl_mem)second;
  return (address_of(a) >= address_of(b) + b->size) - (address_of(b) >= address_of(a) + a->size);
}

// For the holder of the mutex.
static bool claim(cl_mem root) {
  const cl_mem *found = tsearch(root, &claims, compare_claims);
  root->is_claimed = found && *found == root;
  return root->is_claimed;
}

void icd_memory_claim(cl_mem root) {
  if (root->is_claimed)
    return;
  pthread_mutex_lock(&claims_mutex);
  claim(root);
  pthread_mutex_unlock(&claims_mutex);
}

static bool wrap(cl_mem root) {
  pthread_mutex_lock(&claims_mutex);
  if (claim(root) && yoke_buffer_wrap(icd_machine.runtime, root->host_pointer, root->size, NULL,
                                      &root->buffer) != YOKE_OK) {
    tdelete(root, &claims, compare_claims);
    root->is_claimed = false;
  }
  pthread_mutex_unlock(&claims_mutex);
  return root->is_wrapped = root->is_claimed;
}

// Has the kernel add 0 to a word of that page, which changes nothing and raises no signal.
static bool is_unwritable(const char *address) {
  const char *word = address - (uintptr_t)address % sizeof(int);
  return syscall(SYS_futex, &(int){0}, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) < 0 &&
         errno == EFAULT;
}

// ---- Creation

static bool has_several(cl_mem_flags flags) {
  return flags & (flags - 1);
}

static cl_int inherit(cl_mem_flags *flags, cl_mem_flags parent) {
  cl_mem_flags kernel = *flags & ICD_KERNEL_ACCESS, host = *flags & ICD_HOST_ACCESS;
  if (*flags & ICD_HOST_POINTER ||
      (kernel && parent & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) & ~kernel) ||
      (host && host != CL_MEM_HOST_NO_ACCESS && parent & ICD_HOST_ACCESS & ~host))
    return CL_INVALID_VALUE;
  *flags |=
      parent & (ICD_HOST_POINTER | (kernel ? 0 : ICD_KERNEL_ACCESS) | (host ? 0 : ICD_HOST_ACCESS));
  return CL_SUCCESS;
}

cl_int icd_memory_read_flags(cl_mem_flags *flags, const void *host_pointer, cl_mem parent) {
  if (*flags & ~(cl_mem_flags)(ICD_KERNEL_ACCESS | ICD_HOST_ACCESS | ICD_HOST_POINTER) ||
      has_several(*flags & ICD_KERNEL_ACCESS) || has_several(*flags & ICD_HOST_ACCESS) ||
      (*flags & CL_MEM_USE_HOST_PTR && has_several(*flags & ICD_HOST_POINTER)))
    return CL_INVALID_VALUE;
  if (parent)
    return host_pointer ? CL_INVALID_HOST_PTR : inherit(flags, parent->flags);
  *flags = *flags ? *flags : CL_MEM_READ_WRITE;
  return !host_pointer == !(*flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR))
             ? CL_SUCCESS
             : CL_INVALID_HOST_PTR;
}

cl_mem icd_memory_create(cl_context context, cl_mem_flags flags, size_t size, cl_mem parent,
                         size_t offset) {
  static atomic_uint_fast64_t last_serial;
  cl_mem memory = icd_allocate(ICD_MEMORY, sizeof *memory);
  if (!memory)
    return NULL;
  icd_clRetainContext(memory->context = context);
  memory->serial = ++last_serial;
  memory->type = CL_MEM_OBJECT_BUFFER;
  memory->flags = flags;
  memory->size = size;
  memory->root = parent ? parent->root : memory;
  memory->is_fresh = !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR));
  if (parent) {
    icd_clRetainMemObject(memory->parent = parent);
    memory->buffer = parent->buffer;
    memory->origin = parent->origin + offset;
    memory->host_pointer = parent->host_pointer ? parent->host_pointer + offset : NULL;
  }
  return memory;
}

// Most of a program's buffers never come to the host, and pinning them would take long.
yoke_buffer_options icd_memory_options(cl_mem memory) {
  return (yoke_buffer_options){.pageable = !(memory->flags & CL_MEM_ALLOC_HOST_PTR)};
}

yoke_status icd_memory_initialize(cl_mem memory, icd_box box, const char *bytes, icd_box from) {
  void *target;
  yoke_status status = yoke_host_acquire(memory->buffer, yoke_all(), YOKE_DISCARD, &target);
  if (status != YOKE_OK)
    return status;
  icd_box_copy(target, box, bytes, from);
  return yoke_host_release(memory->buffer, yoke_all(), YOKE_DISCARD);
}

static yoke_status open_buffer(cl_mem memory, char *host_pointer) {
  memory->host_pointer = memory->flags & CL_MEM_USE_HOST_PTR ? host_pointer : NULL;
  memory->is_unwritable = memory->host_pointer && is_unwritable(host_pointer);
  if (memory->host_pointer && wrap(memory))
    return YOKE_OK;
  yoke_buffer_options options = icd_memory_options(memory);
  yoke_status status =
      yoke_buffer_create(icd_machine.runtime, memory->size, &options, &memory->buffer);
  icd_box all = icd_line(0, memory->size);
  return status == YOKE_OK && host_pointer ? icd_memory_initialize(memory, all, host_pointer, all)
                                           : status;
}

static cl_int create_buffer(cl_context context, const cl_mem_properties *properties,
                            cl_mem_flags flags, size_t size, void *host_pointer,
                            cl_mem *out_buffer) {
  if (!icd_is(context, ICD_CONTEXT))
    return CL_INVALID_CONTEXT;
  if (properties && *properties)
    return CL_INVALID_PROPERTY;
  if (!size || size > icd_machine.largest_buffer)
    return CL_INVALID_BUFFER_SIZE;
  ICD_TRY(icd_memory_read_flags(&flags, host_pointer, NULL));
  cl_mem memory = icd_memory_create(context, flags, size, NULL, 0);
  if (!memory)
    return CL_OUT_OF_HOST_MEMORY;
  memory->has_properties = properties;
  cl_int error = icd_report(context, open_buffer(memory, host_pointer));
  if (error)
    icd_clReleaseMemObject(memory);
  else
    *out_buffer = memory;
  return error;
}

cl_mem icd_clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                        cl_mem_flags flags, size_t size, void *host_pointer,
                                        cl_int *out_error) {
  cl_mem buffer = NULL;
  icd_store(out_error, create_buffer(context, properties, flags, size, host_pointer, &buffer));
  return buffer;
}

cl_mem icd_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_pointer,
                          cl_int *out_error) {
  return icd_clCreateBufferWithProperties(context, NULL, flags, size, host_pointer, out_error);
}

static cl_int create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                const cl_buffer_region *region, cl_mem *out_buffer) {
  if (!icd_is(parent, ICD_MEMORY) || parent->parent || parent->type != CL_MEM_OBJECT_BUFFER)
    return CL_INVALID_MEM_OBJECT;
  ICD_TRY(icd_memory_read_flags(&flags, NULL, parent));
  if (type != CL_BUFFER_CREATE_TYPE_REGION || !region)
    return CL_INVALID_VALUE;
  if (!region->size)
    return CL_INVALID_BUFFER_SIZE;
  if (icd_box_end(icd_line(region->origin, region->size)) > parent->size)
    return CL_INVALID_VALUE;
  if (region->origin % icd_machine.origin_alignment)
    return CL_MISALIGNED_SUB_BUFFER_OFFSET;
  *out_buffer = icd_memory_create(parent->context, flags, region->size, parent, region->origin);
  return *out_buffer ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

cl_mem icd_clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                             const void *region, cl_int *out_error) {
  cl_mem buffer = NULL;
  icd_store(out_error, create_sub_buffer(parent, flags, type, region, &buffer));
  return buffer;
}

// ---- Lifetime

cl_int icd_clRetainMemObject(cl_mem memory) {
  return icd_retain(memory, ICD_MEMORY, CL_INVALID_MEM_OBJECT);
}

// Waits for the commands that use it. A root's contents are given up, so that nothing is written
// back: OpenCL promises no such thing, and programs free a host pointer before they release it.
static void settle(cl_mem memory) {
  yoke_region region = yoke_bytes(memory->origin, memory->size);
  yoke_mode mode = memory->parent ? YOKE_READ_WRITE : YOKE_DISCARD;
  if (yoke_host_acquire(memory->buffer, region, mode, NULL) == YOKE_OK)
    yoke_host_release(memory->buffer, region, mode);
}

// Transfers may still be using the memory of a map that was never ended. Until the buffer has gone,
// another wrap of its memory would be refused.
static void close_buffer(cl_mem root) {
  bool is_claimed = root->is_claimed;
  if (is_claimed) {
    if (!root->is_wrapped)
      icd_hazards_wait((icd_host_use){yoke_buffer_address(root->buffer), root->size, true});
    pthread_mutex_lock(&claims_mutex);
    tdelete(root, &claims, compare_claims);
  }
  yoke_buffer_release(root->buffer);
  if (is_claimed)
    pthread_mutex_unlock(&claims_mutex);
}

static void destroy(cl_mem memory) {
  if (memory->destructors || (memory->host_pointer && !memory->parent))
    settle(memory);
  if (!memory->parent)
    close_buffer(memory);
  yoke_buffer_release(memory->twin);
  for (icd_destructor *own = memory->destructors, *next; own; own = next) {
    ((void (*)(cl_mem, void *))own->function)(memory, own->user);
    next = own->next;
    free(own);
  }
  icd_clReleaseContext(memory->context);
  free(memory->mappings.items);
  free(memory);
}

cl_int icd_clReleaseMemObject(cl_mem memory) {
  if (!icd_is(memory, ICD_MEMORY))
    return CL_INVALID_MEM_OBJECT;
  for (cl_mem parent; memory && yk_release(&memory->object.refcount); memory = parent) {
    parent = memory->parent;
    destroy(memory);
  }
  return CL_SUCCESS;
}

cl_int icd_clSetMemObjectDestructorCallback(cl_mem memory, void (*function)(cl_mem, void *),
                                            void *user) {
  return icd_is(memory, ICD_MEMORY)
             ? icd_destructor_add(&memory->destructors, (void (*)(void))function, user)
             : CL_INVALID_MEM_OBJECT;
}

// ---- Queries and checks

static cl_uint count_mappings(cl_mem memory) {
  pthread_mutex_lock(&memory->context->mutex);
  size_t count = memory->mappings.count;
  pthread_mutex_unlock(&memory->context->mutex);
  return (cl_uint)count;
}

cl_int icd_clGetMemObjectInfo(cl_mem memory, cl_mem_info what, size_t capacity, void *out_bytes,
                              size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(memory, ICD_MEMORY))
    return CL_INVALID_MEM_OBJECT;
  switch (what) {
  case CL_MEM_TYPE:
    return ICD_REPLY(reply, cl_mem_object_type, memory->type);
  case CL_MEM_FLAGS:
    return ICD_REPLY(reply, cl_mem_flags, memory->flags);
  case CL_MEM_SIZE:
    return ICD_REPLY(reply, size_t, memory->size);
  case CL_MEM_HOST_PTR:
    return ICD_REPLY(reply, void *, memory->host_pointer);
  case CL_MEM_MAP_COUNT:
    return ICD_REPLY(reply, cl_uint, count_mappings(memory));
  case CL_MEM_REFERENCE_COUNT:
    return ICD_REPLY(reply, cl_uint, icd_references(&memory->object));
  case CL_MEM_CONTEXT:
    return ICD_REPLY(reply, cl_context, memory->context);
  case CL_MEM_ASSOCIATED_MEMOBJECT:
    return ICD_REPLY(reply, cl_mem, memory->parent);
  case CL_MEM_OFFSET:
    return ICD_REPLY(reply, size_t, memory->pixel ? 0 : memory->origin);
  case CL_MEM_USES_SVM_POINTER:
    return ICD_REPLY(reply, cl_bool, CL_FALSE);
  case CL_MEM_PROPERTIES:
    return icd_reply_bytes(reply, &(cl_mem_properties){0},
                           memory->has_properties ? sizeof(cl_mem_properties) : 0);
  default:
    return CL_INVALID_VALUE;
  }
}

cl_int icd_check_memory(cl_command_queue queue, cl_mem memory) {
  if (!icd_is(queue, ICD_QUEUE))
    return CL_INVALID_COMMAND_QUEUE;
  if (!icd_is(memory, ICD_MEMORY))
    return CL_INVALID_MEM_OBJECT;
  return memory->context == queue->context ? CL_SUCCESS : CL_INVALID_CONTEXT;
}

cl_int icd_check_buffer(cl_command_queue queue, cl_mem buffer) {
  ICD_TRY(icd_check_memory(queue, buffer));
  return buffer->pixel ? CL_INVALID_MEM_OBJECT : CL_SUCCESS;
}

cl_int icd_check_image(cl_command_queue queue, cl_mem image) {
  ICD_TRY(icd_check_memory(queue, image));
  return image->pixel ? CL_SUCCESS : CL_INVALID_MEM_OBJECT;
}

cl_int icd_check_host_access(cl_mem memory, bool reads, bool writes) {
  cl_mem_flags forbidding = (reads || writes ? CL_MEM_HOST_NO_ACCESS : 0) |
                            (reads ? CL_MEM_HOST_WRITE_ONLY : 0) |
                            (writes ? CL_MEM_HOST_READ_ONLY : 0);
  return memory->flags & forbidding ? CL_INVALID_OPERATION : CL_SUCCESS;
}
