#include "base/clock.h"
#include "iglu/cache.h"
#include "iglu/probe.h"
#include "iglu/registry.h"
#include "iglu/resolver.h"
#include "tests/unit/unit.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

TEST(keys_are_safe_in_paths)
{
    static const char *const invalid[] = {
        "com.acme/a/jsonschema/1-0-0",  "iglu:../a/jsonschema/1-0-0",
        "iglu:v/a b/jsonschema/1-0-0",  "iglu:v//jsonschema/1-0-0",
        "iglu:v/a%2f/jsonschema/1-0-0", "iglu:v/a/jsonschema",
        "iglu:v/a/jsonschema/1-0",      "iglu:v/a/jsonschema/1-0-0-0",
        "iglu:v/a/jsonschema/1-0-0/x",  "iglu:v/a/jsonschema/01-0-0",
        "iglu:v/a/jsonschema/1-*-*",    "iglu:v/a/jsonschema/1-0-4294967296",
    };
    struct schema_key key;
    for (size_t i = 0; i < ARRAY_LEN(invalid); i++)
        CHECK(!key_parse(view_of(invalid[i]), &key), "%s", invalid[i]);

    struct criterion criterion;
    assert_true(key_parse(VIEW("iglu:com.a-b/Ad_click/jsonschema/2-0-10"), &key));
    assert_true(criterion_parse(VIEW("iglu:com.a-b/Ad_click/jsonschema/2-*-*"), &criterion));
    assert_true(criterion_matches(&criterion, &key));
    assert_true(version_compare(key.version, (struct version){2, 0, 9}) > 0);
    key.version.model = 20;
    assert_false(criterion_matches(&criterion, &key));
}

static atomic_int times_asked;

/* Answers with the name that it was asked for, but fails on "down". */
static void echo(const void *name, const struct cached_answer *previous,
                 struct cached_answer *answer, struct buf *body)
{
    (void)previous;
    times_asked++;
    clock_sleep(5 * MICROS_PER_MILLI);
    answer->status = strcmp(name, "down") ? STATUS_OK : STATUS_RETRY;
    buf_add_string(body, name);
}

static bool get(struct cache *cache, const char *name)
{
    struct arena arena = ARENA_INIT;
    struct cached_answer answer;
    cache_get(cache, &(struct question){view_of(name), 0, echo, name}, &arena, &answer);
    bool right = view_is(answer.body, name);
    arena_release(&arena);
    return right;
}

static int misses(struct cache *cache, const char *name)
{
    times_asked = 0;
    assert_true(get(cache, name));
    return times_asked;
}

TEST(the_cache_drops_what_is_old_unused_or_failed)
{
    struct cache_limits limits = {2, MICROS_PER_HOUR};
    struct cache *cache = cache_new(&limits);
    static const char *const names[] = {"a", "b", "a", "c", "a", "b", "down", "down", "b"};
    static const int want[] = {1, 1, 0, 1, 0, 1, 1, 1, 0};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        CHECK(misses(cache, names[i]) == want[i], "look-up %zu", i);
    limits.time_to_live = 0;
    assert_int_equal(misses(cache, "b"), 1);
    cache_free(cache);
}

static void *get_in_thread(void *cache)
{
    return get(cache, "shared") ? cache : NULL;
}

