/* A kind of warehouse: what can be known of its tables before one is opened. drivers.c lists them.
 */
#ifndef WAREHOUSE_DRIVER_H
#define WAREHOUSE_DRIVER_H
#include "warehouse/warehouse.h"

struct warehouse_driver {
    /* Its tables are named SCHEME://A/B/C, which SQL writes as A.B.C. NULL for lake tables, which
     * are named by their folder, or in a catalog. */
    const char *scheme;
    bool needs_maintenance; /* Its tables are opened with `maintenance`. */
    enum status (*open)(const struct table_options *options, struct warehouse **out,
                        struct error *err);

    /* For `firn columns --dialect SCHEME`; or NULL. The function gives a new array that declares
     * the children of `root` to the warehouse's own tools. */
    const struct dialect *dialect;
    json_t *(*columns_to_json)(const struct field *root);
};

extern const struct warehouse_driver lake_driver;

/* The driver whose scheme this is, or else the one for lake tables. */
const struct warehouse_driver *warehouse_driver_for(struct view scheme);
#endif
