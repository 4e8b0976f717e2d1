// MPI forbids MPI_Finalize while another thread calls it. The standard's hook, the deletion of
// MPI_COMM_SELF's attributes, comes too late for that: MPICH has turned its locks off by then. So
// this file stands in front of MPI_Finalize, as a profiling tool does. The attribute remains for
// programs in which the linker finds MPI's own function first.
#include "mpi/finalize.h"

#include "mpi/group.h"

#include <dlfcn.h>

static uv_once_t once = UV_ONCE_INIT;
static yk_monitor monitor; // Guards the next three, and the closables' fields.
static yk_list listed;
static int key = MPI_KEYVAL_INVALID; // Of the attribute, which exists while any is listed.
static bool is_finalizing;
static _Thread_local bool is_deleting_attribute;

static void prepare_process(void) {
  yk_monitor_init(&monitor);
}

static void lock(void) {
  uv_once(&once, prepare_process);
  yk_lock(&monitor);
}

// Called under the monitor, which it gives up.
static yoke_status claim_and_close(yk_closable *closable) {
  closable->is_claimed = true;
  yk_unlock(&monitor);
  yk_error error = {0};
  yk_error_keep(&error, closable->close(closable));
  yk_closable_closed(closable);
  return yk_error_take(&error);
}

// Closing is collective, so every rank goes from its latest runtime to its earliest.
static void close_all(void) {
  lock();
  is_finalizing = true;
  for (yk_closable *last; (last = YK_CONTAINER(listed.last, yk_closable, item));)
    if (last->is_claimed) {
      yk_wait(&monitor, YK_NEVER);
    } else {
      claim_and_close(last);
      lock();
    }
  yk_unlock(&monitor);
}

static int on_deletion(MPI_Comm communicator, int own_key, void *value, void *unused) {
  (void)communicator, (void)own_key, (void)value, (void)unused;
  if (!is_deleting_attribute)
    close_all();
  return MPI_SUCCESS;
}

static yoke_status add_attribute(void) {
  YK_TRY(YK_MPI(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_deletion, &key, NULL)));
  return YK_MPI(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL));
}

// So that the library can be unloaded before MPI_Finalize.
static void delete_attribute(void) {
  is_deleting_attribute = true;
  YK_MPI(MPI_Comm_delete_attr(MPI_COMM_SELF, key));
  YK_MPI(MPI_Comm_free_keyval(&key));
  is_deleting_attribute = false;
}

yoke_status yk_closable_begin_open(yk_closable *closable) {
  lock();
  yoke_status status = YOKE_OK;
  if (is_finalizing)
    status = YK_FAIL(YOKE_ERROR_INVALID, "MPI_Finalize has been called");
  else if (!listed.first)
    status = add_attribute();
  if (status == YOKE_OK) {
    yk_list_append(&listed, &closable->item);
    closable->is_listed = closable->is_claimed = true;
  }
  yk_unlock(&monitor);
  return status;
}

void yk_closable_opened(yk_closable *closable) {
  lock();
  closable->is_claimed = false;
  yk_wake_all(&monitor);
  yk_unlock(&monitor);
}

void yk_closable_closed(yk_closable *closable) {
  lock();
  yk_list_remove(&listed, &closable->item);
  closable->is_listed = closable->is_claimed = false;
  if (!listed.first && !is_finalizing)
    delete_attribute();
  yk_wake_all(&monitor);
  yk_unlock(&monitor);
}

yoke_status yk_closable_close(yk_closable *closable) {
  lock();
  while (closable->is_claimed)
    yk_wait(&monitor, YK_NEVER);
  if (closable->is_listed)
    return claim_and_close(closable);
  yk_unlock(&monitor);
  return YOKE_OK;
}

// The next function of the name may be another tool's.
static int finalize(const char *name) {
  close_all();
  int (*next)(void) = dlsym(RTLD_NEXT, name);
  return next ? next() : MPI_ERR_INTERN;
}

// They are weak, so that an application may define its own.
__attribute__((weak)) YOKE_API int MPI_Finalize(void) {
  return finalize("MPI_Finalize");
}

// Fortran's bindings call this one, and so does a tool that is linked in front of yoke.
__attribute__((weak)) YOKE_API int PMPI_Finalize(void) {
  return finalize("PMPI_Finalize");
}
