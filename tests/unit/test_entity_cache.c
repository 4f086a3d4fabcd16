#include "base/clock.h"
#include "tests/unit/scratch.h"
#include "tests/unit/twins.h"
#include "transform/plain.h"

#include <sys/stat.h>

#define PADDING "of a length that makes the entity worth caching, whatever else it has"
#define WRAPPED "{\"schema\":\"" CONTEXTS_WRAPPER "0-0\",\"data\":[%s]}"
#define PICK(array, seed) (array)[next_random(seed) % ARRAY_LEN(array)]

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && !fclose(file));
}

static void write_schema(struct arena *arena, const char *name, int addition, const char *more)
{
    mkdir("schemas", 0700);
    mkdir("schemas/com.acme", 0700);
    mkdir(arena_printf(arena, "schemas/com.acme/%s", name), 0700);
    const char *folder = arena_printf(arena, "schemas/com.acme/%s/jsonschema", name);
    mkdir(folder, 0700);
    const char *text = arena_printf(
        arena,
        "{\"type\":\"object\",\"required\":[\"note\"],\"properties\":{%s"
        "\"note\":{\"type\":\"string\"},\"text\":{\"type\":[\"string\",\"null\"],\"maxLength\":5},"
        "\"count\":{\"type\":\"integer\",\"minimum\":0},\"ratio\":{\"type\":\"number\"},"
        "\"price\":{\"type\":\"number\",\"multipleOf\":0.01,\"minimum\":0,\"maximum\":999},"
        "\"at\":{\"type\":\"string\",\"format\":\"date-time\"},\"any\":{},"
        "\"labels\":{\"type\":\"object\",\"additionalProperties\":{\"type\":\"string\"}},"
        "\"items\":{\"type\":\"array\",\"items\":{\"type\":\"object\",\"properties\":{"
        "\"on\":{\"type\":\"boolean\"},\"inner\":{}}}}}}",
        more);
    write_file(arena_printf(arena, "%s/1-0-%d", folder, addition), text);
}

struct setup {
    struct arena arena;
    struct resolver *resolver;
    struct table_limits limits;
    struct column_rules rules;
    struct planner *planner;
    struct twins twins;
    struct buf event;
};

static void start(struct setup *setup, enum validation validation)
{
    write_schema(&setup->arena, "a", 0, "");
    write_schema(&setup->arena, "a", 1, "\"extra\":{\"type\":\"string\"},");
    write_schema(&setup->arena, "b", 0, "");
    write_file("resolver.json",
               "{\"schema\":\"iglu:com.snowplowanalytics.iglu/resolver-config/jsonschema/1-0-3\","
               "\"data\":{\"cacheSize\":9,\"cacheTtl\":1,\"repositories\":[]}}");
    struct error err;
    setup->resolver = resolver_new((struct retry_policy){.attempts = 1}, 1);
    CHECK_OK(resolver_configure(setup->resolver, "resolver.json", NULL, &err), &err);
    CHECK_OK(resolver_add(setup->resolver, ".", &err), &err);
    setup->planner =
        planner_new(setup->resolver, &setup->rules, atomic_columns(&setup->arena), &setup->limits);
    twins_open(&setup->twins, setup->planner,
               (struct transform_rules){.validation = validation, .max_event_bytes = 1 << 20});
    twins_begin_batch(&setup->twins);
}

static void finish(struct setup *setup)
{
    twins_close(&setup->twins);
    planner_free(setup->planner);
    resolver_free(setup->resolver);
    buf_release(&setup->event);
    arena_release(&setup->arena);
}

/* An enriched event is validated only under VALIDATE_ALL. */
enum kind { ENRICHED, SELF_DESCRIBING };

/* Returns how many of the event's entities came from the cache. */
static size_t run_with(struct setup *setup, enum kind kind, const char *entities,
                       const char *derived)
{
    struct twins *twins = &setup->twins;
    setup->event.len = 0;
    if (kind == ENRICHED)
        buf_printf(&setup->event,
                   "{\"v_etl\":\"1\",\"v_collector\":\"1\",\"collector_tstamp\":\"2026-01-01 "
                   "00:00:00\",\"event_id\":\"00000000-0000-4000-8000-000000000000\","
                   "\"contexts\":" WRAPPED,
                   entities);
    else
        buf_printf(&setup->event,
                   "{\"schema\":\"iglu:com.acme/a/jsonschema/1-0-0\",\"data\":{\"note\":\"\"},"
                   "\"contexts\":[%s]",
                   entities);
    if (derived)
        buf_printf(&setup->event, ",\"derived_contexts\":" WRAPPED, derived);
    buf_add_char(&setup->event, '}');
    size_t before = twins->recalled;
    CHECK(twins_agree(twins, buf_view(&setup->event)), "%s\n%s\n%s", buf_string(&setup->event),
          buf_string(&twins->reports[0]), buf_string(&twins->reports[1]));
    return twins->recalled - before;
}

static size_t run(struct setup *setup, const char *entities)
{
    return run_with(setup, ENRICHED, entities, NULL);
}

static const char *entity(struct arena *arena, const char *schema, const char *members)
{
    return arena_printf(arena,
                        "{\"schema\":\"iglu:com.acme/%s\",\"data\":{\"note\":\"" PADDING "\"%s}}",
                        schema, members);
}

