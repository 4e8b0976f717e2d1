#include "scheduler/engine/fusion/library.h"

#include "base/cache.h"
#include "base/tuning.h"

enum {
  MOST_RECORDS = 4096 // In each table. Real programs have dozens.
};

static yk_log *log_of(const yk_library *self) {
  return self->compiler->machine->log;
}

static void start(const yk_library *self, yk_task *task, void (*run)(yk_task *)) {
  if (self->is_forced)
    run(task);
  else
    yk_workers_submit(&self->compiler->builders, task, run);
}

// ---- Members

static void read_member(yk_task *task) {
  yk_known_member *self = YK_CONTAINER(task, yk_known_member, task);
  yk_kernel *kernel = self->kernel;
  const yk_variant *variant = kernel->instances[self->device].variant;
  yk_member *member = NULL;
  if (yk_program_member(variant->program, self->device, variant->function, &member) != YOKE_OK)
    yk_log_write(kernel->machine->log, YOKE_LOG_INFO, "kernel '%s' is not fused, since %s",
                 kernel->name, yoke_last_error());
  else if (member->parameter_count == kernel->instances[self->device].function->formal_count)
    self->member = member;
  else
    yk_member_destroy(member);
  yk_kernel_release(kernel);
}

yk_known_member *yk_library_member(yk_library *self, yk_kernel *kernel) {
  yk_key key = kernel->instances[self->device].key;
  yk_known_member *own = yk_table_pointer(&self->members, key);
  if (own || self->members.count >= MOST_RECORDS ||
      !(own = yk_table_record(&self->members, key, sizeof *own)))
    return own;
  yk_kernel_retain(own->kernel = kernel);
  own->device = self->device;
  start(self, &own->task, read_member);
  return own;
}

const yk_member *yk_library_builtin(yk_library *self, yk_node_kind kind, size_t element,
                                    yk_key *out_key) {
  size_t facts[] = {kind, element};
  *out_key = yk_key_of(facts, sizeof facts);
  yk_known_member *own = yk_table_record(&self->members, *out_key, sizeof *own);
  yk_member *member;
  if (own && !own->member && yk_builtin_member(kind, element, &member) == YOKE_OK)
    own->member = member;
  return own ? own->member : NULL;
}

// ---- Fused kernels

void yk_fusion_drop(yk_fusion *self, const char *reason) {
  const yk_library *library = self->library;
  yk_log_write(log_of(library), YOKE_LOG_INFO, "%s: dropped a fusion of %zu launches: %s",
               yk_device_name(library->compiler->machine, (int)library->device).text,
               self->member_count, reason);
  self->state = YK_FUSION_DROPPED;
}

static yoke_status compile(yk_fusion *self) {
  YK_SCOPED_FREE yk_source source = {0};
  if (self->source.failed ||
      !yk_source_add(&source, (yk_unit){self->options, yk_text_string(&self->source)}))
    return YK_OUT_OF_MEMORY();
  YK_TRY(yk_program_share(self->library->compiler, &source, true, &self->program));
  return yk_program_function(self->program, self->library->device, YK_FUSED_NAME, &self->function,
                             &(yk_key){0});
}

// An empty entry in the cache says that the build will be found there.
static void build(yk_task *task) {
  yk_fusion *self = YK_CONTAINER(task, yk_fusion, task);
  const yk_library *library = self->library;
  const char *folder = library->compiler->cache_folder;
  YK_SCOPED(yk_cache_entry_destroy) yk_cache_entry entry = {0};
  bool was_built = yk_cache_load(folder, "fusion", self->key, &entry);
  yoke_status status = was_built || self->may_compile ? compile(self) : YOKE_PENDING;
  free(self->source.bytes.items);
  self->source = (yk_text){0};
  if (status == YOKE_PENDING) {
    self->state = YK_FUSION_WANTED;
  } else if (status != YOKE_OK) {
    yk_fusion_drop(self, yoke_last_error());
  } else {
    if (!was_built && !library->is_forced && (entry.facts = json_object()))
      yk_cache_store(folder, "fusion", self->key, &entry);
    yk_log_write(log_of(library), YOKE_LOG_INFO, "%s: fused %zu launches",
                 yk_device_name(library->compiler->machine, (int)library->device).text,
                 self->member_count);
    self->state = YK_FUSION_READY;
  }
}

yk_fusion *yk_library_find(const yk_library *self, yk_key key) {
  yk_fusion *own = yk_table_pointer(&self->fusions, key);
  return own && own->state == YK_FUSION_READY ? own : NULL;
}

static double add_saving(yk_library *self, yk_key key, double seconds) {
  const yk_table_value *known = yk_table_find(&self->savings, key);
  yk_table_value sum = {.index = (known ? known->index : 0) + (size_t)(seconds * 1e9)};
  if (self->savings.count == MOST_RECORDS)
    yk_table_clear(&self->savings);
  return yk_table_set(&self->savings, key, sum) ? yk_seconds(sum.index) : 0;
}

void yk_library_want(yk_library *self, const yk_fusable *group, yk_key key, double seconds) {
  yk_fusion *own = yk_table_pointer(&self->fusions, key);
  if (own && own->state != YK_FUSION_WANTED)
    return;
  double saving = add_saving(self, key, seconds);
  bool may_compile = self->is_forced || saving >= YK_SAVING_WORTH_A_BUILD;
  if (!may_compile && (own || saving < YK_SAVING_WORTH_A_LOAD))
    return;
  if (!own && (self->fusions.count == MOST_RECORDS ||
               !(own = yk_table_record(&self->fusions, key, sizeof *own))))
    return;
  *own = (yk_fusion){.library = self,
                     .key = key,
                     .state = YK_FUSION_BUILDING,
                     .may_compile = may_compile,
                     .options = yk_text_string(&group->dialect->options),
                     .member_count = group->form.member_count,
                     .ratio = 1};
  yk_fused_write(&group->form, group->members, &own->source);
  start(self, &own->task, build);
}

// The first launch may compile.
void yk_fusion_learn(yk_fusion *self, double seconds, double members_seconds,
                     double saved_seconds) {
  if (!self->samples++ || self->state != YK_FUSION_READY || !(members_seconds > 0))
    return;
  self->ratio = seconds / members_seconds;
  bool is_slower = seconds > (1 + YK_FUSION_MARGIN) * members_seconds + saved_seconds;
  self->slower_samples = is_slower ? self->slower_samples + 1 : 0;
  if (self->slower_samples == YK_FUSION_SAMPLES && !self->library->is_forced)
    yk_fusion_drop(self, "it is slower than they are");
}

static void destroy_member(void *record) {
  yk_known_member *own = record;
  yk_member_destroy(own->member);
  yk_usages_destroy(&own->usages);
}

static void destroy_fusion(void *record) {
  yk_program_release(((yk_fusion *)record)->program);
}

void yk_library_destroy(yk_library *self) {
  yk_table_clear_records(&self->fusions, destroy_fusion);
  yk_table_clear_records(&self->members, destroy_member);
  yk_table_clear(&self->savings);
}
