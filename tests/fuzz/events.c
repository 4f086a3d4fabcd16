/* A file or a Kafka message, cut into events, each of which must end as a row that Parquet takes or
 * as a failed event that is JSON. */
#include "base/json_lexer.h"
#include "formats/parquet/row_group.h"
#include "loader/sources/files/framing.h"
#include "loader/sources/message.h"
#include "tests/fuzz/fuzz.h"
#include "transform/plain.h"
#include "transform/transformer.h"

enum { MAX_EVENT_BYTES = 6000 };

static void ignore_drops(void *context, struct view schema, size_t count, struct view example)
{
    (void)context, (void)schema, (void)count, (void)example;
}

static struct transformer *open_transformer(const struct transform_rules *rules)
{
    static const struct column_rules column_rules;
    static const struct table_limits snowplow, full = {.mapping = MAPPING_FULL};
    static struct arena arena;
    struct error err;
    struct resolver *resolver = resolver_new((struct retry_policy){.attempts = 1}, 1);
    REQUIRE(resolver_add(resolver, "examples/schemas", &err) == STATUS_OK);
    struct planner *planner = planner_new(resolver, &column_rules, atomic_columns(&arena),
                                          rules->adjusts_plain_fields ? &full : &snowplow);
    return transformer_new(planner, rules, ignore_drops, NULL);
}

static bool is_json(struct view text)
{
    struct text_index index = {0};
    text_index_build(&index, text);
    struct lexer lexer = lexer_over(&index, text);
    lex_skip(&lexer);
    bool valid = text_index_is_utf8(&index) && lex_finish(&lexer);
    text_index_release(&index);
    return valid;
}

static void transform_with(struct transformer *transformer, const struct chunk *chunk)
{
    static struct page_writer pages;
    transformer_begin(transformer, 1);
    for (size_t i = 0; i < chunk->events.count; i++) {
        struct event event = chunk_event_at(chunk, i);
        struct outcome outcome;
        struct error err;
        enum status status = transformer_run(transformer, &event, &outcome, &err);
        if (status == STATUS_OK) {
            struct row_group *group = row_group_new();
            struct row_batch batch = {0};
            row_batch_add(&batch, &outcome.row);
            row_group_add(group, &batch, &pages);
            row_batch_release(&batch);
            row_group_free(group);
        } else {
            REQUIRE(status == STATUS_BAD_EVENT && is_json(outcome.failed_event));
        }
    }
}

static void transform(const struct chunk *chunk)
{
    static const struct transform_rules rules[] = {
        {.max_event_bytes = MAX_EVENT_BYTES},
        {.max_event_bytes = MAX_EVENT_BYTES, .schema = "", .schema_field = "dataschema"},
        {.max_event_bytes = MAX_EVENT_BYTES, .assumes_utc = true, .adjusts_plain_fields = true},
    };
    static struct transformer *transformers[ARRAY_LEN(rules)];
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        transformers[i] = transformers[i] ? transformers[i] : open_transformer(&rules[i]);
        transform_with(transformers[i], chunk);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct view text = {(const char *)data, size};
    struct chunk chunk = {0};
    struct error err;
    bool is_confluent = size && !data[0];
    if (compression_of(text) == COMPRESSION_NONE && !is_confluent) {
        struct framer *framer = framer_new("input", MAX_EVENT_BYTES);
        framer_begin(framer, &chunk);
        buf_add_view(&chunk.bytes, text);
        if (framer_cut(framer, &chunk, true, &err) == STATUS_OK)
            transform(&chunk);
        framer_free(framer);
    } else {
        struct message message = {.max_event_bytes = MAX_EVENT_BYTES};
        message_start(&message, text, (struct origin){.source = "topic"});
        message_read(&message, &chunk, MAX_EVENT_BYTES);
        transform(&chunk);
        message_drop(&message);
    }
    chunk_release(&chunk);
    return 0;
}
