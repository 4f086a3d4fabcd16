#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

void *xcheck(void *allocated)
{
    if (!allocated) {
        fputs("error: out of memory\nhint: lower --threads or 'inMemBatchBytes'\n", stderr);
        abort();
    }
    return allocated;
}

void *xmalloc(size_t size)
{
    return xcheck(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return xcheck(calloc(count ? count : 1, size));
}

void *xrealloc(void *old, size_t count, size_t size)
{
    return xcheck(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
    return xcheck(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text;
    return xcheck(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return text;
}
