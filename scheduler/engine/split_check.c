// Every trial runs on one device and has the whole of each argument, so a wrong rule can harm
// nothing. A piece must leave the bytes outside its slices alone, and must not notice when those of
// one argument are changed. Then all the pieces together must give what the whole launch gives.
#include "scheduler/engine/split_check.h"

#include "scheduler/engine/state/operation.h"
#include "scheduler/plan/split/expansion.h"

#include <math.h>

#define NO_ARG SIZE_MAX
// Of the largest element, since a reduction rounds differently in another order.
#define FLOAT_TOLERANCE 1e-3
#define DOUBLE_TOLERANCE 1e-9

// Uneven, so that the cuts do not all fall on round numbers.
static const double bounds[] = {0.22, 0.5, 0.83, 1};

typedef struct checker {
  const yk_job *job;
  const yk_cut *cut;
  const yk_node *node;
  const yk_arg *args;
  const yk_rule *rules;
  size_t device;
} checker;

// Copies of the launch's buffers, by slot, and then the private copies of its reductions.
typedef YK_ARRAY(yk_data *) copies;

static void release_copies(copies *own) {
  YK_EACH (data, *own)
    yk_data_release(*data);
  free(own->items);
}

static char *row_of(const yk_data *data, yoke_region region, size_t row) {
  return data->bytes + region.offset + row * region.pitch;
}

static void copy_region(yk_data *to, const yk_data *from, yoke_region region) {
  yk_copy_rows(row_of(to, region, 0), region.pitch, row_of(from, region, 0), region.pitch,
               region.row_bytes, region.rows);
}

static bool is_same(const yk_data *a, const yk_data *b, yoke_region region) {
  for (size_t row = 0; row < region.rows; row++)
    if (memcmp(row_of(a, region, row), row_of(b, region, row), region.row_bytes) != 0)
      return false;
  return true;
}

static bool touches(const checker *self, size_t index) {
  return yk_arg_touches(self->node, &self->args[index]);
}

static bool writes(const checker *self, size_t index) {
  return touches(self, index) && self->args[index].mode != YOKE_READ;
}

static yoke_region slice_of(const checker *self, size_t index, const yk_piece *piece) {
  yk_indices indices = self->cut->granularity.all;
  indices.first = piece->first;
  indices.end = piece->end;
  return yk_slice_of(&self->args[index], &self->rules[index], indices).region;
}

// The size of the floating-point numbers that the argument points to, or 0.
static size_t float_size(const checker *self, size_t index) {
  const char *type = self->node->kernel->instances[self->device].function->formals[index].type;
  size_t reduced = self->rules[index].kind == YK_RULE_REDUCED ? self->rules[index].type : 0;
  if (reduced)
    return reduced == YOKE_TYPE_FLOAT32   ? sizeof(float)
           : reduced == YOKE_TYPE_FLOAT64 ? sizeof(double)
                                          : 0;
  return strstr(type, "float") ? sizeof(float) : strstr(type, "double") ? sizeof(double) : 0;
}

static double number_at(const char *bytes, size_t size) {
  float narrow;
  double wide;
  memcpy(size == sizeof narrow ? (void *)&narrow : (void *)&wide, bytes, size);
  return size == sizeof narrow ? narrow : wide;
}

static bool agree(const checker *self, size_t index, const copies *a, const copies *b,
                  yoke_region region) {
  const yk_data *first = a->items[self->args[index].slot],
                *second = b->items[self->args[index].slot];
  size_t size = self->rules[index].kind == YK_RULE_REDUCED ? float_size(self, index) : 0;
  if (!size)
    return is_same(first, second, region);
  double largest = 0, worst = 0;
  for (size_t at = region.offset; at + size <= yk_region_end(region); at += size) {
    double x = number_at(first->bytes + at, size), y = number_at(second->bytes + at, size);
    largest = isfinite(x) ? fmax(largest, fabs(x)) : largest;
    worst = isnan(x) != isnan(y) ? INFINITY : fmax(worst, fabs(x - y));
  }
  return worst <= largest * (size == sizeof(float) ? FLOAT_TOLERANCE : DOUBLE_TOLERANCE);
}

static yoke_status add_copy(const checker *self, size_t size, yk_data **out_data) {
  return yk_data_create(self->job->engine->memory, NULL, size, &(yoke_buffer_options){0}, out_data);
}

// Numbers become NaN. Anything else may be an index, so it becomes 0, or 1 if it is 0 already.
static void poison(const checker *self, size_t index, yk_data *data) {
  yoke_region region = self->args[index].region;
  for (size_t row = 0; row < region.rows; row++) {
    char *bytes = row_of(data, region, row);
    for (size_t at = 0; at < region.row_bytes; at += sizeof(uint64_t)) {
      uint64_t word = 0;
      size_t size = YK_MIN(sizeof word, region.row_bytes - at);
      memcpy(&word, bytes + at, size);
      word = float_size(self, index) ? UINT64_MAX : word ? 0 : 1;
      memcpy(bytes + at, &word, size);
    }
  }
}

