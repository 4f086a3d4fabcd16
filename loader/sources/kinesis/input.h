/* What the parts of the Kinesis source share. It does not change once it has its table. */
#ifndef LOADER_SOURCES_KINESIS_INPUT_H
#define LOADER_SOURCES_KINESIS_INPUT_H
#include "loader/sources/kinesis/api.h"
#include "loader/sources/kinesis/settings.h"
#include "loader/sources/landmark.h"
#include "warehouse/warehouse.h"

struct kinesis_input {
    const struct options *options;
    const struct kinesis_settings *settings;
    struct landmark start; /* Of --start. */
    struct kinesis_client client;
    struct aws_service *dynamodb;
    const char *lease_table; /* NULL if the settings turn it off. */
    char *name;              /* Of the stream's checkpoint and watermark: "kinesis:STREAM". */
    struct warehouse *table;
    char *table_key; /* Names the table in the lease table. */
};

/* If false, the checkpoint is in DynamoDB, and delivery is at least once. */
static inline bool checkpoint_is_in_table(const struct kinesis_input *input)
{
    return input->table->ops->checkpoint != NULL;
}
#endif
