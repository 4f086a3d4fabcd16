#include "schemas/types/declared.h"

enum { ADMITS_NUMBERS = ADMITS_INTEGER | ADMITS_NUMBER };

/* The targets of the references that led to a schema, innermost first. */
struct trail {
    const struct node *target;
    int depth;
    const struct trail *outer;
};

enum term_kind {
    TERM_SCHEMA,
    TERM_BOTH,
    TERM_EITHER,
    TERM_PERHAPS, /* `a` applies in some alternatives, and nothing in the others. */
};

struct term {
    enum term_kind kind;
    const struct node *schema; /* NULL admits anything. */
    const struct trail *trail;
    const struct term *a, *b;
};

static const struct term any_value = {TERM_SCHEMA, .schema = NULL};
static const struct declared anything = {.types = ADMITS_ANYTHING};

static const struct term *new_term(struct term_reader *reader, struct term value)
{
    struct term *term = workspace_new(&reader->work, struct term, 1);
    *term = value;
    return term;
}

static const struct term *term_of(struct term_reader *reader, const struct node *schema,
                                  const struct trail *trail)
{
    return schema ? new_term(reader, (struct term){TERM_SCHEMA, schema, .trail = trail}) : NULL;
}

static const struct term *combine(struct term_reader *reader, enum term_kind kind,
                                  const struct term *a, const struct term *b)
{
    return a && b ? new_term(reader, (struct term){kind, .a = a, .b = b}) : a ? a : b;
}

const struct term *term_either(struct term_reader *reader, const struct term *a,
                               const struct term *b)
{
    return combine(reader, TERM_EITHER, a, b);
}

static const struct term *perhaps(struct term_reader *reader, const struct term *term)
{
    if (!term || term->kind == TERM_PERHAPS)
        return term;
    return new_term(reader, (struct term){TERM_PERHAPS, .a = term});
}

/* Combines `count` schemas from `*next` on. A balanced tree keeps the recursion shallow. */
static const struct term *combine_run(struct term_reader *reader, enum term_kind kind,
                                      const struct node **next, size_t count,
                                      const struct trail *trail)
{
    if (count == 1) {
        const struct node *schema = *next;
        *next = schema->next;
        return term_of(reader, schema, trail);
    }
    const struct term *half = combine_run(reader, kind, next, count / 2, trail);
    return combine(reader, kind, half, combine_run(reader, kind, next, count - count / 2, trail));
}

/* Combines the items or members of one of the schema's keywords. */
static const struct term *combine_keyword(struct term_reader *reader, enum term_kind kind,
                                          const struct term *of, const char *keyword)
{
    const struct node *schemas = node_get(of->schema, keyword);
    const struct node *next = schemas ? schemas->first : NULL;
    return next ? combine_run(reader, kind, &next, schemas->count, of->trail) : NULL;
}

static const struct term *keyword_term(struct term_reader *reader, const struct term *of,
                                       const char *keyword)
{
    return term_of(reader, node_get_stated(of->schema, keyword), of->trail);
}

static const struct term *enter(struct term_reader *reader, const struct node *target, int depth,
                                const struct trail *outer)
{
    struct trail *trail = workspace_new(&reader->work, struct trail, 1);
    *trail = (struct trail){target, depth, outer};
    return term_of(reader, target, trail);
}

const struct term *term_of_root(struct term_reader *reader)
{
    return enter(reader, reader->bundle->document->doc.root, 0, NULL);
}

static unsigned read_types(struct term_reader *reader, const struct node *schema)
{
    const struct node *type = node_get(schema, "type"), *constant = node_get(schema, "const");
    const struct node *constants = node_get(schema, "enum");
    unsigned named = type ? type_named(type) : 0, listed = 0;
    if (type)
        NODE_EACH (name, type)
            named |= type_named(name);
    if (node_is(constants, NODE_ARRAY))
        NODE_EACH (one, constants)
            listed |= constant_type(one);
    reader->work.spent += (type ? type->count : 0) + (constants ? constants->count : 0);
    if (constant)
        listed = constant_type(constant);
    if (listed & ADMITS_NUMBER)
        listed |= ADMITS_INTEGER;
    /* A number stays a number even if all its constants are whole: the next one may not be. */
    if (named & ADMITS_NUMBER) {
        named |= ADMITS_INTEGER;
        listed |= listed & ADMITS_INTEGER ? ADMITS_NUMBER : 0;
    }
    return (named ? named : ADMITS_ANYTHING) & (listed ? listed : ADMITS_ANYTHING);
}

