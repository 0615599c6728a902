// Circular, doubly linked lists. The head is a link like any other, so no operation has a special case.
#pragma once

typedef struct Link {
    struct Link *next, *previous;
} Link;

static inline void join(Link *first, Link *second) {
    first->next = second;
    second->previous = first;
}

static inline void make_empty(Link *list) { join(list, list); }

static inline bool is_empty(const Link *list) { return list->next == list; }

static inline void take_out(Link *link) { join(link->previous, link->next); }

static inline void push(Link *list, Link *link) {
    join(link, list->next);
    join(list, link);
}
