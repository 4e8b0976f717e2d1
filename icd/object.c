#include "icd/object.h"

cl_icd_dispatch icd_dispatch;

void *icd_allocate(icd_kind kind, size_t size) {
  icd_object *object = calloc(1, size);
  if (object) {
    object->dispatch = &icd_dispatch;
    object->kind = kind;
  }
  return object;
}

cl_int icd_reply_bytes(icd_reply reply, const void *bytes, size_t size) {
  if (reply.out_bytes && reply.capacity < size)
    return CL_INVALID_VALUE;
  if (reply.out_bytes && size)
    memcpy(reply.out_bytes, bytes, size);
  if (reply.out_size)
    *reply.out_size = size;
  return CL_SUCCESS;
}

cl_int icd_reply_text(icd_reply reply, const char *text) {
  return text ? icd_reply_bytes(reply, text, strlen(text) + 1) : icd_reply_bytes(reply, "", 1);
}

cl_int icd_destructor_add(icd_destructor *_Atomic *list, void (*function)(void), void *user) {
  if (!function)
    return CL_INVALID_VALUE;
  icd_destructor *added = malloc(sizeof *added);
  if (!added)
    return CL_OUT_OF_HOST_MEMORY;
  *added = (icd_destructor){*list, function, user};
  while (!atomic_compare_exchange_weak(list, &added->next, added)) {
  }
  return CL_SUCCESS;
}