static const struct number *read_number(struct term_reader *reader, const struct node *schema,
                                        const char *keyword)
{
    const struct node *value = node_get(schema, keyword);
    if (!node_is(value, NODE_NUMBER))
        return NULL;
    struct number *number = workspace_new(&reader->work, struct number, 1);
    *number = constant_number(value);
    return number;
}

static bool is_false(const struct node *schema)
{
    return node_is(schema, NODE_BOOLEAN) && view_is(schema->text, "false");
}

/* A tuple becomes a list whose items admit what any position does. */
static const struct term *read_items(struct term_reader *reader, const struct term *of)
{
    bool is_tuple = node_is(node_get(of->schema, "items"), NODE_ARRAY);
    return term_either(reader,
                       combine_keyword(reader, TERM_EITHER, of, is_tuple ? "items" : "prefixItems"),
                       keyword_term(reader, of, is_tuple ? "additionalItems" : "items"));
}

static int compare_properties(const void *left, const void *right)
{
    const struct declared_property *a = left, *b = right;
    return view_compare(a->key, b->key);
}

static void read_properties(struct term_reader *reader, const struct term *of, struct declared *out)
{
    const struct node *defined = node_get(of->schema, "properties");
    const struct node *required = node_get(of->schema, "required");
    size_t count = 0;
    const struct node **members = node_is(defined, NODE_OBJECT)
                                      ? node_sorted_members(&reader->work.arena, defined, &count)
                                      : NULL;
    struct declared_property *all = workspace_new(&reader->work, struct declared_property,
                                                  count + (required ? required->count : 0));
    out->has_properties = count;
    for (size_t i = 0; i < count; i++)
        all[i] = (struct declared_property){members[i]->key,
                                            .term = term_of(reader, members[i], of->trail)};
    if (node_is(required, NODE_ARRAY))
        NODE_EACH (key, required)
            all[count++] = (struct declared_property){key->text, .required = true};

    qsort(all, count, sizeof *all, compare_properties);
    for (size_t i = 0; i < count; i++) {
        if (!i || !view_equal(all[i].key, all[out->property_count - 1].key))
            all[out->property_count++] = all[i];
        struct declared_property *kept = &all[out->property_count - 1];
        kept->required |= all[i].required;
        kept->term = kept->term ? kept->term : all[i].term;
    }
    out->properties = all;
}

static void read_others(struct term_reader *reader, const struct term *of, struct declared *out)
{
    const struct node *rest = node_get_stated(of->schema, "additionalProperties");
    rest = rest ? rest : node_get_stated(of->schema, "unevaluatedProperties");
    out->is_closed = is_false(rest);
    out->others = combine_keyword(reader, TERM_EITHER, of, "patternProperties");
    if (rest && rest->count) /* Neither `true` nor `{}` declares anything. */
        out->others = term_either(reader, out->others, term_of(reader, rest, of->trail));
    else if (out->others && !out->is_closed)
        out->others = &any_value;
}

static struct declared read_own_keywords(struct term_reader *reader, const struct term *of)
{
    struct declared own = {
        .types = is_false(of->schema) ? 0 : read_types(reader, of->schema),
        .description = node_get_string(of->schema, "description"),
        .format = string_format_named(node_get_string(of->schema, "format")),
        .minimum = read_number(reader, of->schema, "minimum"),
        .maximum = read_number(reader, of->schema, "maximum"),
        .multiple_of = read_number(reader, of->schema, "multipleOf"),
        .items = read_items(reader, of),
    };
    read_properties(reader, of, &own);
    read_others(reader, of, &own);
    return own;
}

/* A property that only one alternative names. In the `other`, the key is one of the others. */
static const struct term *lone_property(struct term_reader *reader, const struct term *term,
                                        const struct declared *other)
{
    return term && other->others ? term_either(reader, term, other->others) : perhaps(reader, term);
}

