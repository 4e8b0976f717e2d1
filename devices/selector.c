#include "devices/selector.h"

#include "base/text.h"
#include "devices/quirks.h"

#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

struct term {
  const char *name;
  size_t contexts;
  size_t parts; // 0 when the device stays whole.
  bool by_counts;
  size_t counts[YOKE_MAX_DEVICES];
};

typedef enum fate {
  UNMATCHED,
  SHUNNED, // Matched only as one of a class, and known to compute wrongly.
  TAKEN
} fate;

struct selection {
  const yk_devices *found;
  const yk_topology *topology;
  yk_devices *chosen;
  yk_skipped *skipped;
  fate *fates; // By found device.
};

static char *trim(char *text) {
  for (size_t length = strlen(text); length && strchr(" \t\r\n", text[length - 1]);)
    text[--length] = '\0';
  return text + strspn(text, " \t");
}

static bool consists_of(const char *text, const char *characters) {
  return !text[strspn(text, characters)];
}

// Cuts off what follows the last `sign` if it is made of `characters`. Names may hold the sign too.
static char *take_suffix(char *text, char sign, const char *characters) {
  char *at = strrchr(text, sign);
  if (!at || !consists_of(at + 1, characters))
    return NULL;
  *at = '\0';
  return at + 1;
}

static bool parse_count(char *text, size_t limit, size_t *out_count) {
  text = trim(text);
  *out_count = consists_of(text, DIGITS) ? strtoul(text, NULL, 10) : 0;
  return *out_count >= 1 && *out_count <= limit;
}

static bool parse_split(char *text, struct term *term) {
  term->by_counts = strchr(text, '+') != NULL;
  if (!term->by_counts)
    return parse_count(text, YOKE_MAX_DEVICES, &term->parts);
  for (char *count; (count = strsep(&text, "+"));)
    if (term->parts == YOKE_MAX_DEVICES ||
        !parse_count(count, UINT32_MAX, &term->counts[term->parts++]))
      return false;
  return true;
}

static bool parse_term(char *text, struct term *term) {
  *term = (struct term){.contexts = 1};
  char *contexts = take_suffix(text, '*', DIGITS " ");
  char *split = take_suffix(text, '/', DIGITS "+ ");
  term->name = trim(text);
  return *term->name && (!contexts || parse_count(contexts, YOKE_MAX_DEVICES, &term->contexts)) &&
         (!split || parse_split(split, term));
}

static bool is_class(const char *name) {
  return strcasecmp(name, "all") == 0 || strcasecmp(name, "gpu") == 0 ||
         strcasecmp(name, "cpu") == 0;
}

static bool matches(const char *name, const yk_device *device, size_t index, size_t device_count) {
  if (is_class(name))
    return strcasecmp(name, "all") == 0 ||
           device->capabilities &
               (strcasecmp(name, "gpu") == 0 ? YOKE_DEVICE_GPU : YOKE_DEVICE_CPU);
  // A number too long to be an index is a model, as in 4090.
  if (consists_of(name, DIGITS) && (strlen(name) < 3 || strtoul(name, NULL, 10) < device_count))
    return strtoul(name, NULL, 10) == index;
  return strcasestr(device->name, name) || strcasestr(device->platform->name, name);
}

// By NUMA node where that gives as many parts; otherwise evenly, over the process's own cores.
static yoke_status split_evenly(const yk_topology *topology, yk_device *device, size_t parts,
                                yk_devices *pieces) {
  size_t units = device->compute_units, counts[YOKE_MAX_DEVICES];
  if (device->capabilities & YOKE_DEVICE_CPU) {
    if (yk_topology_numa_count(topology) == parts && yk_topology_core_count(topology) >= units)
      YK_TRY(yk_device_split_by_numa(device, parts, pieces));
    units = YK_MIN(units, yk_topology_core_count(topology));
  }
  for (size_t i = 0; i < parts; i++)
    counts[i] = YK_MAX(1, (units + parts - 1 - i) / parts);
  return pieces->count ? YOKE_OK : yk_device_split(device, counts, parts, pieces);
}

