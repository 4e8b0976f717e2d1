// Tuning: the search, what it stores, and every shape that it may choose.
#include "kernels/blas.h"
#include "kernels/tuning.h"
#include "tests/kernels/fixture.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static fixture open_with_new_cache(const char *devices, yoke_precision precision) {
  char folder[1024];
  const char *parent = getenv("TEST_TMPDIR");
  snprintf(folder, sizeof folder, "%s/tuning.XXXXXX", parent ? parent : "/tmp");
  cr_assert_not_null(mkdtemp(folder));
  return fixture_open((yoke_runtime_options){.devices = devices, .cache_path = folder},
                      YOKE_BLAS_AUTO, precision);
}

static yk_blas_device first_device(const fixture *self) {
  yk_blas_device device;
  ASSERT_OK(yk_blas_device_describe(self->runtime, 0, YOKE_BLAS_AUTO, self->precision, &device));
  return device;
}

static void renew_handle(fixture *self) {
  yoke_blas_release(self->blas);
  ASSERT_OK(yoke_blas_create(self->runtime, NULL, &self->blas));
}

typedef struct trial_log {
  size_t count;
  char best[128];
} trial_log;

static void note_trial(void *user, const yoke_blas_trial *trial) {
  trial_log *log = user;
  cr_expect(trial->number == ++log->count && trial->count == 2 && trial->size == 100);
  cr_expect(!trial->failure && trial->gflops > 0, "%s", trial->failure);
  if (trial->is_best)
    snprintf(log->best, sizeof log->best, "%s", trial->parameters);
}

Test(tuning, reports_each_trial_and_stores_the_best) {
  fixture self = open_with_new_cache("portable", YOKE_F32);
  const yk_blas_device device = first_device(&self);
  cr_assert_null(yk_tuning_load(self.runtime, &device));
  trial_log log = {0};
  const yoke_blas_tuning tuning = {
      .precision = YOKE_F32, .size = 100, .trials = 2, .progress = note_trial, .user = &log};
  ASSERT_OK(yoke_blas_tune(self.blas, &tuning));
  cr_expect_eq(log.count, 2);
  cr_assert_not_null(yk_tuning_load(self.runtime, &device));
  cr_expect_str_eq(yk_tuning_load(self.runtime, &device)->name, log.best);
  fixture_close(&self);
}

Test(tuning, is_used_by_new_handles_in_its_own_precision_unless_it_is_unknown) {
  fixture self = open_with_new_cache("portable", YOKE_F32);
  const yk_blas_device device = first_device(&self);
  const yk_shape_list shapes = yk_shapes_for(&device);
  ASSERT_OK(yk_tuning_store(self.runtime, &device, shapes.items[1]));
  cr_expect_str_eq(yoke_blas_parameters(self.blas, 0, YOKE_F32), shapes.items[0]->name);
  renew_handle(&self);
  cr_expect_str_eq(yoke_blas_parameters(self.blas, 0, YOKE_F32), shapes.items[1]->name);
  cr_expect_str_eq(yoke_blas_parameters(self.blas, 0, YOKE_F64), shapes.items[0]->name);
  ASSERT_OK(yk_tuning_store(self.runtime, &device, &(yk_shape){.name = "from another release"}));
  renew_handle(&self);
  cr_expect_str_eq(yoke_blas_parameters(self.blas, 0, YOKE_F32), shapes.items[0]->name);
  cr_expect_null(yoke_blas_parameters(self.blas, 1, YOKE_F32));
  fixture_close(&self);
}

Test(tuning, finds_what_the_first_release_stored) {
  fixture self = open_with_new_cache("portable", YOKE_F32);
  const yk_blas_device device = first_device(&self);
  const char *name = yk_shapes_for(&device).items[1]->name;
  char key[128];
  snprintf(key, sizeof key, "yoke_blas shape v1: f32, cpu family, %u units",
           device.info.compute_units);
  ASSERT_OK(yoke_cache_store(self.runtime, 0, key, name));
  cr_assert_not_null(yk_tuning_load(self.runtime, &device));
  cr_expect_str_eq(yk_tuning_load(self.runtime, &device)->name, name);
  fixture_close(&self);
}

