/* Arithmetic that stops at the limits of int64_t instead of wrapping around. Use it for every
 * duration, time and size that a table or a setting supplies, since those can be any number. */
#ifndef BASE_SATURATE_H
#define BASE_SATURATE_H
#include "base/compiler.h"

static inline int64_t saturate(int128 exact)
{
    return exact > INT64_MAX ? INT64_MAX : exact < INT64_MIN ? INT64_MIN : (int64_t)exact;
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    return saturate((int128)a + b);
}

static inline int64_t saturating_sub(int64_t a, int64_t b)
{
    return saturate((int128)a - b);
}

static inline int64_t saturating_mul(int64_t a, int64_t b)
{
    return saturate((int128)a * b);
}
#endif
