#include "scheduler/engine/steps/steps.h"

static bool works_in_place(const yk_operation *operation) {
  YK_EACH (replica, operation->replicas)
    if (*replica && (*replica)->place == *replica)
      return false;
  return true;
}

// The command that its device is running is taken to be half done.
static bool would_gain(const yk_operation *operation, size_t thief, double queued_seconds) {
  if (operation->unretired || !(operation->offered >> thief & 1) || !works_in_place(operation))
    return false;
  const yk_node *node = yk_operation_node(operation);
  double own =
      yk_cost_estimate(node->kernel->costs, (size_t)operation->device, node->range.work)->seconds;
  const yk_estimate *other = yk_cost_estimate(node->kernel->costs, thief, node->range.work);
  return own >= YK_LEAST_STOLEN_SECONDS && other->is_settled &&
         other->seconds + YK_LEAST_STOLEN_SECONDS < own + queued_seconds / 2;
}

bool yk_steal_for(yk_engine *engine, size_t device) {
  const yk_machine *machine = engine->machine;
  const yk_queue *own = &engine->devices[device].queues[YK_QUEUE_COMPUTE];
  if (!machine->contexts[device]->shares_memory || own->sent.first || own->ready.count ||
      engine->needs_rewind || engine->options->policy != YOKE_POLICY_AUTO ||
      engine->options->splitting == YOKE_SPLITTING_FIXED)
    return false;
  yk_heap *heap = NULL;
  size_t index = 0;
  for (size_t other = 0; other < machine->count; other++) {
    yk_queue *queue = &engine->devices[other].queues[YK_QUEUE_COMPUTE];
    for (size_t i = 0;
         machine->contexts[other]->shares_memory && i < YK_MIN(queue->ready.count, YK_CANDIDATES);
         i++)
      if ((!heap || queue->ready.items[i].key < heap->items[index].key) &&
          would_gain(queue->ready.items[i].item, device, queue->sent_seconds)) {
        heap = &queue->ready;
        index = i;
      }
  }
  yk_operation *operation = heap ? heap->items[index].item : NULL;
  if (!operation || !yk_place_in_host_memory(operation, device))
    return false;
  yk_heap_take(heap, index);
  yk_operation_move(operation, device);
  return true;
}