// With a `piece`, only its slices. Discarded bytes start as zeros, unless another argument reads
// them.
static void load(const checker *self, const yk_piece *piece, const copies *own) {
  for (int discards = 1; discards >= 0; discards--)
    for (size_t i = 0; i < self->node->arg_count; i++) {
      const yk_arg *arg = &self->args[i];
      if (!touches(self, i) || (arg->mode == YOKE_DISCARD) != discards)
        continue;
      yoke_region region = piece ? slice_of(self, i, piece) : arg->region;
      for (size_t row = 0; discards && row < region.rows; row++)
        memset(row_of(own->items[arg->slot], region, row), 0, region.row_bytes);
      if (!discards)
        copy_region(own->items[arg->slot], self->job->uses[arg->slot].data, region);
    }
}

// The arguments as they are before the launch, but for the bytes of `poisoned` that the piece is
// not meant to touch.
static yoke_status make_copies(const checker *self, const yk_piece *piece, size_t poisoned,
                               copies *out) {
  size_t count = self->job->plan->rewrite.first_temporary;
  if (!YK_RESERVE(*out, count + 1))
    return YK_OUT_OF_MEMORY();
  memset(out->items, 0, (out->count = count) * sizeof *out->items);
  for (const yk_arg *arg = self->args; arg < self->args + self->node->arg_count; arg++)
    if (arg->kind == YOKE_ARG_BUFFER && !out->items[arg->slot]) {
      const yk_data *original = self->job->uses[arg->slot].data;
      YK_TRY(add_copy(self, original->size, &out->items[arg->slot]));
      out->items[arg->slot]->image = original->image;
      out->items[arg->slot]->image_devices = original->image_devices;
    }
  load(self, NULL, out);
  if (poisoned != NO_ARG) {
    poison(self, poisoned, out->items[self->args[poisoned].slot]);
    load(self, piece, out);
  }
  return YOKE_OK;
}

static yoke_status run_expansion(const checker *self, const yk_rewrite *rewrite, copies *data) {
  YK_EACH (size, rewrite->temporary_sizes) {
    if (!YK_PUSH(*data, NULL))
      return YK_OUT_OF_MEMORY();
    YK_TRY(add_copy(self, *size, &data->items[data->count - 1]));
  }
  // What a kernel leaves unwritten must compare equal too.
  YK_EACH (arg, rewrite->graph->args)
    if (arg->mode == YOKE_DISCARD)
      arg->mode = YOKE_READ_WRITE;
  yk_expansion_await(rewrite);
  yk_job *job;
  yk_job_description trial = {.graph = rewrite->graph,
                              .data = data->items,
                              .data_count = data->count,
                              .values = self->job->values};
  YK_TRY(yk_job_create(self->job->engine, &trial, &job));
  job->is_internal = true;
  yk_job_submit(job);
  yoke_status status = yk_job_wait(job, YK_NEVER);
  yk_job_release(job);
  return status == YOKE_OK
             ? YOKE_OK
             : yoke_fail(status, "checking it, whole on one device: %s", yoke_last_error());
}

static yoke_status run_trial(const checker *self, yk_piece *pieces, size_t count, size_t poisoned,
                             copies *out) {
  const yk_graph *source = self->job->source;
  YK_TRY(make_copies(self, pieces, poisoned, out));
  YK_SCOPED(yk_rewrite_destroy)
  yk_rewrite rewrite = {.graph = yk_graph_clone_empty(source),
                        .first_temporary = self->job->plan->rewrite.first_temporary};
  return rewrite.graph && yk_expansion_add(&rewrite, source, self->cut, NULL, pieces, count) &&
                 yk_expansion_add_reader(&rewrite, source, self->cut->node, true, NULL)
             ? run_expansion(self, &rewrite, out)
             : YK_OUT_OF_MEMORY();
}

static yoke_status blame(const checker *self, size_t index, const yk_piece *piece,
                         const char *deed) {
  return YK_FAIL(YOKE_ERROR_INVALID,
                 "the slices of %s are wrong: indices %zu to %zu %s outside theirs, in %s",
                 yk_parameter_describe(self->node->kernel, index).text, piece->first,
                 piece->end - 1, deed, self->job->uses[self->args[index].slot].own->name);
}

