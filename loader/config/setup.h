/* From options and settings to the parts that commands work with. */
#ifndef LOADER_CONFIG_SETUP_H
#define LOADER_CONFIG_SETUP_H
#include "loader/config/options.h"
#include "schemas/types/placement.h"
#include "warehouse/maintenance.h"
#include "warehouse/warehouse.h"

/* From --table or the settings; or NULL. */
const char *setup_table_name(const struct options *options);
MUST_CHECK enum status setup_table(const struct options *options, enum table_access access,
                                   struct warehouse **out, struct error *err);
/* The same, for a stream's many small commits. */
MUST_CHECK enum status setup_streamed_table(const struct options *options, enum table_access access,
                                            struct warehouse **out, struct error *err);
/* The same, for a table that must exist, and gets no events. */
MUST_CHECK enum status setup_existing_table(const struct options *options, enum table_access access,
                                            struct retry_policy retry, struct warehouse **out,
                                            struct error *err);
MUST_CHECK enum status setup_resolver(const struct options *options, struct retry_policy retry,
                                      struct resolver **out, struct error *err);
/* A vacuum as the settings ask for it. */
struct vacuum_request setup_retention(const struct settings *settings);
#endif
