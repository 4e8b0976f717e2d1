// Stacks that the application lists itself.
#include "kernels/sparse/batch.h"
#include "kernels/sparse/variants.h"

static yoke_status read_stack(const yoke_stack *given, yoke_stack *stack) {
  if (!given)
    return SPARSE_INVALID("the stack is NULL");
  YK_TRY(YK_READ_SIZED(stack, given, count));
  if (!stack->a || !stack->b || !stack->c)
    return SPARSE_NULL(!stack->a ? "buffer A" : !stack->b ? "buffer B" : "buffer C");
  if (stack->c == stack->a || stack->c == stack->b)
    return SPARSE_INVALID("C's buffer is also an operand's");
  YK_TRY(yk_sparse_check_precision(stack->precision));
  if (YK_MAX(stack->m - 1, YK_MAX(stack->n - 1, stack->k - 1)) >= YOKE_MAX_BLOCK_SIZE)
    return SPARSE_INVALID("m, n and k are %u, %u and %u, and each must be from 1 to %d", stack->m,
                          stack->n, stack->k, YOKE_MAX_BLOCK_SIZE);
  if (stack->count > YOKE_MAX_PRODUCTS)
    return SPARSE_INVALID("%zu products are over the limit of %u", stack->count, YOKE_MAX_PRODUCTS);
  return stack->triples || stack->count == 0 ? YOKE_OK : SPARSE_INVALID("the triples are NULL");
}

static yk_operand operand_of(const yoke_stack *stack, yoke_buffer *buffer, size_t rows,
                             size_t columns) {
  return (yk_operand){buffer, yoke_buffer_size(buffer) / yk_element_bytes(stack->precision),
                      .largest_block = rows * columns};
}

static yoke_status check_block(const yk_operand *operand, char name, size_t triple, size_t offset) {
  if (offset <= operand->size && operand->largest_block <= operand->size - offset)
    return YOKE_OK;
  return SPARSE_INVALID("triple %zu is out of range: its block of %c has %zu elements from index "
                        "%zu, and the buffer has %zu",
                        triple, name, operand->largest_block, offset, operand->size);
}

// Each product's `target` is the number of its triple.
static yoke_status list_products(const yk_sparse_batch *batch, const yoke_stack *stack,
                                 yk_products *list) {
  const yk_operand c = operand_of(stack, stack->c, stack->m, stack->n);
  YK_TRY(yk_products_reserve(list, stack->count));
  for (size_t i = 0; i < stack->count; i++) {
    const yoke_triple triple = stack->triples[i];
    YK_TRY(check_block(&batch->a, 'A', i, triple.a));
    YK_TRY(check_block(&batch->b, 'B', i, triple.b));
    YK_TRY(check_block(&c, 'C', i, triple.c));
    list->items[list->count++] =
        (yk_product){triple.a, triple.a, triple.b, (uint32_t)i, .k = (uint8_t)stack->k};
  }
  return YOKE_OK;
}

// A GPU works on thousands of blocks of C at once. When each takes its products in A's order, the
// uses of a block of A fall close enough together for the cache to keep it.
static yoke_status sort_products(const yoke_stack *stack, yk_products *list) {
  yk_products_sort(list);
  for (size_t i = 0; i < list->count; i++)
    list->items[i].key = stack->triples[list->items[i].target].c;
  yk_products_sort(list);
  for (size_t i = 1; i < list->count; i++) {
    const yk_product *before = &list->items[i - 1], *own = &list->items[i];
    if (own->key != before->key && own->key - before->key < (size_t)stack->m * stack->n)
      return SPARSE_INVALID(
          "the blocks of C in triples %u and %u overlap, from indices %zu and %zu", before->target,
          own->target, (size_t)before->key, (size_t)own->key);
  }
  return YOKE_OK;
}

static yoke_status add_products(yk_sparse_batch *batch, const yoke_stack *stack,
                                yk_products *list) {
  const yk_stack_shape shape = {(uint8_t)stack->m, (uint8_t)stack->n, (uint8_t)stack->k, true};
  YK_TRY(list_products(batch, stack, list));
  YK_TRY(sort_products(stack, list));
  YK_TRY(yk_sparse_batch_start(batch, 2.0 * shape.m * shape.n * shape.k * (double)stack->count));
  YK_TRY(yk_sparse_kernel(batch->sparse, stack->precision, shape, &batch->kernels[0]));
  for (size_t first = 0, end = 0; first < list->count; first = end) {
    const yk_target target = {list->items[first].key, shape.m, .n = shape.n};
    while (end < list->count && list->items[end].key == target.offset)
      end++;
    YK_TRY(yk_sparse_batch_add(batch, target, list->items + first, end - first));
  }
  return YOKE_OK;
}

static yoke_status record(yoke_sparse *sparse, yoke_graph *graph, const yoke_stack *given) {
  if (!sparse || !graph)
    return SPARSE_NULL(sparse ? "the graph" : "the handle");
  yoke_stack stack;
  YK_TRY(read_stack(given, &stack));
  yk_sparse_batch batch = {.sparse = sparse,
                           .graph = graph,
                           .precision = stack.precision,
                           .alpha = 1,
                           .beta = 1,
                           .a = operand_of(&stack, stack.a, stack.m, stack.k),
                           .b = operand_of(&stack, stack.b, stack.k, stack.n),
                           .c = stack.c};
  yk_products list = {0};
  const yoke_status status = yk_sparse_batch_finish(&batch, add_products(&batch, &stack, &list));
  yk_products_free(&list);
  return status;
}

yoke_status yoke_sparse_stack(yoke_sparse *sparse, yoke_graph *graph, const yoke_stack *stack) {
  return yoke_graph_keep_error(graph, yk_sparse_name_call(__func__, record(sparse, graph, stack)));
}
