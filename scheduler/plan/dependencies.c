#include "scheduler/plan/dependencies.h"

#include "base/accesses.h"
#include "base/region_cut.h"
#include "base/tuning.h"

#define NONE UINT32_MAX

enum {
  WRITERS, // The kind of their accesses.
};

static char written_tag;

typedef struct slot_state {
  yk_accesses accesses;  // A mark's serial is one more than its node.
  yk_region_map written; // With `written_tag` as the place. It exists if some node writes the slot.
} slot_state;

typedef struct late_edge {
  uint32_t before, after;
} late_edge;

typedef struct producer {
  uint32_t first_value; // Most nodes produce one piece, so it is kept out of the table,
  uint32_t order_value;
  uint32_t last_reader;
  uint32_t first_slot; // with these to know it by.
  size_t first_offset;
} producer;

struct inference {
  const yk_machine *machine;
  const yk_origin *origins;
  yk_dependencies *out;
  slot_state *slots;
  YK_ARRAY(late_edge) late_edges; // To nodes whose inputs were complete.
  producer *producers;
  yk_table value_by_piece;
  YK_ARRAY(uint32_t) last_readers; // By value.
  uint64_t host_holders;           // The devices that share the host's memory.
  uint32_t node;
  const yk_arg *arg;
  size_t pieces, piece_bytes; // Of the argument, so far.
  bool reads_temporary, is_out_of_memory;
};

static bool add_value(struct inference *inference, yk_value value, uint32_t *out_index) {
  *out_index = (uint32_t)inference->out->values.count;
  return *out_index != NONE && YK_PUSH(inference->out->values, value) &&
         YK_PUSH(inference->last_readers, NONE);
}

static bool add_input(struct inference *inference, uint32_t value) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every value has an entry.
  if (inference->last_readers.items[value] == inference->node)
    return true;
  inference->last_readers.items[value] = inference->node;
  return YK_PUSH(inference->out->inputs, value);
}

// Readers of the same piece from the same producer share a value.
static bool read_value(struct inference *inference, yoke_region piece, yk_value value) {
  size_t identity[] = {value.producer, inference->arg->slot, piece.offset, piece.row_bytes,
                       piece.rows};
  yk_key key = yk_key_of(identity, sizeof identity);
  const yk_table_value *known = yk_table_find(&inference->value_by_piece, key);
  uint32_t index = known ? (uint32_t)known->index : NONE;
  return (known ||
          (add_value(inference, value, &index) &&
           yk_table_set(&inference->value_by_piece, key, (yk_table_value){.index = index}))) &&
         add_input(inference, index);
}

static bool read_product(struct inference *inference, uint32_t node, yoke_region piece,
                         double bytes) {
  producer *own = &inference->producers[node];
  yk_value value = {.producer = node, .bytes = bytes};
  own->last_reader = inference->node;
  if (own->first_value == NONE) {
    own->first_slot = inference->arg->slot;
    own->first_offset = piece.offset;
    if (!add_value(inference, value, &own->first_value))
      return false;
  }
  bool is_first = own->first_slot == inference->arg->slot && own->first_offset == piece.offset &&
                  inference->out->values.items[own->first_value].bytes == value.bytes;
  return is_first ? add_input(inference, own->first_value) : read_value(inference, piece, value);
}

static bool follow(struct inference *inference, uint32_t node) {
  producer *own = &inference->producers[node];
  if (node == inference->node || own->last_reader == inference->node)
    return true;
  own->last_reader = inference->node;
  return (own->order_value != NONE ||
          add_value(inference, (yk_value){.producer = node}, &own->order_value)) &&
         add_input(inference, own->order_value);
}

static uint32_t node_of(const yk_mark *mark) {
  return (uint32_t)(mark->serial - 1);
}

static bool follow_access(void *inference, yoke_region region, const yk_mark *mark) {
  (void)region;
  return follow(inference, node_of(mark));
}

typedef struct overlap {
  yoke_region first;
  double bytes;
} overlap;

static bool add_overlap(void *context, yoke_region part, bool is_inside) {
  overlap *shared = context;
  if (is_inside && !shared->first.rows)
    shared->first = part;
  shared->bytes += is_inside ? (double)yk_region_bytes(part) : 0;
  return true;
}

static double density(yoke_region region) {
  return (double)region.row_bytes / (double)region.pitch;
}

static bool read_access(void *context, yoke_region written, const yk_mark *mark) {
  struct inference *inference = context;
  yoke_region read = inference->arg->region;
  overlap shared = {0};
  if (yk_region_contains(written, read)) {
    add_overlap(&shared, read, true);
  } else if (yk_regions_align(written, read)) {
    yk_region_cut(written, read, add_overlap, &shared);
  } else {
    size_t span =
        YK_MIN(yk_region_end(written), yk_region_end(read)) - YK_MAX(written.offset, read.offset);
    shared = (overlap){read, (double)span * density(written) * density(read)};
  }
  return read_product(inference, node_of(mark), shared.first, shared.bytes);
}