static void combine_properties(struct term_reader *reader, enum term_kind kind,
                               const struct declared *a, const struct declared *b,
                               struct declared *out)
{
    static const struct declared_property none = {0};
    struct declared_property *all = workspace_new(&reader->work, struct declared_property,
                                                  a->property_count + b->property_count);
    size_t count = 0;
    for (size_t i = 0, k = 0; i < a->property_count || k < b->property_count; count++) {
        int order = i == a->property_count ? 1
                    : k == b->property_count
                        ? -1
                        : view_compare(a->properties[i].key, b->properties[k].key);
        struct declared_property left = order <= 0 ? a->properties[i++] : none;
        struct declared_property right = order >= 0 ? b->properties[k++] : none;
        all[count].key = order <= 0 ? left.key : right.key;
        all[count].required =
            kind == TERM_BOTH ? left.required || right.required : left.required && right.required;
        all[count].term = combine(reader, kind, left.term, right.term);
        if (kind == TERM_EITHER && !(left.term && right.term))
            all[count].term = lone_property(reader, all[count].term, left.term ? b : a);
    }
    out->properties = all;
    out->property_count = count;
    out->has_properties = a->has_properties || b->has_properties;
}

/* The keywords for a type count only on a side that admits the type. Returns the side to take them
 * from, or NULL if both sides count. */
static const struct declared *sole_side(const struct declared *a, const struct declared *b,
                                        unsigned types)
{
    return !(a->types & types) ? b : !(b->types & types) ? a : NULL;
}

/* Beside an alternative with a `type`, one with only `properties` is taken for an object. */
static unsigned types_beside(const struct declared *side, const struct declared *other)
{
    bool is_object = side->types == ADMITS_ANYTHING && side->has_properties;
    return is_object && other->types != ADMITS_ANYTHING ? ADMITS_OBJECT | ADMITS_NULL : side->types;
}

static void widen_scalars(const struct declared *a, const struct declared *b, struct declared *out)
{
    out->types = types_beside(a, b) | types_beside(b, a);
    const struct declared *sole = sole_side(a, b, ADMITS_STRING);
    out->format = sole ? sole->format : a->format == b->format ? a->format : FORMAT_UNSTATED;
    sole = sole_side(a, b, ADMITS_NUMBERS);
    if (sole)
        a = b = sole;
    out->minimum = a->minimum && b->minimum ? extreme_bound(a->minimum, b->minimum, -1) : NULL;
    out->maximum = a->maximum && b->maximum ? extreme_bound(a->maximum, b->maximum, 1) : NULL;
    out->multiple_of = NULL;
    if (a->multiple_of && b->multiple_of) /* The one with more decimal places. */
        out->multiple_of =
            (a->multiple_of->exponent < b->multiple_of->exponent ? a : b)->multiple_of;
}

static void narrow_scalars(const struct declared *a, const struct declared *b, struct declared *out)
{
    /* What only some alternatives say must not narrow what holds for all. */
    if (a->is_tentative != b->is_tentative) {
        const struct declared *firm = a->is_tentative ? b : a;
        out->is_tentative = firm->types == ADMITS_ANYTHING;
        if (!out->is_tentative)
            a = b = firm;
    }
    out->types = a->types & b->types;
    out->format = a->format ? a->format : b->format;
    out->minimum = extreme_bound(a->minimum, b->minimum, 1);
    out->maximum = extreme_bound(a->maximum, b->maximum, -1);
    out->multiple_of = a->multiple_of ? a->multiple_of : b->multiple_of;
}

static struct declared combine_notes(const struct declared *a, const struct declared *b)
{
    return (struct declared){
        .description = a->description.data ? a->description : b->description,
        .is_referred = a->is_referred || b->is_referred,
        .is_recursive = a->is_recursive || b->is_recursive,
        .is_tentative = a->is_tentative || b->is_tentative,
    };
}

static struct declared both(struct term_reader *reader, struct declared a, struct declared b)
{
    struct declared out = combine_notes(&a, &b);
    (a.is_tentative && b.is_tentative ? widen_scalars : narrow_scalars)(&a, &b, &out);
    out.items = combine(reader, TERM_BOTH, a.items, b.items);
    out.others = combine(reader, TERM_BOTH, a.others, b.others);
    out.is_closed = a.is_closed || b.is_closed;
    combine_properties(reader, TERM_BOTH, &a, &b, &out);
    return out;
}

static const struct term *others_or_anything(const struct declared *side)
{
    return side->others || side->is_closed ? side->others : &any_value;
}

static struct declared either(struct term_reader *reader, struct declared a, struct declared b)
{
    struct declared out = combine_notes(&a, &b);
    widen_scalars(&a, &b, &out);
    const struct declared *sole = sole_side(&a, &b, ADMITS_ARRAY);
    out.items = sole                 ? sole->items
                : a.items && b.items ? term_either(reader, a.items, b.items)
                                     : NULL;

