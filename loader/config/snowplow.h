/* What the settings of Snowplow's loaders may hold that Firn has no use for. */
#ifndef LOADER_CONFIG_SNOWPLOW_H
#define LOADER_CONFIG_SNOWPLOW_H
#include "formats/hocon/hocon.h"

/* If `key` only matters to those programs, its name or its section's; else VIEW_NONE. */
struct view snowplow_only_key(const char *key);
/* Refuses a key of Pub/Sub or Kinesis. */
MUST_CHECK enum status snowplow_check_stream(const char *key, struct hocon_origin origin,
                                             struct error *err);
/* Refuses a file of BigQuery Loader 1.x, with its equivalent. */
MUST_CHECK enum status snowplow_check_generation(const struct hocon_value *root, struct error *err);
#endif