Test(tuning, refuses_what_it_cannot_do_before_any_trial) {
  fixture self = fixture_open((yoke_runtime_options){.devices = "portable"}, 0, YOKE_F32);
  trial_log log = {0};
  struct {
    yoke_blas_tuning tuning;
    const char *cause;
  } cases[] = {{{.precision = YOKE_F32}, "cache"},
               {{.precision = 9}, "9 is not a precision"},
               {{.precision = YOKE_F32, .device = 5}, "device 5"},
               {{.precision = YOKE_F32, .size = SIZE_MAX}, "too large"},
               {{.precision = YOKE_F32, .struct_size = 4}, "struct_size"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    cases[i].tuning.progress = note_trial;
    cases[i].tuning.user = &log;
    cr_expect_neq(yoke_blas_tune(self.blas, &cases[i].tuning), YOKE_OK);
    cr_expect_not_null(strstr(yoke_last_error(), cases[i].cause), "%s", yoke_last_error());
  }
  cr_expect_eq(log.count, 0);
  cr_expect_eq(yoke_blas_tune(self.blas, NULL), YOKE_ERROR_INVALID);
  fixture_close(&self);
}

// Two products read each factor both ways. One run of all of them builds them side by side.
static void check_shapes(fixture *self) {
  const yk_blas_device device = first_device(self);
  const yk_shape_list shapes = yk_shapes_for(&device);
  yoke_blas *handles[YK_MOST_SHAPES];
  test_matrix a = matrix_create(self, 1, 1), c = matrix_create(self, 1, 1);
  for (size_t i = 0; i < shapes.count; i++) {
    ASSERT_OK(yk_tuning_store(self->runtime, &device, shapes.items[i]));
    ASSERT_OK(yoke_blas_create(self->runtime, NULL, &handles[i]));
    handles[i]->kernel_sets[self->precision - 1].units = 0; // Or small products would not use it.
    for (unsigned form = 0; form < 2; form++)
      yoke_blas_gemm(handles[i], self->graph, form, form, 1, a.view, a.view, 0, c.view);
  }
  fixture_run(self);
  for (size_t i = 0; i < shapes.count; i++) {
    yoke_blas_release(self->blas);
    self->blas = handles[i];
    if (strcmp(yoke_blas_parameters(self->blas, 0, self->precision), shapes.items[i]->name) != 0)
      cr_log_warn("skipped: %s does not suit this device", shapes.items[i]->name);
    for (unsigned form = 0; form < 2; form++)
      check_blocks(self, form, form);
  }
  matrix_destroy(&a);
  matrix_destroy(&c);
}

static void check_every_shape(const char *devices, yoke_precision precision) {
  if (!getenv("YOKE_TEST_LONG"))
    cr_skip_test("each shape is a build; set YOKE_TEST_LONG=1");
  fixture self = open_with_new_cache(devices, precision);
  check_shapes(&self);
  fixture_close(&self);
}

#define SHAPE_TESTS(suite, devices)                                                                \
  Test(suite, agrees_with_the_host_in_f16) {                                                       \
    check_every_shape(devices, YOKE_F16);                                                          \
  }                                                                                                \
  Test(suite, agrees_with_the_host_in_f32) {                                                       \
    check_every_shape(devices, YOKE_F32);                                                          \
  }                                                                                                \
  Test(suite, agrees_with_the_host_in_f64) {                                                       \
    check_every_shape(devices, YOKE_F64);                                                          \
  }

SHAPE_TESTS(every_shape_on_pocl, "portable")
SHAPE_TESTS(every_shape_on_a_gpu, "gpu")