    sole = sole_side(&a, &b, ADMITS_OBJECT);
    if (sole) {
        combine_properties(reader, TERM_BOTH, sole, &anything, &out);
        out.others = sole->others;
        out.is_closed = sole->is_closed;
        return out;
    }
    combine_properties(reader, TERM_EITHER, &a, &b, &out);
    if (a.others || b.others)
        out.others = term_either(reader, others_or_anything(&a), others_or_anything(&b));
    out.is_closed = a.is_closed && b.is_closed;
    return out;
}

static struct declared tentatively(struct term_reader *reader, struct declared declared)
{
    /* That one alternative forbids the value says nothing of the value in the others. */
    if (!declared.types)
        return anything;
    declared.is_tentative = true;
    declared.items = perhaps(reader, declared.items);
    declared.others = perhaps(reader, declared.others);
    combine_properties(reader, TERM_EITHER, &declared, &anything, &declared);
    return declared;
}

static struct declared read_reference(struct term_reader *reader, const struct term *of, int depth)
{
    static const struct declared recursive = {ADMITS_ANYTHING, .is_recursive = true};
    const struct subschema *schema = bundle_find(reader->bundle, of->schema);
    if (schema && schema->dynamic_ref.keyword)
        return recursive;
    if (!schema || !schema->ref.keyword)
        return anything;
    if (!schema->ref.target) {
        reader->broken = reader->broken ? reader->broken : schema;
        return anything;
    }
    /* A loop that stays on one value, as between a base and its variants, adds nothing new. */
    const struct node *target = schema->ref.target->node;
    for (const struct trail *trail = of->trail; trail; trail = trail->outer, reader->work.spent++)
        if (trail->target == target)
            return trail->depth == depth ? anything : recursive;
    struct declared declared =
        declared_read(reader, enter(reader, target, depth, of->trail), depth);
    declared.is_referred = true;
    return declared;
}

/* The schemas that apply to a value only if it satisfies `if`, or has a certain key. */
static const struct term *conditions(struct term_reader *reader, const struct term *of)
{
    const struct term *test = keyword_term(reader, of, "if");
    const struct term *otherwise = keyword_term(reader, of, "else");
    if (test)
        test =
            term_either(reader, combine(reader, TERM_BOTH, test, keyword_term(reader, of, "then")),
                        otherwise ? otherwise : &any_value);
    const struct term *dependent =
        term_either(reader, combine_keyword(reader, TERM_EITHER, of, "dependencies"),
                    combine_keyword(reader, TERM_EITHER, of, "dependentSchemas"));
    return combine(reader, TERM_BOTH, test,
                   dependent ? term_either(reader, dependent, &any_value) : NULL);
}

static struct declared read_schema(struct term_reader *reader, const struct term *of, int depth)
{
    const struct term *parts[] = {
        combine_keyword(reader, TERM_BOTH, of, "allOf"),
        combine_keyword(reader, TERM_EITHER, of, "oneOf"),
        combine_keyword(reader, TERM_EITHER, of, "anyOf"),
        conditions(reader, of),
    };
    reader->work.spent += ARRAY_LEN(parts) * (size_t)of->schema->count;
    struct declared all =
        both(reader, read_own_keywords(reader, of), read_reference(reader, of, depth));
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        if (parts[i])
            all = both(reader, all, declared_read(reader, parts[i], depth));
    return all;
}

struct declared declared_read(struct term_reader *reader, const struct term *term, int depth)
{
    reader->work.spent += reader->nesting < MAX_NESTED_TERMS ? sizeof anything : WORKSPACE_BYTES;
    if (!term || (term->kind == TERM_SCHEMA && !term->schema) || workspace_exhausted(&reader->work))
        return anything;
    reader->nesting++;
    struct declared out = term->kind == TERM_SCHEMA ? read_schema(reader, term, depth)
                                                    : declared_read(reader, term->a, depth);
    if (term->kind == TERM_PERHAPS)
        out = tentatively(reader, out);
    else if (term->kind == TERM_BOTH)
        out = both(reader, out, declared_read(reader, term->b, depth));
    else if (term->kind == TERM_EITHER)
        out = either(reader, out, declared_read(reader, term->b, depth));
    reader->nesting--;
    return out;
}
