/* A set of schema versions, in numeric order. All zeros is an empty one; vec_release frees it. */
#ifndef IGLU_VERSIONS_H
#define IGLU_VERSIONS_H
#include "base/vec.h"
#include "iglu/key.h"

struct versions {
    VEC_MEMBERS(struct version);
};

bool versions_have(const struct versions *set, struct version version);
/* Returns whether the version was not in the set yet. */
bool versions_add(struct versions *set, struct version version);
#endif