static const char *random_entity(struct arena *arena, uint64_t seed)
{
    static const char *const schemas[] = {"a/jsonschema/1-0-0", "a/jsonschema/1-0-1",
                                          "b/jsonschema/1-0-0"};
    static const char *const members[] = {
        "\"text\":\"plain\"",
        "\"text\":\"too long\"",
        "\"text\":\"\\n\\u00e9\"",
        "\"text\":\"\\ud800\"",
        "\"text\":\"\xFF\"",
        "\"text\":\"}}]\"",
        "\"text\":null",
        "\"count\":7",
        "\"count\":-1",
        "\"count\":36893488147419103232",
        "\"count\":07",
        "\"ratio\":0.5",
        "\"ratio\":9007199254740993",
        "\"price\":12.5",
        "\"at\":\"2026-01-01T00:00:00.000Z\"",
        "\"any\":[1, {\"a\":2}]",
        "\"labels\":{\"b\":\"1\",\"a\":\"2\"}",
        "\"items\":[{\"on\":true},{\"other\":1}]",
        "\"items\":[{\"inner\":{}},{}]",
        "\"extra\":\"e\"",
        "\"other\\tkey\":{}",
        " \"ratio\" : 1 ",
    };
    const char *text = "";
    for (uint64_t count = next_random(&seed) % 3; count--;)
        text = arena_printf(arena, "%s,%s", text, PICK(members, &seed));
    return entity(arena, PICK(schemas, &seed), text);
}

/* Draws up to three entities from a pool of those that `round` has. */
static const char *random_entities(struct arena *arena, uint64_t round, uint64_t seed)
{
    enum { POOL = 30 };
    const char *text = "";
    for (uint64_t count = next_random(&seed) % 4; count--;) {
        const char *one = random_entity(arena, round * POOL + next_random(&seed) % POOL);
        text = arena_printf(arena, "%s%s%s", text, *text ? "," : "", one);
    }
    return text;
}

TEST(the_cache_changes_no_result)
{
    enum { EVENTS = 400, DERIVED_FIELDS = 20 };
    for (uint64_t round = 0; round < 24; round++) {
        uint64_t seed = round;
        struct setup setup = {
            .rules = {.undeclared = round % 4, .legacy_mode = round % 5 == 4},
            .limits.mapping = round / 4 % 2 ? MAPPING_FULL : 0,
        };
        start(&setup,
              (enum validation[]){VALIDATE_UNENRICHED, VALIDATE_ALL, VALIDATE_NONE}[round / 8]);
        for (int i = 0; i < EVENTS; i++) {
            const char *entities = random_entities(&setup.arena, round, next_random(&seed));
            const char *derived =
                random_entities(&setup.arena, round, next_random(&seed) % DERIVED_FIELDS);
            run_with(&setup, next_random(&seed) % 2, entities, derived);
        }
        CHECK(setup.twins.recalled > EVENTS / 10 && setup.twins.loaded < EVENTS, "round %d",
              (int)round);
        finish(&setup);
    }
}

TEST(an_entity_is_cast_anew_after_its_schema_is_edited)
{
    struct setup setup = {0};
    start(&setup, VALIDATE_ALL);
    const char *text = entity(&setup.arena, "b/jsonschema/1-0-0", ",\"extra\":1");
    run_with(&setup, ENRICHED, text, text);
    run_with(&setup, ENRICHED, text, text);
    assert_int_equal(run_with(&setup, ENRICHED, text, text), 2);
    CHECK_CONTAINS(buf_string(&setup.twins.reports[0]), "drops 1 like extra");

    write_schema(&setup.arena, "b", 0, "\"extra\":{\"type\":\"integer\"},");
    usleep(MICROS_PER_SECOND * 3 / 2); /* Longer than any cache keeps the schema. */
    twins_begin_batch(&setup.twins);
    assert_int_equal(run_with(&setup, ENRICHED, text, text), 2);
    CHECK_CONTAINS(buf_string(&setup.twins.reports[0]), " extra#");
    finish(&setup);
}

TEST(a_full_cache_is_emptied_and_goes_on_working)
{
    struct setup setup = {0};
    start(&setup, VALIDATE_NONE);
    for (int number = 0; number < 2000; number++) {
        const char *member = arena_printf(&setup.arena, ",\"count\":%d", number);
        const char *text = entity(&setup.arena, "b/jsonschema/1-0-0", member);
        for (int i = 0; i < 7; i++)
            run_with(&setup, ENRICHED, text, text);
        CHECK(run_with(&setup, ENRICHED, text, text) == 2, "entity %d", number);
    }
    finish(&setup);
}

static size_t run_numbered(struct setup *setup, int number)
{
    const char *member = arena_printf(&setup->arena, ",\"count\":%d", number);
    return run(setup, entity(&setup->arena, "b/jsonschema/1-0-0", member));
}

TEST(a_schema_that_does_not_repeat_is_left_alone_for_a_while)
{
    struct setup setup = {0};
    start(&setup, VALIDATE_NONE);
    for (int number = 0; number < CACHE_DEBT_LIMIT; number++)
        run_numbered(&setup, number);
    int unanswered = 0;
    while (unanswered <= CACHE_DEBT_FORGIVEN && !run_numbered(&setup, 0))
        unanswered++;
    assert_in_range(unanswered, CACHE_DEBT_FORGIVEN / 2, CACHE_DEBT_FORGIVEN);
    finish(&setup);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_cache_changes_no_result),
        SCRATCH_TEST(an_entity_is_cast_anew_after_its_schema_is_edited),
        SCRATCH_TEST(a_full_cache_is_emptied_and_goes_on_working),
        SCRATCH_TEST(a_schema_that_does_not_repeat_is_left_alone_for_a_while),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
