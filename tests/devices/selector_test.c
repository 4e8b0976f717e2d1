// On described devices, which no driver has to have.
#include "base/text.h"
#include "devices/selector.h"
#include "tests/support/support.h"

static yk_platform vendor = {.name = "Vendor"}, mesa = {.name = "rusticl"};
static yk_device *const described[] = {
    &(yk_device){.platform = &vendor,
                 .name = "Card 4090",
                 .driver = "1",
                 .capabilities = YOKE_DEVICE_GPU,
                 .pci = {true, .bus = 3}},
    &(yk_device){
        .platform = &vendor, .name = "Processor", .driver = "1", .capabilities = YOKE_DEVICE_CPU},
    &(yk_device){.platform = &mesa,
                 .name = "Twin",
                 .driver = "25.1",
                 .capabilities = YOKE_DEVICE_GPU,
                 .pci = {true, .bus = 3}},
    &(yk_device){
        .platform = &mesa, .name = "llvmpipe", .driver = "22.3", .capabilities = YOKE_DEVICE_CPU}};
static yk_devices found, chosen;
static yk_skipped skipped;

static void forget(void) {
  yk_devices_clear(&found);
  yk_devices_clear(&chosen);
  yk_skipped_clear(&skipped);
}

TestSuite(selector, .fini = forget);

static yoke_status choose(const char *selector) {
  forget();
  for (size_t i = 0; i < YK_COUNT(described); i++)
    OK(yk_devices_add(&found, described[i]));
  return yk_select(selector, &found, NULL, &chosen, &skipped);
}

Test(selector, terms_choose_by_class_name_platform_and_index) {
  static const char *const cases[][2] = {
      {"all", "01"},    {"cpu, GPU", "10"},       {"4090", "0"},     {"2", "2"},
      {"vendor", "01"}, {"process*2,all", "110"}, {"twin,gpu", "2"}, {"all,llvmpipe", "013"}};
  for (size_t i = 0; i < YK_COUNT(cases); i++) {
    OK(choose(cases[i][0]));
    char indices[8] = "";
    for (size_t j = 0; j < chosen.count && j + 1 < sizeof indices; j++)
      for (indices[j] = '0'; described[indices[j] - '0'] != chosen.items[j];)
        indices[j]++;
    cr_expect_str_eq(indices, cases[i][1], "'%s' gave %s", cases[i][0], indices);
  }
}

Test(selector, it_says_why_a_device_was_passed_over) {
  OK(choose("all"));
  cr_assert_eq(skipped.count, 2);
  CONTAINS(skipped.items[0], "the same card is used through Vendor");
  CONTAINS(skipped.items[1], "used only when named");
}

Test(selector, a_bad_selector_is_refused) {
  FAILS(choose("gpu,absent"), YOKE_ERROR_NO_DEVICE, "1: Processor (Vendor)");
  FAILS(choose("7"), YOKE_ERROR_NO_DEVICE, "no device matches '7'");
  FAILS(choose("all*64"), YOKE_ERROR_INVALID, "devices");
  static const char *const unreadable[] = {"", "gpu,", "gpu*0", "cpu/", "cpu/2+", "*2"};
  for (size_t i = 0; i < YK_COUNT(unreadable); i++)
    FAILS(choose(unreadable[i]), YOKE_ERROR_INVALID, "cannot read");
}
