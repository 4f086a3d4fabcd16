/* Shell patterns for the names below a folder. One that matches a folder matches all within it. */
#ifndef LOADER_SOURCES_FILES_PATTERNS_H
#define LOADER_SOURCES_FILES_PATTERNS_H
#include "base/view.h"

struct patterns {
    const char *const *items;
    size_t count;
};

bool patterns_match(struct patterns patterns, const char *name);
/* Whether `name` matches, or something below it could. */
bool patterns_lead_to(struct patterns patterns, const char *name);
/* The literal prefix that every match of the pattern begins with. */
struct view pattern_prefix(const char *pattern);
#endif
