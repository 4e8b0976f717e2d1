#include "runtime/settings.h"

#include "base/checks.h"
#include "base/text.h"
#include "profile/export.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

// NULL if it is unset or empty. A privileged program does not take its user's word.
static const char *variable(const char *name) {
  const char *value = secure_getenv(name);
  return value && *value ? value : NULL;
}

// `words` name the values from 1 on, and end with NULL.
static yoke_status read_choice(const char *name, const char *const *words, unsigned fallback,
                               unsigned *choice) {
  const char *text = *choice ? NULL : variable(name);
  unsigned count = 0;
  for (; words[count]; count++)
    if (text && strcasecmp(text, words[count]) == 0)
      *choice = count + 1;
  if (*choice > count)
    return YK_FAIL(YOKE_ERROR_INVALID, "the option for %s has no value %u", name, *choice);
  if (!text && !*choice)
    *choice = fallback;
  if (*choice)
    return YOKE_OK;
  yk_text message = {0};
  yk_text_add(&message, "%s is '%s'; it takes", name, text);
  for (unsigned i = 0; i < count; i++)
    yk_text_add(&message, "%s %s", i ? "," : "", words[i]);
  return yk_text_fail(&message, YOKE_ERROR_INVALID);
}

#define READ_CHOICE(name, field, fallback, ...)                                                    \
  read_choice(name, (const char *const[]){__VA_ARGS__, NULL}, fallback, field)

static yoke_status read_switch(const char *name, bool *out_is_on) {
  unsigned choice = 0;
  YK_TRY(READ_CHOICE(name, &choice, 2, "1", "0", "on", "off", "true", "false", "yes", "no"));
  *out_is_on = choice % 2;
  return YOKE_OK;
}

// With a decimal point, whatever the application's locale. NaN if there is no number.
static double parse_number(const char *text, const char **out_rest) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  char *rest = (char *)text;
  double number = plain ? strtod_l(text, &rest, plain) : NAN;
  if (plain)
    freelocale(plain);
  *out_rest = rest + strspn(rest, " ");
  return rest == text ? NAN : number;
}

static yoke_status read_size(const char *name, uint64_t *bytes) {
  static const char units[] = "KMGT";
  const char *text = *bytes ? NULL : variable(name), *rest;
  if (!text)
    return YOKE_OK;
  double number = parse_number(text, &rest);
  const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
  if (unit) {
    number = ldexp(number, 10 * (int)(unit - units + 1));
    rest += 1 + (rest[1] == 'i');
  }
  if (!(number >= 0 && number < 0x1p63) || (*rest && strcasecmp(rest, "b") != 0))
    return YK_FAIL(YOKE_ERROR_INVALID, "%s is '%s'; it takes a size such as 4096, 64M or 1.5G",
                   name, text);
  *bytes = (uint64_t)ceil(number);
  return YOKE_OK;
}

static yoke_status read_timeout(double *seconds) {
  const char *text = *seconds ? NULL : variable("YOKE_TIMEOUT"), *rest = "";
  if (text)
    *seconds = parse_number(text, &rest);
  if (*seconds >= 0 && !*rest)
    return YOKE_OK;
  return YK_FAIL(YOKE_ERROR_INVALID, "%s takes a number of seconds that is not negative",
                 text ? "YOKE_TIMEOUT" : "device_timeout");
}

static yoke_status read_cache(yk_settings *settings) {
  const char *path =
      settings->options.cache_path ? settings->options.cache_path : variable("YOKE_CACHE");
  const char *caches = variable("XDG_CACHE_HOME"), *home = variable("HOME");
  yk_text text = {0};
  if (path && *path && strcasecmp(path, "off") != 0)
    yk_text_add(&text, "%s", path);
  else if (!path && (caches || home))
    yk_text_add(&text, caches ? "%s/yoke" : "%s/.cache/yoke", caches ? caches : home);
  settings->options.cache_path = settings->cache_path = text.bytes.items;
  return text.failed ? YK_OUT_OF_MEMORY() : YOKE_OK;
}

static void log_to_stderr(void *user, yoke_log_level level, const char *message) {
  (void)user;
  fprintf(stderr, "yoke: %s%s\n", level == YOKE_LOG_WARNING ? "warning: " : "", message);
}

static yoke_status read_choices(yoke_runtime_options *options) {
  const yk_format *format = NULL;
  if (options->profile_path)
    YK_TRY(yk_format_for(options->profile_path, &format));
  YK_TRY(READ_CHOICE("YOKE_TIMING", &options->timing,
                     format && format->needs_records ? YOKE_TIMING_FULL : YOKE_TIMING_SAMPLED,
                     "off", "sampled", "full"));
  YK_TRY(READ_CHOICE("YOKE_POLICY", &options->policy, YOKE_POLICY_AUTO, "auto", "round-robin"));
  YK_TRY(
      READ_CHOICE("YOKE_QUIRKS", &options->quirks, YOKE_QUIRKS_KNOWN, "none", "known", "paranoid"));
  YK_TRY(READ_CHOICE("YOKE_SPLITTING", &options->splitting, YOKE_SPLITTING_AUTO, "auto", "fixed",
                     "check"));
  YK_TRY(READ_CHOICE("YOKE_INFERENCE", &options->inference, YOKE_INFERENCE_ON, "on", "off"));
  YK_TRY(READ_CHOICE("YOKE_FUSION", &options->fusion, YOKE_FUSION_ON, "on", "off", "force"));
  return READ_CHOICE("YOKE_CHAINING", &options->chaining, YOKE_CHAINING_EVENTS, "events", "host");
}

yoke_status yk_settings_read(const yoke_runtime_options *given, yk_settings *out_settings) {
  *out_settings = (yk_settings){0};
  yoke_runtime_options *options = &out_settings->options;
  YK_TRY(YK_READ_SIZED(options, given, share_user));
  if (!options->devices || !*options->devices)
    options->devices = variable("YOKE_DEVICES");
  if (!options->devices)
    options->devices = "all";
  if (!options->drivers || !*options->drivers)
    options->drivers = variable("YOKE_DRIVERS");
  if (!options->analyser || !*options->analyser)
    options->analyser = variable("YOKE_ANALYSER");
  if (!options->profile_path)
    options->profile_path = variable("YOKE_PROFILE");
  else if (!*options->profile_path)
    options->profile_path = NULL;
  YK_TRY(read_choices(options));
  YK_TRY(read_size("YOKE_MEMORY", &options->memory_limit));
  YK_TRY(read_size("YOKE_MAX_ALLOC", &options->allocation_limit));
  YK_TRY(read_timeout(&options->device_timeout));
  bool is_discrete, logs;
  YK_TRY(read_switch("YOKE_DISCRETE", &is_discrete));
  YK_TRY(read_switch("YOKE_LOG", &logs));
  options->discrete = options->discrete || is_discrete || options->memory_limit ||
                      options->allocation_limit || options->device_timeout > 0;
  if (!options->log && logs)
    options->log = log_to_stderr;
  return read_cache(out_settings);
}

void yk_settings_destroy(yk_settings *settings) {
  free(settings->cache_path);
}
