#include "schemas/view/select.h"

struct printer {
    struct buf *out;
    const struct engine *engine;
    int indent;
    /* The list whose items are being remade, or NULL. Only the feeds within it count. */
    const struct feed *list;
};

static void add(const struct printer *printer, const char *text)
{
    buf_add_string(printer->out, text);
}

static void add_name(const struct printer *printer, const char *name)
{
    engine_add_name(printer->engine, view_of(name), printer->out);
}

static void add_string(const struct printer *printer, const char *text)
{
    engine_add_string(printer->engine, view_of(text), printer->out);
}

static void new_line(const struct printer *printer, bool after_comma)
{
    buf_printf(printer->out, "%s\n%*s", after_comma ? "," : "", 2 * printer->indent, "");
}

/* The first feed, from `feed` on, that lies within the printer's list. NULL if there is none. */
static const struct feed *in_scope(const struct printer *printer, const struct feed *feed)
{
    for (; feed; feed = feed->next)
        for (const struct feed *around = feed->parent;; around = around->parent) {
            if (around == printer->list)
                return feed;
            if (!around)
                break;
        }
    return NULL;
}

/* Numbers the variables of nested lists. */
static int depth_of(const struct feed *feed)
{
    return feed ? (feed->field->type == TYPE_LIST) + depth_of(feed->parent) : 0;
}

static void add_path(const struct printer *printer, const struct feed *feed)
{
    if (feed->parent && feed->parent == printer->list) {
        buf_printf(printer->out, "_item%d", depth_of(printer->list));
    } else if (feed->parent && feed->version) {
        add_string(printer, feed->version);
    } else if (!feed->parent) {
        engine_add_object_name(printer->engine, view_of(feed->field->name), printer->out);
    } else if (printer->engine->kind == ENGINE_SNOWFLAKE) {
        add_path(printer, feed->parent);
        add(printer, "[");
        add_string(printer, feed->field->name);
        add(printer, "]");
    } else {
        add_path(printer, feed->parent);
        add(printer, ".");
        add_name(printer, feed->field->name);
    }
}

static void add_type(const struct printer *printer, const struct consolidated *place)
{
    const struct engine *engine = printer->engine;
    if (field_is_leaf(&place->type)) {
        engine_add_leaf_type(engine, &place->type, printer->out);
        return;
    }
    enum type type = place->type.type;
    struct brackets brackets = type == TYPE_LIST  ? engine->list_type
                               : type == TYPE_MAP ? engine->map_type
                                                  : engine->struct_type;
    add(printer, brackets.open);
    for (const struct consolidated *child = place->children; child; child = child->next) {
        if (type == TYPE_STRUCT) {
            add_name(printer, child->type.name);
            add(printer, " ");
        }
        add_type(printer, child);
        add(printer, child->next ? ", " : "");
    }
    add(printer, brackets.close);
}

/* Ends a CAST. */
static void add_cast_type(const struct printer *printer, const struct consolidated *place)
{
    add(printer, " AS ");
    add_type(printer, place);
    add(printer, ")");
}

/* Whether `field` has just the type of `place`, down to the order of its fields. */
static bool has_type(const struct field *field, const struct consolidated *place)
{
    if (field->type != place->type.type || field->precision != place->type.precision ||
        field->scale != place->type.scale)
        return false;
    const struct consolidated *child = place->children;
    for (size_t i = 0; i < field->child_count; i++, child = child->next)
        if (!child || strcmp(field->children[i]->name, child->type.name) != 0 ||
            !has_type(field->children[i], child))
            return false;
    return !child;
}

static void add_value(struct printer printer, const struct consolidated *place);

static void add_member(struct printer printer, const struct consolidated *member)
{
    switch (printer.engine->kind) {
    case ENGINE_DUCKDB:
        add_name(&printer, member->type.name);
        add(&printer, " := ");
        add_value(printer, member);
        break;
    case ENGINE_SNOWFLAKE: /* An object takes a structured value only as a VARIANT. */
        add_string(&printer, member->type.name);
        add(&printer, ", CAST(");
        add_value(printer, member);
        add(&printer, " AS VARIANT)");
        break;
    case ENGINE_TRINO:
        add_value(printer, member);
        break;
    default:
        add_value(printer, member);
        add(&printer, " AS ");
        add_name(&printer, member->type.name);
    }
}

/* Snowflake's members get their types from a cast, and Trino's their names. */
static void add_struct(struct printer printer, const struct consolidated *place)
{
    static const char *const constructors[ENGINE_COUNT] = {
        "STRUCT", "STRUCT_PACK", "OBJECT_CONSTRUCT_KEEP_NULL", "STRUCT", "ROW"};
    enum engine_kind kind = printer.engine->kind;
    bool needs_cast = kind == ENGINE_SNOWFLAKE || kind == ENGINE_TRINO;
    buf_printf(printer.out, "%s%s(", needs_cast ? "CAST(" : "", constructors[kind]);
    printer.indent++;
    for (const struct consolidated *child = place->children; child; child = child->next) {
        new_line(&printer, child != place->children);
        add_member(printer, child);
    }
    add(&printer, ")");
    if (needs_cast)
        add_cast_type(&printer, place);
}

