/* Loosens each keyword that a value breaks, by no more than the value needs. */
#include "base/utf8.h"
#include "schemas/infer/widening.h"
#include "schemas/validation/multiples.h"

/* One subschema, applied to one value. */
struct fitting {
    struct widening *widening;
    const struct rule *rule;
    const struct node *value;
};

static const struct node *keyword(const struct fitting *fitting, const char *name)
{
    return subschema_keyword(fitting->rule->source, name);
}

/* `change` and `subject` make up the note, if this is the node's first edit. */
static struct edit *make_edit(const struct fitting *fitting, const struct node *node,
                              enum edit_kind kind, const char *change, struct view subject)
{
    struct edit *edit = edit_of(fitting->widening->edits, node);
    if (!edit->kind)
        note_change(fitting->widening, fitting->rule, "%s '%.*s'", change,
                    VIEW_ARG(utf8_head(subject, 50)));
    edit->kind = kind;
    return edit;
}

static void remove_keyword(const struct fitting *fitting, const char *name)
{
    const struct node *node = keyword(fitting, name);
    if (node)
        make_edit(fitting, node, EDIT_REMOVE, "has lost its", node->key);
}

static int compare_numbers(struct view a, struct view b)
{
    struct number left, right;
    return number_parse(a, &left) && number_parse(b, &right) ? number_compare(&left, &right) : 0;
}

/* `side` is 1 for an upper bound, and -1 for a lower one. A bound is moved and not removed, since
 * under the mapping `snowplow` it decides the column's type. */
static void move_bound(const struct fitting *fitting, const char *name, int side,
                       struct view number)
{
    const struct node *bound = keyword(fitting, name);
    if (!node_is(bound, NODE_NUMBER) || side * compare_numbers(number, bound->text) <= 0)
        return;
    struct edit *edit =
        make_edit(fitting, bound, EDIT_TEXT, side > 0 ? "has a higher" : "has a lower", bound->key);
    if (!edit->text.len || side * compare_numbers(number, buf_view(&edit->text)) > 0) {
        edit->text.len = 0;
        buf_add_view(&edit->text, number);
    }
}

static void admit_count(const struct fitting *fitting, const char *least, const char *most,
                        size_t count)
{
    struct view number = view_of(arena_printf(&fitting->widening->scratch, "%zu", count));
    move_bound(fitting, least, -1, number);
    move_bound(fitting, most, 1, number);
}

/* In draft 4, the exclusive keyword is a flag on the other. */
static void admit_on_side(const struct fitting *fitting, const char *name,
                          const char *exclusive_name, int side)
{
    const struct node *limit = keyword(fitting, exclusive_name);
    if (node_is(limit, NODE_BOOLEAN))
        limit = view_is(limit->text, "true") ? keyword(fitting, name) : NULL;
    if (limit && side * compare_numbers(fitting->value->text, limit->text) >= 0)
        remove_keyword(fitting, exclusive_name);
    move_bound(fitting, name, side, fitting->value->text);
}

static void admit_number(const struct fitting *fitting)
{
    const struct bound *factor = &fitting->rule->multiple_of;
    struct number number = constant_number(fitting->value);
    admit_on_side(fitting, "minimum", "exclusiveMinimum", -1);
    admit_on_side(fitting, "maximum", "exclusiveMaximum", 1);
    if (factor->text.data && !is_multiple(&number, &factor->value, &fitting->widening->scratch))
        remove_keyword(fitting, "multipleOf");
}

static void admit_string(const struct fitting *fitting)
{
    const struct rule *rule = fitting->rule;
    struct view text = fitting->value->text;
    admit_count(fitting, "minLength", "maxLength", utf8_length(text));
    if (rule->format && !rule->format->accepts(text))
        remove_keyword(fitting, "format");
    if (rule->pattern &&
        pattern_find(rule->pattern, fitting->widening->matcher, text) != MATCH_FOUND)
        remove_keyword(fitting, "pattern");
}

/* Later drafts do not assert a format, but the column is still a date or a timestamp. */
static void admit_time(const struct fitting *fitting)
{
    struct view text = fitting->value->text;
    enum string_format format =
        string_format_named(node_get_string(fitting->rule->source->node, "format"));
    int64_t time;
    if (format == FORMAT_DATE ? !parse_date(text, &time)
                              : format == FORMAT_DATE_TIME &&
                                    !parse_timestamp(text, fitting->widening->book->times, &time))
        remove_keyword(fitting, "format");
}

static void admit_object(const struct fitting *fitting)
{
    const struct node *required = keyword(fitting, "required");
    admit_count(fitting, "minProperties", "maxProperties", fitting->value->count);
    if (!node_is(required, NODE_ARRAY))
        return;
    struct map present = MAP_INIT;
    NODE_EACH (member, fitting->value)
        map_put(&present, member->key, (void *)member);
    NODE_EACH (name, required)
        if (!map_get(&present, name->text))
            make_edit(fitting, name, EDIT_REMOVE, "no longer requires", name->text);
    map_release(&present, NULL);
}

static void admit_type(const struct fitting *fitting)
{
    const struct node *node = keyword(fitting, "type");
    unsigned type = constant_type(fitting->value), admitted = fitting->rule->types;
    if (!node || admitted & type)
        return;
    struct edit *edit = edit_of(fitting->widening->edits, node);
    if (!(edit->sketch.types & type))
        note_change(fitting->widening, fitting->rule, "may be of type %s",
                    type_names[__builtin_ctz(type)]);
    edit->kind = EDIT_TYPES;
    edit->sketch.types |= admitted | type;
}

static void admit_constant(const struct fitting *fitting)
{
    struct widening *widening = fitting->widening;
    const struct node *list = keyword(fitting, "enum"), *constant = keyword(fitting, "const");
    if (constant && constant_compare(constant, fitting->value) == 0)
        return;
    if (list) {
        remove_keyword(fitting, "const");
        NODE_EACH (item, list)
            if (constant_compare(item, fitting->value) == 0)
                return;
    }
    const struct node *node = list ? list : constant;
    if (!node)
        return;
    widening->name.len = 0;
    buf_add_view(&widening->name, VIEW_OF_OBJECT(node));
    buf_add_canonical(&widening->name, fitting->value, NULL);
    if (map_get(&widening->constants, buf_view(&widening->name)))
        return;
    map_put(&widening->constants, buf_view(&widening->name), widening);
    struct edit *edit =
        make_edit(fitting, node, EDIT_CONSTANTS, "has more values in", VIEW("enum"));
    buf_add_char(&edit->text, ',');
    buf_add_canonical(&edit->text, fitting->value, NULL);
}

void loosen_keywords(struct widening *widening, const struct rule *rule, const struct node *value)
{
    const struct fitting fitting = {widening, rule, value};
    if (value->kind == NODE_STRING)
        admit_time(&fitting);
    if (widening->is_valid)
        return;
    admit_type(&fitting);
    admit_constant(&fitting);
    if (value->kind == NODE_STRING)
        admit_string(&fitting);
    else if (value->kind == NODE_NUMBER)
        admit_number(&fitting);
    else if (value->kind == NODE_ARRAY)
        admit_count(&fitting, "minItems", "maxItems", value->count);
    else if (value->kind == NODE_OBJECT)
        admit_object(&fitting);
}
