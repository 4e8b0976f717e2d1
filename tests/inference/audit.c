#include "tests/inference/audit.h"

#include "compiler/footprint/explain.h"
#include "compiler/footprint/footprints.h"
#include "compiler/footprint/touches.h"
#include "compiler/text/includes.h"

#include <error.h>
#include <yoke.h>

// The whole launch, and three pieces in each dimension.
enum {
  BOXES = 10
};

typedef struct box {
  yk_evaluation evaluation;
  yk_touches *touches; // By parameter.
  bool **is_written;   // By parameter and byte.
} box;

static const audit_launch *launch;
static const yk_footprint *footprint;
static yk_actual actuals[YOKE_MAX_ARGS];
static box boxes[BOXES];
static size_t box_count;
static struct { size_t launches, unknown, accesses, bounded, sure_bytes; } counts;

static void *allocate(size_t count, size_t size) {
  void *bytes = yk_allocate(count, size);
  if (!bytes)
    abort();
  return bytes;
}

typedef struct program {
  yk_footprints footprints;
  yk_text text, options;
} program;

// With no outcomes, the analyser's Clang decides the conditions, for the same target as Oclgrind's.
static const yk_footprint *find_footprint(void) {
  static yk_table programs;
  static yk_analyser analyser;
  if (!analyser.path && !(analyser.path = getenv("YOKE_ANALYSER")))
    error(2, 0, "YOKE_ANALYSER is not set");
  yk_key key = yk_key_add_text(yk_key_add_text((yk_key){0}, launch->source), launch->options);
  program *own = yk_table_record(&programs, key, sizeof *own);
  if (!own->text.bytes.count) {
    yk_footprints_init(&own->footprints);
    yk_includes_resolve(&(yoke_source){.text = launch->source, .build_options = launch->options},
                        &own->text, &own->options);
    // The analyser leaves these to the device.
    yk_text_add(&own->options, " -D__OPENCL_VERSION__=120 -D__OPENCL_C_VERSION__=120");
  }
  yk_reading reading = {yk_text_string(&own->text), yk_text_string(&own->options), "", 64};
  return yk_footprints_find(&own->footprints, &analyser, reading, launch->kernel);
}

// As yoke does, for a buffer that the launch cannot write.
static bool measure(void *unused, size_t parameter, size_t start, size_t end, size_t size,
                    yk_interval *out_range) {
  (void)unused;
  const audit_argument *own = &launch->arguments[parameter];
  for (size_t i = 0; i < launch->argument_count; i++) {
    const audit_argument *other = &launch->arguments[i];
    if (other->address && other->address + other->size == own->address + own->size &&
        (footprint->parameters[i].write || footprint->parameters[i].escape))
      return false;
  }
  *out_range = (yk_interval){INT64_MAX, INT64_MIN};
  for (int32_t number; size == sizeof number && start + size <= end; start += size) {
    memcpy(&number, launch->bytes_at(launch->memory, own->address + start), size);
    *out_range = (yk_interval){YK_MIN(out_range->least, number), YK_MAX(out_range->most, number)};
  }
  return out_range->least <= out_range->most;
}

static void add_box(size_t dimension, size_t first, size_t end) {
  box *own = &boxes[box_count++];
  yk_evaluation *evaluation = &own->evaluation;
  *evaluation = (yk_evaluation){footprint, actuals, launch->dimensions,
                                .measure = box_count % 2 ? NULL : measure};
  for (size_t i = 0; i < 3; i++) {
    evaluation->global[i] = evaluation->end[i] = launch->global[i];
    evaluation->local[i] = counts.launches % 8 == 7 ? 0 : launch->local[i];
    evaluation->offset[i] = launch->offset[i];
  }
  evaluation->first[dimension] = first * launch->local[dimension];
  evaluation->end[dimension] = YK_MIN(end * launch->local[dimension], launch->global[dimension]);
  own->touches = allocate(launch->argument_count, sizeof *own->touches);
  own->is_written = allocate(launch->argument_count, sizeof *own->is_written);
  yk_evaluator *evaluator = yk_evaluator_create(evaluation);
  for (size_t i = 0; i < launch->argument_count; i++) {
    own->touches[i] = yk_no_touches();
    own->is_written[i] = allocate(actuals[i].end, 1);
    yk_touches_add(&own->touches[i], evaluator, i);
  }
  free(evaluator);
}