// The planner has no task that only joins others, so the last member stands for them all and is
// planned after the rest. The edges of a run do not come from here.
static bool join(void *context, const yk_marks *members, yk_mark *out_join) {
  struct inference *inference = context;
  yk_mark last = {0};
  YK_EACH (member, *members)
    last.serial = YK_MAX(last.serial, member->serial);
  YK_EACH (member, *members)
    if (!YK_PUSH(inference->late_edges, (late_edge){node_of(member), node_of(&last)}))
      return false;
  *out_join = last;
  return true;
}

static const yk_access_class reading = {NULL, read_access, join, YK_LEAST_JOINED};
static const yk_access_class writing = {NULL, follow_access, join, YK_LEAST_JOINED};

// Returns the bytes that the piece stands for: the last one that counts takes the rest.
static size_t count_piece(struct inference *inference, yoke_region piece) {
  size_t rest = yk_region_bytes(inference->arg->region) - inference->piece_bytes;
  inference->piece_bytes += yk_region_bytes(piece);
  return ++inference->pieces < YK_MOST_PIECES ? yk_region_bytes(piece) : rest;
}

static bool read_origin(void *context, yoke_region piece, yk_marks *marks) {
  struct inference *inference = context;
  uint32_t host = (uint32_t)inference->machine->count;
  yk_value value = {.producer = YK_NO_TASK, .source = NONE};
  value.size = (double)count_piece(inference, piece);
  value.bytes = value.size * inference->origins[inference->arg->slot].weight;
  YK_EACH (mark, *marks) {
    if (!yk_mark_is_readable(inference->machine, mark))
      continue;
    int device = yk_mark_device(mark);
    value.holders |= device == YK_ON_HOST ? inference->host_holders : UINT64_C(1) << device;
    if (device == YK_ON_HOST || value.source == NONE)
      value.source = device == YK_ON_HOST ? host : (uint32_t)device;
  }
  inference->is_out_of_memory = value.source != NONE && !read_value(inference, piece, value);
  return !inference->is_out_of_memory && inference->pieces < YK_MOST_PIECES;
}

static bool read_unwritten(void *context, yoke_region piece, yk_marks *marks) {
  (void)marks;
  struct inference *inference = context;
  const yk_origin *origin = &inference->origins[inference->arg->slot];
  inference->reads_temporary = origin->is_temporary;
  return !origin->is_temporary &&
         yk_region_map_visit(origin->places, piece, read_origin, inference);
}

static bool read_arg(struct inference *inference, slot_state *slot, yoke_region region) {
  bool is_written = yk_region_map_exists(&slot->written);
  if (is_written)
    yk_region_map_visit_without(&slot->written, region, &written_tag, read_unwritten, inference);
  else
    read_unwritten(inference, region, NULL);
  return !inference->reads_temporary && !inference->is_out_of_memory &&
         (!is_written || yk_accesses_follow(&slot->accesses, WRITERS, region, &reading, inference));
}

static bool count_new_bytes(void *context, yoke_region piece, yk_marks *marks) {
  (void)marks;
  struct inference *inference = context;
  size_t bytes = count_piece(inference, piece);
  if (inference->arg->mode == YOKE_DISCARD)
    inference->out->new_bytes[inference->node] += (double)bytes;
  return inference->pieces < YK_MOST_PIECES;
}

// Only for a temporary must the map be exact. Another's that falls to pieces is given up.
static bool write_arg(struct inference *inference, slot_state *slot, yoke_region region) {
  const yk_origin *origin = &inference->origins[inference->arg->slot];
  bool is_simple =
      yk_region_map_visit_without(&slot->written, region, &written_tag, count_new_bytes, inference);
  return yk_region_map_assign(
             &slot->written, is_simple || origin->is_temporary ? region : yk_range(0, origin->size),
             &(yk_mark){.place = &written_tag}) &&
         yk_accesses_overwrite(&slot->accesses, region, &writing, inference);
}

static bool add_arg(struct inference *inference, slot_state *slot, yoke_region region) {
  return !yk_region_map_exists(&slot->written) ||
         yk_accesses_add(&slot->accesses, inference->arg->mode == YOKE_READ ? YK_READERS : WRITERS,
                         region, (yk_mark){.serial = inference->node + UINT64_C(1)}, &writing,
                         inference);
}

static bool each_arg(struct inference *inference, const yk_graph *graph, unsigned modes,
                     bool (*step)(struct inference *, slot_state *, yoke_region)) {
  const yk_node *node = &graph->nodes.items[inference->node];
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_arg *arg = inference->arg = &yk_node_args(graph, node)[i];
    inference->pieces = inference->piece_bytes = 0;
    if (yk_arg_touches(node, arg) && modes >> arg->mode & 1 &&
        !step(inference, &inference->slots[arg->slot], arg->region))
      return false;
  }
  return true;
}

