// scheduler/graph/ holds what is to be run, as plain data: nodes, their arguments and explicit
// edges.
//
// Buffers appear as slots, which each run binds to data, so that swapping or replacing a buffer
// leaves the graph alone. A graph that is shared is never changed, so any thread may read it.
#pragma once

#include "base/region.h"
#include "scheduler/graph/kernel.h"

typedef struct yk_arg {
  uint8_t kind, mode;
  uint8_t layout : 4;
  uint8_t image_type : 4; // Of an image that a kernel takes as one. Its window is then all of it.
  // Not 0 for a *part*: another region that a launch touches through the argument before this
  // index. Parts follow the arguments, and have their windows.
  uint8_t owner;
  uint32_t slot;
  union {
    yoke_region region; // In normal form; packed only if it has several rows.
    struct {
      size_t size;
      size_t start; // Of a value, in the graph's `bytes`.
    };
  };
} yk_arg;

// Sets of modes.
#define YK_MODE(mode) (1u << (mode))
#define YK_WRITES (YK_MODE(YOKE_READ_WRITE) | YK_MODE(YOKE_DISCARD))
#define YK_ANY_MODE (YK_WRITES | YK_MODE(YOKE_READ))
#define YK_READS (YK_MODE(YOKE_READ_WRITE) | YK_MODE(YOKE_READ))

typedef enum yk_rule_kind {
  YK_RULE_WHOLE,
  YK_RULE_SLICED,
  YK_RULE_REDUCED,
  YK_RULE_INFERRED // The kernel's footprint says what each piece touches.
} yk_rule_kind;

// How an argument of a split launch follows its pieces.
typedef struct yk_rule {
  size_t kind;
  union {
    yoke_slices slices; // With its defaults filled in.
    struct {
      yk_kernel *clear, *combine;
      size_t element_size;
      size_t type; // A yoke_type of its kind, or 0 if the application combines.
    };
    struct {                  // Estimates, for choosing the cuts.
      double bytes_per_index; // Of a piece's window,
      size_t fixed_bytes;     // which has these too.
      size_t halo, granule;   // In indices.
      bool is_sliced;         // Each piece touches only its share.
    };
  };
} yk_rule;

// Whether it goes to a device in the same way for each piece.
static inline bool yk_rule_is_whole(const yk_rule *rule) {
  return rule->kind == YK_RULE_WHOLE || (rule->kind == YK_RULE_INFERRED && !rule->is_sliced);
}

bool yk_rules_equal(const yk_rule *a, const yk_rule *b);

// How a buffer argument lies in memory.
typedef struct yk_window {
  size_t lead;       // From where the kernel's pointer points to the region's start.
  size_t start, end; // What its replica holds, unless it is packed.
} yk_window;

typedef enum yk_node_kind {
  YK_NODE_LAUNCH,
  YK_NODE_COPY, // This and the next are launches of yoke's own kernels.
  YK_NODE_FILL,
  YK_NODE_HOST, // This and the rest run on the host.
  YK_NODE_ASYNC,
  YK_NODE_READ,  // It copies its argument to `user`.
  YK_NODE_WRITE, // Its second argument is the bytes for its first.
  YK_NODE_HOLD   // A host node that lasts until the application ends it.
} yk_node_kind;

// The third argument of a copy or a fill, as in builtin.cl.
typedef struct yk_builtin_shape {
  uint64_t row_bytes, rows, pitch;
  union {
    uint64_t source_row_bytes, pattern_size;
  };
  uint64_t source_pitch;
} yk_builtin_shape;

typedef struct yk_node {
  uint8_t kind;
  int8_t pin; // A device, or YK_ON_HOST for none.
  uint16_t arg_count;
  uint32_t last_edge; // One more than an index in `edges`, or 0.
  yoke_node origin;   // The application's node that it is, or is part of.
  uint8_t split;      // A yoke_split. These launches have rules, until they are cut into pieces.
  bool is_piece : 1;
  bool has_chosen_local : 1; // Its local size is yoke's choice for all the pieces.
  bool is_unlisted : 1;      // It does none of the application's work, and is in no profile.
  bool is_barrier : 1;       // Its job issues nothing more until it has ended.
  bool is_inferred : 1;      // It is split though the application did not ask.
  bool is_oversize : 1;      // Its arguments fit no device as they were declared.
  uint8_t wanted;            // One more than the device that it is meant for, or 0.
  union {
    size_t first_rule;
    size_t first_index; // Of a piece, in the split dimension,
  };
  size_t all_indices; // of this many.
  size_t first_arg;
  size_t name; // Where it starts in `bytes`; 0 for none.
  yk_kernel *kernel;
  union {
    yoke_range range; // Unused dimensions are 1, and `work` is 0 only if there are no work-items.
    struct {
      yoke_host_function *function;
      void *user;
      yoke_task_function *start; // In place of the function.
      yoke_skip_function *skipped;
    };
  };
} yk_node;

typedef struct yk_edge {
  yoke_node before;
  uint32_t previous; // The node's previous edge, like `last_edge`.
} yk_edge;