void audit_begin(const audit_launch *given) {
  launch = given;
  footprint = *launch->source ? find_footprint() : NULL;
  counts.launches++;
  if (!footprint || footprint->failure) {
    if (!counts.unknown++)
      fprintf(stderr, "audit: %s: %s\n", launch->kernel,
              footprint ? footprint->failure : "no source");
    return;
  }
  for (size_t i = 0; i < launch->argument_count; i++) {
    const audit_argument *own = &launch->arguments[i];
    actuals[i] = (yk_actual){own->value, own->size, .end = own->address ? own->size : 0};
    memcpy(actuals[i].image, own->image, sizeof own->image);
  }
  add_box(0, 0, launch->global[0]);
  for (size_t i = 0; i < 3; i++) {
    size_t groups = (launch->global[i] - 1) / launch->local[i] + 1, count = YK_MIN(groups, 3);
    for (size_t j = 0; count > 1 && j < count; j++)
      add_box(i, groups * j / count, groups * (j + 1) / count);
  }
}

static void fail(const box *own, const char *what, size_t parameter, size_t offset) {
  const yk_evaluation *items = &own->evaluation;
  yk_text text = {0};
  yk_footprint_explain(footprint, &text);
  fprintf(stderr, "%s\naudit: FAILED: in %s, byte %zu of %s %s\n%s", launch->source, launch->kernel,
          offset, footprint->parameters[parameter].name, what, yk_text_string(&text));
  for (size_t i = 0; i < 3; i++)
    fprintf(stderr, "indices %zu to %zu of %zu, in groups of %zu, from %zu\n", items->first[i],
            items->end[i], items->global[i], launch->local[i], items->offset[i]);
  for (size_t i = 0; i < launch->argument_count; i++)
    if (actuals[i].value && actuals[i].size == sizeof(int))
      fprintf(stderr, "%s is %d\n", footprint->parameters[i].name, *(const int *)actuals[i].value);
  abort();
}

// A byte that is read need only be said to be written, once it has been.
static void check_byte(box *own, size_t address, bool writes) {
  size_t found = SIZE_MAX;
  bool is_listed = false;
  for (size_t i = 0; i < launch->argument_count; i++) {
    size_t offset = address - launch->arguments[i].address;
    if (offset >= actuals[i].end)
      continue;
    found = i;
    yoke_region byte = yk_range(offset, offset + 1);
    bool may_write = yk_set_overlaps(&own->touches[i].written, byte);
    own->is_written[i][offset] = own->is_written[i][offset] || writes;
    is_listed |= footprint->parameters[i].escape || (may_write && own->is_written[i][offset]) ||
                 (!writes && yk_set_overlaps(&own->touches[i].read, byte));
  }
  if (found != SIZE_MAX && !is_listed)
    fail(own, writes ? "is written outside the footprint" : "is read outside the footprint", found,
         address - launch->arguments[found].address);
  counts.bounded += found != SIZE_MAX && own > boxes && !footprint->parameters[found].escape &&
                    !own->touches[found].unbounded;
}

void audit_access(const size_t group[3], size_t address, size_t size, bool writes) {
  counts.accesses += box_count > 0;
  for (box *own = boxes; own < boxes + box_count; own++) {
    bool is_inside = true;
    for (size_t i = 0; i < 3; i++)
      is_inside &= group[i] * launch->local[i] >= own->evaluation.first[i] &&
                   group[i] * launch->local[i] < own->evaluation.end[i];
    for (size_t i = 0; is_inside && i < size; i++)
      check_byte(own, address + i, writes);
  }
}

static void check_overwritten(const box *own, size_t parameter) {
  const yk_region_set *set = &own->touches[parameter].overwritten;
  for (const yoke_region *region = set->regions; region < set->regions + set->count; region++)
    for (size_t i = 0; i < yk_region_bytes(*region); i++, counts.sure_bytes++) {
      size_t offset =
          region->offset + i / region->row_bytes * region->pitch + i % region->row_bytes;
      if (!own->is_written[parameter][offset])
        fail(own, "is said to be surely written, and is not", parameter, offset);
    }
}

void audit_end(void) {
  static yk_table reported;
  bool was_checked = box_count;
  for (; box_count; box_count--) {
    box *own = &boxes[box_count - 1];
    for (size_t i = 0; i < launch->argument_count; i++) {
      check_overwritten(own, i);
      free(own->is_written[i]);
    }
    free(own->is_written);
    free(own->touches);
  }
  bool *is_reported = yk_table_record(&reported, yk_key_of(&footprint, sizeof(void *)), 1);
  if (was_checked && !*is_reported)
    fprintf(stderr, "audit: %s holds\n", launch->kernel);
  *is_reported |= was_checked;
}

void audit_report(void) {
  fprintf(stderr,
          "audit: %zu launches, %zu not analysed, %zu accesses, %zu bytes within the bounds of a "
          "piece, %zu surely written\n",
          counts.launches, counts.unknown, counts.accesses, counts.bounded, counts.sure_bytes);
}
