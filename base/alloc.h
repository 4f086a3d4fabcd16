/* Heap allocation that never returns NULL: running out of memory ends the process, which every
 * commit is designed to survive. Sizes that come from input must be bounded before they get here.
 */
#ifndef BASE_ALLOC_H
#define BASE_ALLOC_H
#include "base/compiler.h"

#include <stdarg.h>
#include <stdlib.h>

__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xasprintf(const char *format, ...) PRINTF_LIKE(1);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *xvasprintf(const char *format,
                                                                        va_list args);
/* For the allocations of libraries: returns `allocated` unless it is NULL. */
__attribute__((returns_nonnull)) void *xcheck(void *allocated);
#endif
