#include "loader/sources/files/patterns.h"

#include "base/alloc.h"

#include <fnmatch.h>

struct view pattern_prefix(const char *pattern)
{
    return (struct view){pattern, strcspn(pattern, "*?[\\")};
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

bool patterns_match(struct patterns patterns, const char *name)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (matches(patterns.items[i], name))
            return true;
    return false;
}

/* The pattern is cut to as many steps as the name has. */
static bool leads_to(const char *pattern, const char *name)
{
    const char *end = strchrnul(pattern, '/');
    for (const char *slash = strchr(name, '/'); slash && *end; slash = strchr(slash + 1, '/'))
        end = strchrnul(end + 1, '/');
    char *head = xcheck(strndup(pattern, (size_t)(end - pattern)));
    bool leads = matches(head, name);
    free(head);
    return leads;
}

bool patterns_lead_to(struct patterns patterns, const char *name)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (leads_to(patterns.items[i], name))
            return true;
    return false;
}
