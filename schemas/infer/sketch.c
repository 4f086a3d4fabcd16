#include "schemas/infer/sketch.h"

#include "base/json_write.h"

#define GUESS "No sample had a value here, so the type is a guess."

unsigned type_of_sample(const struct node *value)
{
    for (size_t i = 0; value->kind == NODE_NUMBER && i < value->text.len; i++)
        if (!starts_number(value->text.data[i]))
            return ADMITS_NUMBER;
    return constant_type(value);
}

static enum string_format format_of(struct view text, enum time_syntax times)
{
    int64_t time;
    /* A load also takes digits as nanoseconds, but in samples they are more likely an id. */
    if (!parse_date(view_head(text, strlen("2026-01-31")), &time))
        return FORMAT_OTHER;
    if (parse_date(text, &time))
        return FORMAT_DATE;
    return parse_timestamp(text, times, &time) ? FORMAT_DATE_TIME : FORMAT_OTHER;
}

static struct sketch *sketch_within(struct sketchbook *book, const struct sketch *parent)
{
    struct sketch *sketch = arena_new(&book->arena, struct sketch, 1);
    sketch->depth = parent->depth + 1;
    return sketch;
}

static bool has_data_in_keys(const struct sketch *object)
{
    return object->depth && object->property_count > SKETCH_MAX_KEYS;
}

void sketch_add_member(struct sketchbook *book, struct sketch *object, const struct node *member)
{
    book->name.len = 0;
    buf_add_view(&book->name, VIEW_OF_OBJECT(object));
    buf_add_view(&book->name, member->key);
    struct sketch *property = map_get(&book->properties, buf_view(&book->name));
    if (!property) {
        book->is_full |= book->properties.count == SKETCHES_MAX;
        if (book->is_full)
            return;
        property = sketch_within(book, object);
        property->types = ADMITS_NULL;
        property->key = arena_view(&book->arena, member->key);
        map_put(&book->properties, buf_view(&book->name), property);
        *(object->last ? &object->last->next : &object->first) = property;
        object->last = property;
        object->property_count++;
    }
    sketch_add(book, property, member);
}

void sketch_add(struct sketchbook *book, struct sketch *sketch, const struct node *value)
{
    sketch->types |= type_of_sample(value);
    if (value->kind == NODE_STRING && sketch->format != FORMAT_OTHER) {
        enum string_format format = format_of(value->text, book->times);
        sketch->format = !sketch->format || sketch->format == format ? format : FORMAT_OTHER;
    }
    if (sketch->depth >= SKETCH_MAX_DEPTH)
        return;
    if (value->kind == NODE_ARRAY && !sketch->items)
        sketch->items = sketch_within(book, sketch);
    NODE_EACH (child, value) {
        if (value->kind == NODE_ARRAY)
            sketch_add(book, sketch->items, child);
        else if (!has_data_in_keys(sketch))
            sketch_add_member(book, sketch, child);
    }
}

void sketchbook_release(struct sketchbook *book)
{
    map_release(&book->properties, NULL);
    buf_release(&book->name);
    arena_release(&book->arena);
}

void buf_add_type_keyword(struct buf *out, unsigned types)
{
    if (types & ADMITS_NUMBER)
        types &= ~ADMITS_INTEGER;
    bool is_list = types & (types - 1);
    buf_add_string(out, is_list ? "[" : "");
    for (int step = 1; types; step++) {
        int bit = step % TYPE_NAME_COUNT; /* Null has the first bit, but reads best last. */
        if (!(types & 1U << bit))
            continue;
        types &= ~(1U << bit);
        buf_printf(out, "\"%s\"%s", type_names[bit], types ? "," : "");
    }
    buf_add_string(out, is_list ? "]" : "");
}

void buf_add_sketched_properties(struct buf *out, const struct sketch *object)
{
    for (const struct sketch *property = object->first; property; property = property->next) {
        buf_add_json_string(out, property->key);
        buf_add_char(out, ':');
        buf_add_sketch(out, property);
        buf_add_string(out, property->next ? "," : "");
    }
}

/* A value of several types is stored as JSON, so nothing more is said of it. */
void buf_add_sketch(struct buf *out, const struct sketch *sketch)
{
    unsigned types = sketch->types & ~ADMITS_NULL;
    buf_add_string(out, "{\"type\":");
    buf_add_type_keyword(out, types ? sketch->types : ADMITS_STRING | ADMITS_NULL);
    if (!types) {
        buf_add_string(out, ",\"$comment\":\"" GUESS "\"");
    } else if (types == ADMITS_STRING && sketch->format != FORMAT_OTHER) {
        buf_printf(out, ",\"format\":\"%s\"", sketch->format == FORMAT_DATE ? "date" : "date-time");
    } else if (types == ADMITS_ARRAY && sketch->items) {
        buf_add_string(out, ",\"items\":");
        buf_add_sketch(out, sketch->items);
    } else if (types == ADMITS_OBJECT && sketch->first && !has_data_in_keys(sketch)) {
        buf_add_string(out, ",\"properties\":{");
        buf_add_sketched_properties(out, sketch);
        buf_add_char(out, '}');
    }
    buf_add_char(out, '}');
}

bool schema_is_guess(const struct node *schema)
{
    /* The user may have corrected the type, and left the comment. */
    const struct node *type = node_get(schema, "type");
    return view_is(node_get_string(schema, "$comment"), GUESS) && schema->count == 2 && type &&
           type->count == 2 && type_named(type->first) == ADMITS_STRING;
}
