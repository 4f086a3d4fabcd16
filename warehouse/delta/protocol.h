/* What a table demands of its readers and writers: its protocol and its properties. */
#ifndef WAREHOUSE_DELTA_PROTOCOL_H
#define WAREHOUSE_DELTA_PROTOCOL_H
#include "base/error.h"
#include "base/json_members.h"

/* Fails, with its name, on a feature that Firn does not implement. */
MUST_CHECK enum status delta_protocol_check(const json_t *protocol, bool writes, struct error *err);
bool delta_protocol_has(const json_t *protocol, const char *feature);
/* Makes `*protocol` the lowest that has this feature too. What it was stays unchanged. */
void delta_protocol_add(json_t **protocol, const char *feature);
/* The lowest protocol that serves a new table with these properties. */
MUST_CHECK enum status delta_protocol_new(const json_t *properties, json_t **out,
                                          struct error *err);
/* Dropping a feature leaves checkpoints that hide it from readers that lack it. The log before this
 * version may only be cleaned up as a whole. 0 if nothing is protected. */
int64_t delta_protected_before(const json_t *protocol, const json_t *properties);

/* Whether a property has this value, in any case. */
bool delta_property_is(const json_t *properties, const char *key, const char *value);
/* Of a property such as "interval 1 week 2 days", in microseconds. One that cannot be read is
 * longer than any age, so that nothing is deleted by it. */
int64_t delta_property_interval(const json_t *properties, const char *key, int64_t otherwise);
/* For how long readers of earlier versions may count on a removed file. */
int64_t delta_tombstone_retention(const json_t *properties);
#endif