TEST(threads_share_one_fetch)
{
    struct cache_limits limits = {1, MICROS_PER_HOUR};
    struct cache *cache = cache_new(&limits);
    pthread_t threads[16];
    times_asked = 0;
    for (size_t i = 0; i < ARRAY_LEN(threads); i++)
        pthread_create(&threads[i], NULL, get_in_thread, cache);
    for (size_t i = 0; i < ARRAY_LEN(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(times_asked, 1);
    cache_free(cache);
}

static enum status always_exists(void *context, struct version version, bool *exists,
                                 struct error *err)
{
    (void)context, (void)version, (void)err;
    *exists = true;
    return STATUS_OK;
}

TEST(probing_ends_even_if_everything_exists)
{
    struct versions found = {0};
    struct error err = ERROR_INIT;
    struct prober prober = {always_exists, NULL};
    CHECK_OK(probe_versions(prober, (struct version){1, 0, 0}, &found, &err), &err);
    assert_int_equal(found.count, REGISTRY_MAX_VERSIONS + 1);
    vec_release(&found);
}

static void write_file(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    CHECK(file && fputs(text, file) >= 0 && !fclose(file), "writing %s", name);
}

/* Returns its text. */
static const char *publish(struct arena *arena, const char *version, const char *description)
{
    const char *text = arena_printf(arena,
                                    "{\"description\":\"%s\",\"self\":{\"vendor\":\"v\",\"name\":"
                                    "\"n\",\"format\":\"jsonschema\",\"version\":\"%s\"}}",
                                    description, version);
    write_file(version, text);
    return text;
}

static struct view fetch(struct resolver *resolver, struct arena *arena, int32_t addition)
{
    struct schema_key key = {"v", "n", "jsonschema", {1, 0, addition}};
    struct error err = ERROR_INIT;
    struct view text;
    CHECK_OK(resolver_fetch(resolver, &key, arena, &text, &err), &err);
    return text;
}

static size_t count_versions(struct resolver *resolver, struct arena *arena, int32_t addition)
{
    struct schema_key key = {"v", "n", "jsonschema", {1, 0, addition}};
    struct error err = ERROR_INIT;
    const struct version *versions;
    size_t count;
    CHECK_OK(resolver_versions(resolver, &key, arena, &versions, &count, &err), &err);
    return count;
}

/* In a new folder that holds 1-0-0, and is its registry. */
static struct resolver *enter_registry(struct arena *arena, int seconds_to_live)
{
    char *folder = arena_printf(arena, "%s/firn-XXXXXX", P_tmpdir);
    CHECK(mkdtemp(folder) && !chdir(folder), "making %s", folder);
    publish(arena, "1-0-0", "first");
    write_file(".config",
               arena_printf(arena, "{\"cacheTtl\":%d,\"repositories\":[]}", seconds_to_live));
    struct resolver *resolver = resolver_new((struct retry_policy){.attempts = 1}, 1);
    struct error err = ERROR_INIT;
    CHECK_OK(resolver_add(resolver, folder, &err), &err);
    CHECK_OK(resolver_configure(resolver, ".config", NULL, &err), &err);
    return resolver;
}

static void leave_registry(struct resolver *resolver, struct arena *arena)
{
    static const char *const files[] = {".config", "1-0-0", "1-0-1", "1-0-2", "1-0-3"};
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        unlink(files[i]);
    char *folder = get_current_dir_name();
    rmdir(folder);
    free(folder);
    resolver_free(resolver);
    arena_release(arena);
}

TEST(edited_and_new_files_are_seen_after_the_time_to_live)
{
    struct arena arena = ARENA_INIT;
    struct resolver *resolver = enter_registry(&arena, 1);
    assert_non_null(fetch(resolver, &arena, 0).data);
    assert_null(fetch(resolver, &arena, 1).data);
    assert_int_equal(count_versions(resolver, &arena, 0), 1);

    const char *edited = publish(&arena, "1-0-0", "edited"), *added = publish(&arena, "1-0-1", "");
    clock_sleep(resolver_time_to_live(resolver));
    assert_true(view_is(fetch(resolver, &arena, 0), edited));
    assert_true(view_is(fetch(resolver, &arena, 1), added));
    assert_int_equal(count_versions(resolver, &arena, 0), 2);
    leave_registry(resolver, &arena);
}

TEST(a_probe_s_absence_hides_no_version_that_is_published_later)
{
    struct arena arena = ARENA_INIT;
    struct resolver *resolver = enter_registry(&arena, 3600);
    assert_null(fetch(resolver, &arena, 3).data);
    assert_int_equal(count_versions(resolver, &arena, 1), 1); /* Probes for 1-0-1 and 1-0-2. */

    publish(&arena, "1-0-1", "");
    publish(&arena, "1-0-2", "");
    publish(&arena, "1-0-3", "");
    clock_sleep(MICROS_PER_SECOND); /* For the folder's index. */
    assert_non_null(fetch(resolver, &arena, 2).data);
    assert_int_equal(count_versions(resolver, &arena, 2), 3);
    assert_null(fetch(resolver, &arena, 3).data); /* An absence that was asked for is kept. */
    leave_registry(resolver, &arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_safe_in_paths),
        cmocka_unit_test(the_cache_drops_what_is_old_unused_or_failed),
        cmocka_unit_test(threads_share_one_fetch),
        cmocka_unit_test(probing_ends_even_if_everything_exists),
        cmocka_unit_test(edited_and_new_files_are_seen_after_the_time_to_live),
        cmocka_unit_test(a_probe_s_absence_hides_no_version_that_is_published_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