/* The items of one list, with the type that `place` gives them. */
static void add_items(struct printer printer, const struct consolidated *place,
                      const struct feed *list)
{
    struct printer inner = printer;
    inner.list = list;
    int depth = depth_of(list);
    if (has_type(list->field, place)) {
        add_path(&printer, list);
    } else if (printer.engine->kind == ENGINE_BIGQUERY) {
        add(&printer, "ARRAY(SELECT ");
        add_value(inner, place->children);
        add(&printer, " FROM UNNEST(");
        add_path(&printer, list);
        buf_printf(printer.out, ") AS _item%d WITH OFFSET AS _index%d ORDER BY _index%d)", depth,
                   depth, depth);
    } else if (printer.engine->kind == ENGINE_DUCKDB) {
        add(&printer, "[");
        add_value(inner, place->children);
        buf_printf(printer.out, " FOR _item%d IN ", depth);
        add_path(&printer, list);
        add(&printer, "]");
    } else {
        add(&printer, "TRANSFORM(");
        add_path(&printer, list);
        buf_printf(printer.out, ", _item%d -> ", depth);
        add_value(inner, place->children);
        add(&printer, ")");
    }
}

/* An event may have entities in several columns, so lists are joined, not chosen from. */
static void add_lists(struct printer printer, const struct consolidated *place,
                      const struct feed *first)
{
    /* Snowflake joins only two lists at a time, and only a typed list to a typed list. */
    bool is_snowflake = printer.engine->kind == ENGINE_SNOWFLAKE;
    size_t calls = 0;
    printer.indent++;
    for (const struct feed *feed = first, *next; feed; feed = next) {
        next = in_scope(&printer, feed->next);
        add(&printer, feed == first ? "" : ",");
        if (feed == first || (is_snowflake && next)) {
            buf_printf(printer.out, "%s(", printer.engine->concat);
            calls++;
        }
        new_line(&printer, false);
        add(&printer, "COALESCE(");
        add_items(printer, place, feed);
        buf_printf(printer.out, ", %s%s", is_snowflake ? "CAST(" : "", printer.engine->empty_list);
        if (is_snowflake)
            add_cast_type(&printer, place);
        add(&printer, ")");
    }
    while (calls--)
        add(&printer, ")");
}

/* Engines do not agree on which type holds both an integer and a decimal, so the cast is explicit.
 */
static void add_as_type(const struct printer *printer, const struct feed *feed,
                        const struct consolidated *place)
{
    bool needs_cast = !feed || !has_type(feed->field, place);
    add(printer, needs_cast ? "CAST(" : "");
    if (feed)
        add_path(printer, feed);
    else
        add(printer, "NULL");
    if (needs_cast)
        add_cast_type(printer, place);
}

static void add_value(struct printer printer, const struct consolidated *place)
{
    const struct feed *first = in_scope(&printer, place->feeds);
    bool is_alone = first && !in_scope(&printer, first->next);
    bool is_whole = field_is_leaf(&place->type) || place->type.type == TYPE_MAP;
    if (!first || (is_alone && (is_whole || has_type(first->field, place)))) {
        add_as_type(&printer, first, place);
    } else if (is_whole) {
        for (const struct feed *feed = first; feed; feed = in_scope(&printer, feed->next)) {
            add(&printer, feed == first ? "COALESCE(" : ", ");
            add_as_type(&printer, feed, place);
        }
        add(&printer, ")");
    } else if (is_alone && place->type.type == TYPE_LIST) {
        add_items(printer, place, first);
    } else {
        add(&printer, printer.engine->choose);
        for (const struct feed *feed = first; feed; feed = in_scope(&printer, feed->next)) {
            add(&printer, feed == first ? "(" : " AND ");
            add_path(&printer, feed);
            add(&printer, " IS NULL");
        }
        add(&printer, ", NULL, ");
        if (place->type.type == TYPE_STRUCT)
            add_struct(printer, place);
        else
            add_lists(printer, place, first);
        add(&printer, ")");
    }
}

void buf_add_select(struct buf *out, const struct engine *engine,
                    const struct consolidated *columns)
{
    struct printer printer = {out, engine, .indent = 1};
    add(&printer, "SELECT");
    for (const struct consolidated *column = columns; column; column = column->next) {
        new_line(&printer, column != columns);
        add_value(printer, column);
        if (column->feeds->next || strcmp(column->feeds->field->name, column->type.name) != 0) {
            add(&printer, " AS ");
            engine_add_object_name(engine, view_of(column->type.name), out);
        }
    }
}
