/* The properties of a catalog or a table: a JSON object of strings, in which "" counts as absent.
 */
#ifndef WAREHOUSE_ICEBERG_REST_PROPERTIES_H
#define WAREHOUSE_ICEBERG_REST_PROPERTIES_H
#include "base/arena.h"
#include "net/access.h"

#include <jansson.h>

#define OPTIONS_SETTING "'output.good.catalog.options'"
#define DELEGATION_HEADER "x-iceberg-access-delegation"

const char *property_or(const json_t *properties, const char *key, const char *otherwise);
/* Reads FAMILY.access-key-id, .secret-access-key and .session-token. False if there is no key. */
bool properties_aws_key(const json_t *properties, const char *family, struct access *out);
/* The headers that the "header.NAME" properties ask for, up to a NULL. `content_type` may be NULL.
 */
const char *const *properties_headers(json_t *properties, const char *content_type,
                                      bool wants_credentials, struct arena *arena);

/* Each warns once in a process. The first is for the user's options, and names all that have no
 * effect. Servers send many harmless properties, so the second names only those that say how files
 * must be reached or written. */
void properties_warn_of_unknown(json_t *options);
void properties_warn_of_demands(json_t *properties);

static inline bool is_one_line(const char *text)
{
    return text && !strpbrk(text, "\r\n");
}
#endif