// Runs one piece, which must write nothing outside its slices.
static yoke_status run_piece(const checker *self, yk_piece *piece, size_t poisoned, copies *after) {
  YK_SCOPED(release_copies) copies expected = {0};
  YK_TRY(run_trial(self, piece, 1, poisoned, after));
  YK_TRY(make_copies(self, piece, poisoned, &expected));
  for (size_t i = 0; i < self->node->arg_count; i++)
    if (writes(self, i))
      copy_region(expected.items[self->args[i].slot], after->items[self->args[i].slot],
                  slice_of(self, i, piece));
  for (size_t i = 0; i < self->node->arg_count; i++)
    if (writes(self, i) && !agree(self, i, &expected, after, self->args[i].region))
      return blame(self, i, piece, "write");
  return YOKE_OK;
}

static yoke_status check_piece(const checker *self, yk_piece piece) {
  YK_SCOPED(release_copies) copies clean = {0};
  piece.share = 0;
  YK_TRY(run_piece(self, &piece, NO_ARG, &clean));
  for (size_t poisoned = 0; poisoned < self->node->arg_count; poisoned++) {
    if (!touches(self, poisoned) || self->rules[poisoned].kind != YK_RULE_SLICED)
      continue;
    YK_SCOPED(release_copies) copies after = {0};
    YK_TRY(run_piece(self, &piece, poisoned, &after));
    for (size_t i = 0; i < self->node->arg_count; i++)
      if (writes(self, i) && !agree(self, i, &clean, &after, slice_of(self, i, &piece)))
        return blame(self, poisoned, &piece, "read");
  }
  return YOKE_OK;
}

static yoke_status check_together(const checker *self, yk_piece *pieces, size_t count) {
  yk_piece all = {.end = self->cut->granularity.all.end, .wanted = pieces->wanted};
  YK_SCOPED(release_copies) copies whole = {0}, cut = {0};
  YK_TRY(run_trial(self, &all, 1, NO_ARG, &whole));
  YK_TRY(run_trial(self, pieces, count, NO_ARG, &cut));
  for (size_t i = 0; i < self->node->arg_count; i++)
    if (writes(self, i) && !agree(self, i, &whole, &cut, self->args[i].region))
      return YK_FAIL(YOKE_ERROR_INVALID,
                     "%s, %s, differs between the whole launch and its pieces: %s",
                     yk_parameter_describe(self->node->kernel, i).text,
                     self->job->uses[self->args[i].slot].own->name,
                     self->rules[i].kind == YK_RULE_REDUCED
                         ? "the kernel does not accumulate as its reduction says"
                         : "the kernel depends on the order of its work-groups");
  return YOKE_OK;
}

// The planned device if that has room, so that the trials are as fast as the launch.
static size_t choose_device(const checker *self) {
  const yk_plan *plan = self->job->plan;
  const yk_machine *machine = self->job->engine->machine;
  const yk_granularity *granularity = &self->cut->granularity;
  yoke_node first = plan->rewrite.cuts.pieces.items[self->cut->first_piece].node;
  size_t planned = plan->schedule.device[first], chosen = planned;
  for (size_t i = 0; i < machine->count; i++) {
    if (!(granularity->able >> i & 1) ||
        yk_granularity_longest(self->job->source, self->node, granularity,
                               yk_room_of(machine->contexts[i])) != granularity->granules)
      continue;
    if ((chosen = i) == planned)
      break;
  }
  return chosen;
}

static yoke_status check(checker *self) {
  const yk_granularity *granularity = &self->cut->granularity;
  self->device = choose_device(self);
  yk_piece pieces[YK_COUNT(bounds)];
  size_t count = 0;
  for (size_t i = 0, first = 0; i < YK_COUNT(bounds); i++) {
    size_t end =
        YK_MIN((size_t)round(bounds[i] * (double)granularity->granules) * granularity->granule,
               granularity->all.end);
    if (end == first)
      continue;
    pieces[count] = (yk_piece){
        .first = first, .end = end, .wanted = (uint8_t)(self->device + 1), .share = (uint8_t)count};
    YK_TRY(check_piece(self, pieces[count++]));
    first = end;
  }
  return check_together(self, pieces, count);
}

void yk_split_check(void *user, yoke_task *task, void *const *args) {
  (void)user;
  (void)args;
  yk_operation *operation = (yk_operation *)task;
  const yk_job *job = operation->job;
  yoke_node origin = yk_operation_node(operation)->origin;
  const yk_node *node = &job->source->nodes.items[origin];
  checker self = {job,
                  yk_cuts_find(&job->plan->rewrite.cuts, origin),
                  node,
                  yk_node_args(job->source, node),
                  yk_node_rules(job->source, node),
                  0};
  yk_task_finish(task, self.args && self.rules ? check(&self) : YOKE_OK);
}
