/* The table of warehouses. */
#include "storage/store.h"
#include "warehouse/bigquery/bigquery.h"

static const struct warehouse_driver *const drivers[] = {
    &bigquery_driver,
};

const struct warehouse_driver *warehouse_driver_for(struct view scheme)
{
    for (size_t i = 0; i < ARRAY_LEN(drivers); i++)
        if (view_is(scheme, drivers[i]->scheme))
            return drivers[i];
    return &lake_driver;
}

enum status warehouse_open(const struct table_options *options, struct warehouse **out,
                           struct error *err)
{
    struct view scheme = options->catalog.uri ? VIEW("") : uri_scheme(options->where);
    return warehouse_driver_for(scheme)->open(options, out, err);
}
