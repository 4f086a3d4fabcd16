/* The values of `format`: those of draft 4, with `date` and `uuid`. */
#ifndef SCHEMAS_VALIDATION_FORMATS_H
#define SCHEMAS_VALIDATION_FORMATS_H
#include "base/view.h"

struct format {
    const char *name;
    bool (*accepts)(struct view text);
};

/* Returns NULL for an unknown format, which every string satisfies. */
const struct format *format_named(struct view name);
/* The length of "http:" in a URI; 0 if it has no scheme. */
size_t uri_scheme_len(struct view uri);
#endif
