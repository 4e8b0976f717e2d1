// An intrusive doubly linked list. Zeroed, it is empty. Nothing here allocates.
#pragma once

#include <stddef.h>

typedef struct yk_item {
  struct yk_item *previous, *next;
} yk_item;

typedef struct yk_list {
  yk_item *first, *last;
} yk_list;

static inline void *yk_container_at(void *member, size_t offset) {
  return member ? (char *)member - offset : NULL;
}

// The `type` whose `member` is at `pointer`, or NULL for NULL.
#define YK_CONTAINER(pointer, type, member)                                                        \
  ((type *)yk_container_at(pointer, offsetof(type, member)))

// The body may remove `name` from the list.
// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type.
#define YK_LIST_EACH(name, list, type, member)                                                     \
  for (type *name = YK_CONTAINER((list).first, type, member), *name##_next;                        \
       name && (name##_next = YK_CONTAINER(name->member.next, type, member), 1);                   \
       name = name##_next)
// NOLINTEND(bugprone-macro-parentheses)

static inline void yk_list_append(yk_list *list, yk_item *item) {
  *item = (yk_item){list->last, NULL};
  *(list->last ? &list->last->next : &list->first) = item;
  list->last = item;
}

static inline void yk_list_prepend(yk_list *list, yk_item *item) {
  *item = (yk_item){NULL, list->first};
  *(list->first ? &list->first->previous : &list->last) = item;
  list->first = item;
}

static inline void yk_list_remove(yk_list *list, yk_item *item) {
  *(item->previous ? &item->previous->next : &list->first) = item->next;
  *(item->next ? &item->next->previous : &list->last) = item->previous;
}

static inline void yk_list_replace(yk_list *list, const yk_item *old, yk_item *item) {
  *item = *old;
  *(item->previous ? &item->previous->next : &list->first) = item;
  *(item->next ? &item->next->previous : &list->last) = item;
}

// Removes and returns the first item, or NULL.
static inline yk_item *yk_list_take(yk_list *list) {
  yk_item *item = list->first;
  if (item) {
    list->first = item->next;
    *(item->next ? &item->next->previous : &list->last) = NULL;
  }
  return item;
}