static yoke_status choose(struct selection *selection, const struct term *term, size_t index) {
  yk_device **found = selection->found->items, *device = found[index];
  for (size_t i = 0; i < selection->found->count; i++)
    if (selection->fates[i] == TAKEN && yk_device_is_twin(found[i], device))
      return yk_skipped_add(selection->skipped,
                            "%s of platform %s: the same card is used through %s", device->name,
                            device->platform->name, found[i]->platform->name);
  selection->fates[index] = TAKEN;
  YK_SCOPED(yk_devices_clear) yk_devices pieces = {0};
  YK_TRY(term->by_counts   ? yk_device_split(device, term->counts, term->parts, &pieces)
         : term->parts > 1 ? split_evenly(selection->topology, device, term->parts, &pieces)
                           : yk_devices_add(&pieces, device));
  for (size_t i = 0; i < pieces.count * term->contexts; i++)
    YK_TRY(yk_devices_add(selection->chosen, pieces.items[i / term->contexts]));
  return YOKE_OK;
}

static yoke_status note_shunned(const struct selection *selection) {
  YK_EACH (device, *selection->found)
    if (selection->fates[device - selection->found->items] == SHUNNED)
      YK_TRY(yk_skipped_add(selection->skipped,
                            "%s of platform %s: %s, so it is used only when named", (*device)->name,
                            (*device)->platform->name,
                            yk_quirks_wrong_results((*device)->name, (*device)->driver)));
  return YOKE_OK;
}

static yoke_status fail_unmatched(const struct selection *selection, const char *name) {
  YK_TRY(note_shunned(selection));
  yk_text text = {0};
  yk_text_add(&text, "no device matches '%s'. There are:", name);
  for (size_t i = 0; i < selection->found->count; i++) {
    const yk_device *device = selection->found->items[i];
    yk_text_add(&text, "\n  %zu: %s (%s)", i, device->name, device->platform->name);
  }
  YK_EACH (reason, *selection->skipped)
    yk_text_add(&text, "\n  skipped %s", *reason);
  return yk_text_fail(&text, YOKE_ERROR_NO_DEVICE);
}

static yoke_status apply(struct selection *selection, const struct term *term) {
  const yk_devices *found = selection->found;
  bool matched = false;
  for (size_t i = 0; i < found->count; i++) {
    if (!matches(term->name, found->items[i], i, found->count))
      continue;
    if (selection->fates[i] != TAKEN) {
      if (is_class(term->name) &&
          yk_quirks_wrong_results(found->items[i]->name, found->items[i]->driver)) {
        selection->fates[i] = SHUNNED;
        continue;
      }
      YK_TRY(choose(selection, term, i));
    }
    matched = true;
    if (selection->chosen->count > YOKE_MAX_DEVICES)
      return YK_FAIL(YOKE_ERROR_INVALID, "a runtime takes at most %d devices", YOKE_MAX_DEVICES);
  }
  return matched ? YOKE_OK : fail_unmatched(selection, term->name);
}

yoke_status yk_select(const char *selector, const yk_devices *found, const yk_topology *topology,
                      yk_devices *chosen, yk_skipped *skipped) {
  YK_SCOPED_FREE yk_text copy = {0};
  yk_text_add(&copy, "%s", selector);
  YK_SCOPED_FREE fate *fates = yk_allocate(found->count, sizeof *fates);
  if (copy.failed || !fates)
    return YK_OUT_OF_MEMORY();
  struct selection selection = {found, topology, chosen, skipped, fates};
  for (char *rest = copy.bytes.items, *text; (text = strsep(&rest, ","));) {
    struct term term;
    if (!parse_term(text, &term))
      return YK_FAIL(YOKE_ERROR_INVALID,
                     "cannot read the device selector '%s': it is a comma list of NAME, "
                     "NAME/2, NAME/8+4 or NAME*2, with 1 to %d parts",
                     selector, YOKE_MAX_DEVICES);
    YK_TRY(apply(&selection, &term));
  }
  return note_shunned(&selection);
}
