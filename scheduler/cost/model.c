#include "scheduler/cost/model.h"

#include "base/array.h"
#include "base/cache.h"
#include "base/tuning.h"

#include <math.h>
#include <string.h>
#include <time.h>

static double ratio(double a, double b) {
  return a > b ? a / b : b / a;
}

// The first point that is not smaller, which may be one past the last.
static uint32_t point_above(const yk_model *model, double size) {
  uint32_t index = 0;
  while (index < model->point_count && model->points[index].size < size)
    index++;
  return index;
}

static uint32_t nearest_point(const yk_model *model, double size) {
  uint32_t above = point_above(model, size);
  bool below_wins =
      above == model->point_count || (above && ratio(model->points[above - 1].size, size) <
                                                   ratio(model->points[above].size, size));
  return above - below_wins;
}

static double lower_median(const yk_point *point) {
  uint32_t count = YK_MIN(point->sample_count, YK_POINT_SAMPLES);
  float sorted[YK_POINT_SAMPLES] = {0};
  for (uint32_t i = 0, at; i < count; i++) {
    for (at = i; at && sorted[at - 1] > point->samples[i]; at--)
      sorted[at] = sorted[at - 1];
    sorted[at] = point->samples[i];
  }
  return sorted[count ? (count - 1) / 2 : 0];
}

static double extrapolate(const yk_point *point, double size) {
  double fixed = fmin(point->seconds, YK_FIXED_SECONDS) * 0.9;
  return fixed + (point->seconds - fixed) * size / point->size;
}

// A lone sample has no others to outvote it, so the neighbouring sizes bound it. The first piece of
// a launch is compiled, and must not make cutting look so slow that no second is ever measured.
static void bound_lone_samples(yk_model *model) {
  for (uint32_t i = 0; i < model->point_count; i++) {
    yk_point *point = &model->points[i];
    if (point->sample_count > 1)
      continue;
    point->seconds = point->samples[0];
    for (uint32_t j = i ? i - 1 : 1; j <= i + 1 && j < model->point_count; j += 2) {
      const yk_point *other = &model->points[j];
      double scaled = lower_median(other) * fmax(1, point->size / other->size);
      point->seconds = fmin(point->seconds, YK_LONE_SAMPLE_SLACK * scaled);
      if (j > i && other->sample_count > 1 && other->seconds >= YK_LEAST_CUT_SECONDS)
        point->seconds = fmin(point->seconds, extrapolate(other, point->size));
    }
  }
}

static yk_point *point_for(yk_model *model, double size) {
  if (model->point_count) {
    yk_point *nearest = &model->points[nearest_point(model, size)];
    if (ratio(nearest->size, size) <= YK_SAME_SIZE_RATIO)
      return nearest;
    if (model->point_count == YK_MODEL_POINTS) {
      *nearest = (yk_point){.size = size};
      return nearest;
    }
  }
  uint32_t index = point_above(model, size);
  yk_point *point = &model->points[index];
  memmove(point + 1, point, (model->point_count++ - index) * sizeof *point);
  *point = (yk_point){.size = size};
  return point;
}

// The device's speed has changed, and sizes nearby that have not run since would deny it.
static void forget_stale(yk_model *model, yk_point before) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < model->point_count; i++)
    if (model->points[i].last_sample >= before.last_sample ||
        ratio(model->points[i].size, before.size) > YK_NEAR_RATIO)
      model->points[kept++] = model->points[i];
  model->point_count = kept;
}

void yk_model_add(yk_model *model, double size, double seconds) {
  yk_point *point = point_for(model, size), before = *point;
  memmove(point->samples + 1, point->samples, sizeof point->samples - sizeof *point->samples);
  point->samples[0] = (float)fmax(seconds * point->size / size, 1e-9);
  point->sample_count += point->sample_count < YK_POINT_SAMPLES;
  point->seconds = lower_median(point);
  model->sample_count += model->sample_count < INT32_MAX;
  point->last_sample = model->sample_count;
  model->has_news = true;
  if (before.sample_count >= 3 && before.seconds > YK_STEADY_SECONDS &&
      ratio(before.seconds, point->seconds) > YK_CHANGE_RATIO)
    forget_stale(model, before);
  bound_lone_samples(model);
}

void yk_model_doubt(yk_model *model) {
  for (yk_point *point = model->points; point < model->points + model->point_count; point++) {
    point->samples[0] = (float)point->seconds;
    point->sample_count = 1;
  }
}

double yk_model_seconds(const yk_model *model, double size) {
  const yk_point *nearest = &model->points[nearest_point(model, size)];
  uint32_t above = point_above(model, size);
  if (ratio(nearest->size, size) <= YK_SAME_SIZE_RATIO)
    return nearest->seconds * size / nearest->size;
  if (above == 0 || above == model->point_count)
    return extrapolate(nearest, size);
  // A straight line is right both for a fixed cost plus a rate and for a plain rate.
  const yk_point *low = &model->points[above - 1], *high = low + 1;
  return low->seconds +
         (high->seconds - low->seconds) * (size - low->size) / (high->size - low->size);
}

bool yk_model_is_settled(const yk_model *model, double size) {
  if (!model->point_count)
    return false;
  const yk_point *nearest = &model->points[nearest_point(model, size)];
  // Work of ever new sizes would otherwise be timed for ever.
  return ratio(nearest->size, size) <= YK_SAME_SIZE_RATIO ? nearest->sample_count >= 3
                                                          : model->sample_count >= 256;
}

void yk_model_load(yk_model *model, const char *cache_folder, yk_key key) {
  yk_cache_entry entry;
  if (!yk_cache_load(cache_folder, "costs", key, &entry))
    return;
  double age = (double)time(NULL) - json_number_value(json_object_get(entry.facts, "time"));
  const json_t *points =
      fabs(age) < YK_MODEL_LIFE_SECONDS ? json_object_get(entry.facts, "points") : NULL;
  for (size_t i = 0; i < json_array_size(points); i++) {
    double size, seconds;
    int count;
    if (json_unpack(json_array_get(points, i), "[FFi]", &size, &seconds, &count) != 0 || size <= 0)
      continue;
    // At most two, so that it is measured again and a faster sample wins at once.
    for (int sample = 0; sample < YK_MIN(count, 2); sample++)
      yk_model_add(model, size, seconds);
  }
  model->has_news = false;
  yk_cache_entry_destroy(&entry);
}

void yk_model_store(const yk_model *model, const char *cache_folder, yk_key key) {
  if (!model->has_news || !cache_folder)
    return;
  json_t *facts = json_pack("{sI s[]}", "time", (json_int_t)time(NULL), "points");
  for (const yk_point *point = model->points; point < model->points + model->point_count; point++)
    json_array_append_new(
        json_object_get(facts, "points"),
        json_pack("[ffi]", point->size, point->seconds, (int)point->sample_count));
  yk_cache_store(cache_folder, "costs", key, &(yk_cache_entry){.facts = facts});
  json_decref(facts);
}
