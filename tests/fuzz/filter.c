/* --where, parsed and then put to a file. */
#include "warehouse/lake/maintenance/filter.h"

#include "tests/fuzz/fuzz.h"
#include "tests/unit/fields.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct field *columns =
        STRUCT("", FIELD("load_tstamp", TYPE_TIMESTAMP), FIELD("d", TYPE_DATE),
               FIELD("n", TYPE_INT64), FIELD("event_name", TYPE_STRING), FIELD("b", TYPE_BOOLEAN),
               FIELD("x", TYPE_DOUBLE), FIELD("m", TYPE_DECIMAL, .precision = 9, .scale = 2),
               STRUCT("s", FIELD("a", TYPE_STRING)), LIST("l", FIELD("element", TYPE_STRING)));
    struct arena arena = ARENA_INIT;
    struct error err = ERROR_INIT;
    struct filter filter;
    if (filter_parse(&arena, (struct view){(const char *)data, size}, columns, &filter, &err) ==
        STATUS_OK) {
        struct value_range unknown[FILTER_MAX_COLUMNS];
        for (size_t i = 0; i < FILTER_MAX_COLUMNS; i++)
            unknown[i] = (struct value_range){{.size = CELL_NULL}, {.size = CELL_NULL}, -1};
        struct live_file file = {.row_count = 1, .ranges = unknown};
        REQUIRE(filter_may_match(&filter, &file));
    }
    arena_release(&arena);
    return 0;
}
