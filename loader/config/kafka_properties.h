/* Translates the properties of Kafka's Java clients into librdkafka's. */
#ifndef LOADER_CONFIG_KAFKA_PROPERTIES_H
#define LOADER_CONFIG_KAFKA_PROPERTIES_H
#include "loader/config/entries.h"
#include "loader/config/settings.h"

/* Replaces `properties`, which were read from the entries in `section`, by ones that librdkafka
 * accepts. Logs a note that names those which only matter to Java. */
MUST_CHECK enum status kafka_translate(struct pairs *properties, const char *section,
                                       const struct entries *entries, struct arena *arena,
                                       struct error *err);
/* Whether a property's name suggests that its value must not be shown. */
bool property_is_secret(const char *name);
#endif
