// Seconds as a function of size, learned from noisy samples.
#pragma once

#include "base/table.h"

enum {
  YK_MODEL_POINTS = 24,
  YK_POINT_SAMPLES = 5
};

// The latest samples near one size, scaled to it. Its value is their lower median, since what
// disturbs a measurement (a compile, a page fault, another process) only ever lengthens it.
typedef struct yk_point {
  double size, seconds;
  uint32_t sample_count;
  uint32_t last_sample; // The model's count when it got its latest.
  float samples[YK_POINT_SAMPLES];
} yk_point;

// Zeroed, it knows nothing.
typedef struct yk_model {
  uint32_t point_count;
  uint32_t sample_count;            // In all; it stops growing long before it could wrap.
  bool has_news;                    // Since it was loaded.
  yk_point points[YK_MODEL_POINTS]; // By size.
} yk_model;

// `size` is positive.
void yk_model_add(yk_model *model, double size, double seconds);

// Lets the next sample count at once if it is faster, and has more be taken.
void yk_model_doubt(yk_model *model);

// The model has a point.
double yk_model_seconds(const yk_model *model, double size);

// Whether there are enough samples near this size to outvote a bad one.
bool yk_model_is_settled(const yk_model *model, double size);

// A stored model that has expired is not loaded.
void yk_model_load(yk_model *model, const char *cache_folder, yk_key key);
void yk_model_store(const yk_model *model, const char *cache_folder, yk_key key);
