/* The table of sources. */
#include "loader/sources/kafka/driver.h"

static const struct source_driver *const drivers[] = {
    &kafka_driver,
};

enum status source_open(const struct source_request *request, struct source **out,
                        struct error *err)
{
    enum status status = STATUS_OK;
    *out = NULL;
    for (size_t i = 0; i < ARRAY_LEN(drivers) && status == STATUS_OK && !*out; i++)
        status = drivers[i]->open(request, out, err);
    if (status != STATUS_OK || *out)
        return status;
    error_set(err, "no Kafka brokers were named");
    error_hint(err, KAFKA_INPUT_HINT);
    return STATUS_USAGE;
}

enum status source_open_sink(const struct options *options, struct sink **out, struct error *err)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < ARRAY_LEN(drivers) && status == STATUS_OK && !*out; i++)
        if (drivers[i]->open_sink)
            status = drivers[i]->open_sink(options, out, err);
    return status;
}
