/* Typed growing arrays. All zeros is an empty one. The macros evaluate `vec` more than once. */
#ifndef BASE_VEC_H
#define BASE_VEC_H
#include "base/alloc.h"

#define VEC_MEMBERS(type)                                                                          \
    __typeof__(type) *items;                                                                       \
    size_t count;                                                                                  \
    size_t capacity

/* An anonymous vector type. To pass a vector to functions, declare a named struct that holds
 * VEC_MEMBERS. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        VEC_MEMBERS(type);                                                                         \
    }

struct strings {
    VEC_MEMBERS(const char *);
};

/* Makes room for `extra` more items, which may move the others. */
#define vec_reserve(vec, extra)                                                                    \
    (likely((vec)->items && (vec)->capacity - (vec)->count >= (size_t)(extra))                     \
         ? (void)0                                                                                 \
         : (void)((vec)->capacity = (vec)->count + (vec)->count / 2 + (extra) + 3,                 \
                  (vec)->items = xrealloc((vec)->items, (vec)->capacity, sizeof *(vec)->items)))

/* Adds an uninitialised item and returns its address. */
#define vec_next(vec) (vec_reserve(vec, 1), &(vec)->items[(vec)->count++])

#define vec_push(vec, ...)                                                                         \
    (vec_reserve(vec, 1), (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define vec_release(vec)                                                                           \
    (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* Declares `item` as a pointer to each item in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name. */
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         item && item != (vec)->items + (vec)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */
#endif
