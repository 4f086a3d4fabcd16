/* Environment variables. */
#ifndef BASE_ENVIRONMENT_H
#define BASE_ENVIRONMENT_H
#include <stdlib.h>

/* Returns NULL if the variable is unset or empty. */
static inline const char *environment_get(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
#endif
