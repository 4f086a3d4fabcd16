#include "base/checklist.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 3, 0))) static struct check_item *
add_item(struct checklist *list, enum check_outcome outcome, const char *what, va_list arguments)
{
    struct check_item *item = vec_next(list);
    *item = (struct check_item){.what = xvasprintf(what, arguments), .outcome = outcome};
    return item;
}

bool checklist_add(struct checklist *list, enum status status, const struct error *err,
                   const char *what, ...)
{
    bool passed = status == STATUS_OK;
    va_list arguments;
    va_start(arguments, what);
    struct check_item *item = add_item(list, passed ? CHECK_PASSED : CHECK_FAILED, what, arguments);
    va_end(arguments);
    if (!passed)
        item->why = *err;
    return passed;
}

void checklist_add_untried(struct checklist *list, const char *advice, const char *what, ...)
{
    va_list arguments;
    va_start(arguments, what);
    error_set(&add_item(list, CHECK_UNTRIED, what, arguments)->why, "%s", advice);
    va_end(arguments);
}

void checklist_release(struct checklist *list)
{
    VEC_EACH (item, list)
        free(item->what);
    vec_release(list);
}