typedef struct yk_graph {
  yk_refcount refcount;
  YK_ARRAY(yk_node) nodes;
  YK_ARRAY(yk_arg) args;
  YK_ARRAY(yk_edge) edges; // The explicit ones.
  YK_ARRAY(yk_rule) rules;
  YK_ARRAY(yk_window) windows; // By argument, in a graph with pieces or parts.
  YK_ARRAY(char) bytes;
  YK_ARRAY(yk_kernel *) kernels; // Retained, each once.
  struct yk_graph *whole;        // Of a prefix, which retains it.
  bool is_compact;               // Its arrays are part of its own allocation.
  bool is_of_stream;
  bool has_splits;
  bool hears_skips; // Some node has `skipped`.
} yk_graph;

// NULL when out of memory.
yk_graph *yk_graph_create(void);
yk_graph *yk_graph_clone(const yk_graph *graph);
// The same, with the bytes and the kernels but no nodes.
yk_graph *yk_graph_clone_empty(const yk_graph *graph);
// An empty graph in one allocation, with room for one node that has these. Nothing may outgrow
// that.
yk_graph *yk_graph_create_compact(size_t arg_count, bool has_rules, size_t byte_count);
// The same, with room for these and their windows. It has no kernel and no bytes, and so stands
// only beside the graph that it was made from.
yk_graph *yk_graph_create_beside(size_t arg_count);
// The first nodes of a graph: none, until the caller raises their count. It has its own bytes,
// which the caller fills, and shares the rest.
yk_graph *yk_graph_create_prefix(yk_graph *whole);
void yk_graph_release(yk_graph *graph);

// Appends the one node of a stream's graph, with its slots replaced by `slots` and its values moved
// on by `start`. Its bytes are left out. False when out of memory, which spoils `all`.
bool yk_graph_append(yk_graph *all, const yk_graph *one, const uint32_t *slots, size_t start);

// Adds a node of yoke's own that touches one region on the host. False when out of memory.
bool yk_graph_add_access(yk_graph *graph, yk_node node, uint32_t slot, yoke_region region,
                         yoke_mode mode);

static inline const yk_arg *yk_node_args(const yk_graph *graph, const yk_node *node) {
  return node->arg_count ? graph->args.items + node->first_arg : NULL;
}

// The index of the parameter through which it is touched.
static inline size_t yk_arg_parameter(const yk_arg *args, size_t index) {
  return args[index].owner ? args[index].owner - 1u : index;
}

static inline const yk_rule *yk_node_rules(const yk_graph *graph, const yk_node *node) {
  return node->arg_count ? graph->rules.items + node->first_rule : NULL;
}

static inline uint32_t yk_split_dimension(const yk_node *node) {
  return node->split - (uint32_t)YOKE_SPLIT_X;
}

static inline yk_window yk_plain_window(const yk_arg *arg) {
  return (yk_window){arg->layout == YOKE_LAYOUT_BUFFER ? arg->region.offset : 0, arg->region.offset,
                     yk_region_end(arg->region)};
}

static inline yk_window yk_arg_window(const yk_graph *graph, const yk_arg *arg) {
  return graph->windows.count ? graph->windows.items[arg - graph->args.items]
                              : yk_plain_window(arg);
}

// Apart from their kernels and their arguments.
static inline bool yk_launches_are_alike(const yk_node *a, const yk_node *b) {
  return a->kind == b->kind && a->pin == b->pin && a->split == b->split &&
         a->arg_count == b->arg_count && a->range.dimensions == b->range.dimensions &&
         memcmp(a->range.global, b->range.global, sizeof a->range - offsetof(yoke_range, global)) ==
             0;
}

// Apart from their buffers and their values. What is touched of an image also depends on its shape.
static inline bool yk_args_are_alike(const yk_arg *a, const yk_arg *b) {
  if (a->kind != YOKE_ARG_BUFFER)
    return a->kind == b->kind && a->size == b->size;
  return a->kind == b->kind && !a->image_type && !b->image_type && a->mode == b->mode &&
         a->layout == b->layout && yk_region_equal(a->region, b->region);
}

// Otherwise it runs on the host, or is a launch that does nothing.
static inline bool yk_node_needs_device(const yk_node *node) {
  return node->kernel && node->range.work > 0;
}

// Of the able devices, the one that the node wants, or else all.
static inline uint64_t yk_node_offered(const yk_node *node, uint64_t able) {
  uint64_t wanted = node->wanted ? able & UINT64_C(1) << (node->wanted - 1) : 0;
  return wanted ? wanted : able;
}

static inline bool yk_node_is_builtin(const yk_node *node) {
  return node->kind == YK_NODE_COPY || node->kind == YK_NODE_FILL || node->kind == YK_NODE_READ ||
         node->kind == YK_NODE_WRITE;
}

// If no device has room for it.
static inline bool yk_node_may_run_on_host(const yk_node *node) {
  return (node->kind == YK_NODE_COPY || node->kind == YK_NODE_FILL) && node->pin == YK_ON_HOST;
}

static inline bool yk_arg_touches(const yk_node *node, const yk_arg *arg) {
  return arg->kind == YOKE_ARG_BUFFER && arg->region.rows &&
         (!node->kernel || node->range.work > 0);
}

static inline const char *yk_node_name(const yk_graph *graph, const yk_node *node) {
  return node->name ? graph->bytes.items + node->name : "";
}

// "node 3 'its name' (its kernel)", for messages.
yk_name yk_node_describe(const yk_graph *graph, yoke_node node);

// "argument 1 (its parameter)", for messages. It has no name without a kernel that has been built.
yk_name yk_parameter_describe(const yk_kernel *kernel, size_t index);
