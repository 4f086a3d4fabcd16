/* Recognises the settings of Snowplow's loaders that Firn ignores or does not support. */
#ifndef LOADER_CONFIG_SNOWPLOW_H
#define LOADER_CONFIG_SNOWPLOW_H
#include "formats/hocon/hocon.h"

/* If `key` matters only to Snowplow's loaders, returns its name or its section's. Otherwise returns
 * VIEW_NONE. */
struct view snowplow_only_key(const char *key);
/* Refuses a key of Pub/Sub or Kinesis. */
MUST_CHECK enum status snowplow_check_stream(const char *key, struct hocon_origin origin,
                                             struct error *err);
/* Refuses a file of BigQuery Loader 1.x. The error gives the equivalent settings. */
MUST_CHECK enum status snowplow_check_generation(const struct hocon_value *root, struct error *err);
#endif
