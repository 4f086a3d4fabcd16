/* Lines of events, each given four times to transformers with and without an entity cache. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/twins.h"
#include "transform/plain.h"

/* Fuzzed entities seldom repeat, so a transformer would soon stop asking its cache. */
enum { INPUTS_FOR_EACH_CACHE = 50 };

static struct planner *open_planner(const struct table_limits *limits)
{
    static const struct column_rules column_rules;
    static struct arena arena;
    struct error err;
    struct resolver *resolver = resolver_new((struct retry_policy){.attempts = 1}, 1);
    REQUIRE(resolver_add(resolver, "examples/schemas", &err) == STATUS_OK);
    return planner_new(resolver, &column_rules, atomic_columns(&arena), limits);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct table_limits limits[] = {{0}, {.mapping = MAPPING_FULL}};
    static struct planner *planners[ARRAY_LEN(limits)];
    static struct twins twins[ARRAY_LEN(limits)];
    static size_t inputs;
    for (size_t i = 0; i < ARRAY_LEN(limits); i++) {
        if (inputs % INPUTS_FOR_EACH_CACHE == 0) {
            planners[i] = planners[i] ? planners[i] : open_planner(&limits[i]);
            twins_close(&twins[i]);
            twins_open(&twins[i], planners[i], (struct transform_rules){.max_event_bytes = 6000});
            twins_begin_batch(&twins[i]);
        }
        for (struct view rest = {(const char *)data, size}, line; view_split(&rest, '\n', &line);)
            for (int sight = 0; sight < 4; sight++)
                REQUIRE(twins_agree(&twins[i], line));
    }
    inputs++;
    return 0;
}