static bool infer_node(struct inference *inference, const yk_graph *graph, const yk_node *node) {
  if (!each_arg(inference, graph, ~(1u << YOKE_DISCARD), read_arg) ||
      !each_arg(inference, graph, ~(1u << YOKE_READ), write_arg) ||
      !each_arg(inference, graph, ~0u, add_arg))
    return false;
  for (uint32_t edge = node->last_edge; edge; edge = graph->edges.items[edge - 1].previous)
    if (!follow(inference, graph->edges.items[edge - 1].before))
      return false;
  return true;
}

static int by_later_node(const void *a, const void *b) {
  const late_edge *first = a, *second = b;
  return first->after != second->after ? YK_COMPARE(first->after, second->after)
                                       : YK_COMPARE(first->before, second->before);
}

// Writes the lists of inputs again.
static bool add_late_edges(struct inference *inference, size_t node_count) {
  yk_dependencies *out = inference->out;
  late_edge *edge = inference->late_edges.items, *end = edge + inference->late_edges.count;
  qsort(edge, inference->late_edges.count, sizeof *edge, by_later_node);
  for (size_t node = 0; node < node_count; node++)
    inference->producers[node].last_reader = NONE;
  YK_EACH (reader, inference->last_readers)
    *reader = NONE;
  YK_SCOPED_FREE uint32_t *inputs = out->inputs.items;
  memset(&out->inputs, 0, sizeof out->inputs);
  bool done = true;
  for (size_t node = 0, input = 0; done && node < node_count; node++) {
    inference->node = (uint32_t)node;
    for (; done && input < out->first_input[node + 1]; input++)
      done = add_input(inference, inputs[input]);
    for (; done && edge < end && edge->after == node; edge++)
      done = follow(inference, edge->before);
    out->first_input[node + 1] = out->inputs.count;
  }
  return done;
}

static uint64_t sharers(const yk_machine *machine) {
  size_t count = machine->count;
  uint64_t mask = count < 64 ? UINT64_C(1) << count : 0;
  for (size_t i = 0; i < count; i++)
    mask |= (uint64_t)machine->contexts[i]->shares_memory << i;
  return mask;
}

static yoke_status explain(const struct inference *inference, const yk_graph *graph) {
  if (!inference->reads_temporary)
    return YK_OUT_OF_MEMORY();
  return YK_FAIL(
      YOKE_ERROR_INVALID,
      "%s: %s is a temporary, and no earlier node discards all the bytes that this one may read",
      yk_node_describe(graph, inference->node).text, inference->origins[inference->arg->slot].name);
}

yoke_status yk_dependencies_infer(const yk_plan_request *request, yk_dependencies *dependencies) {
  const yk_graph *graph = request->graph;
  size_t count = graph->nodes.count, slot_count = request->slot_count;
  struct inference inference = {.machine = request->machine,
                                .origins = request->origins,
                                .out = dependencies,
                                .host_holders = sharers(request->machine)};
  bool done = (inference.slots = calloc(slot_count + 1, sizeof *inference.slots)) &&
              (inference.producers = calloc(count + 1, sizeof *inference.producers)) &&
              (dependencies->first_input = calloc(count + 1, sizeof(size_t))) &&
              (dependencies->new_bytes = calloc(count + 1, sizeof(double)));
  YK_EACH (arg, graph->args)
    if (done && arg->kind == YOKE_ARG_BUFFER && arg->mode != YOKE_READ &&
        !yk_region_map_exists(&inference.slots[arg->slot].written))
      done = yk_region_map_init(&inference.slots[arg->slot].written,
                                request->origins[arg->slot].size, NULL);
  for (uint32_t node = 0; done && node < count; node++) {
    inference.node = node;
    inference.producers[node] = (producer){NONE, NONE, NONE, 0, 0};
    done = infer_node(&inference, graph, &graph->nodes.items[node]);
    dependencies->first_input[node + 1] = dependencies->inputs.count;
  }
  done = done && (!inference.late_edges.count || add_late_edges(&inference, count));
  for (size_t slot = 0; inference.slots && slot < slot_count; slot++) {
    yk_accesses_clear(&inference.slots[slot].accesses);
    yk_region_map_destroy(&inference.slots[slot].written);
  }
  free(inference.slots);
  free(inference.late_edges.items);
  free(inference.producers);
  free(inference.last_readers.items);
  yk_table_clear(&inference.value_by_piece);
  return done ? YOKE_OK : explain(&inference, graph);
}

void yk_dependencies_destroy(yk_dependencies *dependencies) {
  free(dependencies->values.items);
  free(dependencies->inputs.items);
  free(dependencies->first_input);
  free(dependencies->new_bytes);
  *dependencies = (yk_dependencies){0};
}
