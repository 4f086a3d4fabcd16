#include "schemas/document/fold.h"

const struct outline outline_anything = {0};

enum combination { NARROW, WIDEN };

static bool admits(const struct outline *outline, unsigned types)
{
    return !outline->typed || (outline->types & types);
}

/* NARROW keeps the enum values that both sides have. WIDEN keeps all of them. */
static void combine_constants(struct workspace *work, const struct outline *a,
                              const struct outline *b, enum combination how, struct outline *out)
{
    const struct node **kept =
        workspace_new(work, const struct node *, a->constant_count + b->constant_count);
    for (size_t i = 0, k = 0; i < a->constant_count || k < b->constant_count;) {
        int order = i == a->constant_count   ? 1
                    : k == b->constant_count ? -1
                                             : constant_compare(a->constants[i], b->constants[k]);
        if (how == WIDEN || order == 0)
            kept[out->constant_count++] = order <= 0 ? a->constants[i] : b->constants[k];
        i += order <= 0;
        k += order >= 0;
    }
    out->constants = kept;
}

static const struct outline *narrow(struct workspace *work, const struct outline *a,
                                    const struct outline *b);

/* A property that `other` does not define takes whatever `other` allows under extra keys. */
static const struct outline *widen_lone(struct workspace *work, const struct outline *property,
                                        const struct outline *other)
{
    if (other->extras == EXTRAS_TYPED)
        return outline_widen(work, other->extra, property);
    return other->extras == EXTRAS_FORBIDDEN ? property : &outline_anything;
}

static void combine_properties(struct workspace *work, const struct outline *a,
                               const struct outline *b, enum combination how, struct outline *out)
{
    struct property *all =
        workspace_new(work, struct property, a->property_count + b->property_count);
    for (size_t i = 0, k = 0; i < a->property_count || k < b->property_count;) {
        int order = i == a->property_count ? 1
                    : k == b->property_count
                        ? -1
                        : view_compare(a->properties[i].key, b->properties[k].key);
        struct property left = order <= 0 ? a->properties[i++] : (struct property){0};
        struct property right = order >= 0 ? b->properties[k++] : (struct property){0};

        struct property *both = &all[out->property_count++];
        both->key = order <= 0 ? left.key : right.key;
        both->required =
            how == NARROW ? left.required || right.required : left.required && right.required;
        if (how == NARROW)
            both->outline = narrow(work, left.outline, right.outline);
        else if (left.outline && right.outline)
            both->outline = outline_widen(work, left.outline, right.outline);
        else if (left.outline)
            both->outline = widen_lone(work, left.outline, b);
        else if (right.outline)
            both->outline = widen_lone(work, right.outline, a);
    }
    out->properties = all;
}

static void narrow_extras(struct workspace *work, const struct outline *a, const struct outline *b,
                          struct outline *out)
{
    if (a->extras == EXTRAS_FORBIDDEN || b->extras == EXTRAS_FORBIDDEN) {
        out->extras = EXTRAS_FORBIDDEN;
        return;
    }
    out->extras = MAX(a->extras, b->extras);
    out->extra = narrow(work, a->extra, b->extra);
}

/* Returns an outline that admits the values that both admit. Neither has alternatives, and either
 * may be NULL. */
static const struct outline *narrow(struct workspace *work, const struct outline *a,
                                    const struct outline *b)
{
    if (!a || !b || workspace_exhausted(work))
        return a ? a : b;
    struct outline *out = workspace_new(work, struct outline, 1);
    out->typed = a->typed || b->typed;
    out->types = a->typed && b->typed ? a->types & b->types : a->types | b->types;
    out->description = a->description.data ? a->description : b->description;
    if (a->constants && b->constants) {
        combine_constants(work, a, b, NARROW, out);
    } else {
        out->constants = a->constants ? a->constants : b->constants;
        out->constant_count = a->constant_count + b->constant_count;
    }
    out->format = a->format ? a->format : b->format;
    out->minimum = extreme_bound(a->minimum, b->minimum, 1);
    out->maximum = extreme_bound(a->maximum, b->maximum, -1);
    out->multiple_of = extreme_bound(a->multiple_of, b->multiple_of, -1);
    out->fractional = a->fractional || b->fractional;
    out->items = narrow(work, a->items, b->items);
    combine_properties(work, a, b, NARROW, out);
    narrow_extras(work, a, b, out);
    return out;
}

/* The keywords for a type count only on a side that admits the type. Returns the side to copy them
 * from, or NULL if both sides admit the type and their keywords must be combined. */
static const struct outline *sole_side(const struct outline *a, const struct outline *b,
                                       unsigned types)
{
    if (admits(a, types))
        return admits(b, types) ? NULL : a;
    return admits(b, types) ? b : &outline_anything;
}

static void widen_numbers(const struct outline *a, const struct outline *b, struct outline *out)
{
    const struct outline *sole = sole_side(a, b, ADMITS_INTEGER | ADMITS_NUMBER);
    if (sole)
        a = b = sole;
    out->minimum = a->minimum && b->minimum ? extreme_bound(a->minimum, b->minimum, -1) : NULL;
    out->maximum = a->maximum && b->maximum ? extreme_bound(a->maximum, b->maximum, 1) : NULL;
    if (a->multiple_of && b->multiple_of && !number_compare(a->multiple_of, b->multiple_of)) {
        out->multiple_of = a->multiple_of;
        out->fractional = a->fractional;
    }
}

static void widen_objects(struct workspace *work, const struct outline *a, const struct outline *b,
                          struct outline *out)
{
    const struct outline *sole = sole_side(a, b, ADMITS_OBJECT), *extras_of = sole;
    if (sole) {
        out->properties = sole->properties;
        out->property_count = sole->property_count;
    } else {
        combine_properties(work, a, b, WIDEN, out);
        if (a->extras == EXTRAS_UNSTATED || b->extras == EXTRAS_UNSTATED)
            extras_of = &outline_anything;
        else if (a->extras == EXTRAS_ALLOWED || b->extras == EXTRAS_FORBIDDEN)
            extras_of = a;
        else if (b->extras == EXTRAS_ALLOWED || a->extras == EXTRAS_FORBIDDEN)
            extras_of = b;
    }
    out->extras = extras_of ? extras_of->extras : EXTRAS_TYPED;
    out->extra = extras_of ? extras_of->extra : outline_widen(work, a->extra, b->extra);
}

/* Only the items of a tuple still have alternatives when they are widened. */
static void join_alternatives(struct workspace *work, const struct outline *a,
                              const struct outline *b, struct outline *out)
{
    out->alternative_count = a->alternative_count + b->alternative_count;
    const struct outline **all =
        workspace_new(work, const struct outline *, out->alternative_count);
    memcpy(all, a->alternatives, a->alternative_count * sizeof *all);
    memcpy(all + a->alternative_count, b->alternatives, b->alternative_count * sizeof *all);
    out->alternatives = all;
}

const struct outline *outline_widen(struct workspace *work, const struct outline *a,
                                    const struct outline *b)
{
    if (workspace_exhausted(work))
        return a;
    struct outline *out = workspace_new(work, struct outline, 1);
    out->typed = a->typed && b->typed;
    out->types = out->typed ? a->types | b->types : 0;
    if (view_equal(a->description, b->description))
        out->description = a->description;
    if (a->constants && b->constants)
        combine_constants(work, a, b, WIDEN, out);
    if (a->alternative_count && b->alternative_count)
        join_alternatives(work, a, b, out);

    const struct outline *sole = sole_side(a, b, ADMITS_STRING);
    out->format = sole ? sole->format : a->format == b->format ? a->format : FORMAT_UNSTATED;
    sole = sole_side(a, b, ADMITS_ARRAY);
    if (sole)
        out->items = sole->items;
    else if (a->items && b->items)
        out->items = outline_widen(work, a->items, b->items);
    widen_numbers(a, b, out);
    widen_objects(work, a, b, out);
    return out;
}

static bool defines_properties(struct workspace *work, const struct outline *outline)
{
    work->spent += outline->property_count + outline->alternative_count;
    for (size_t i = 0; i < outline->property_count; i++)
        if (outline->properties[i].outline)
            return true;
    for (size_t i = 0; i < outline->alternative_count && !workspace_exhausted(work); i++)
        if (defines_properties(work, outline->alternatives[i]))
            return true;
    return false;
}

/* A column cannot hold keys that the schema does not name. So with `closing`, an object that names
 * some properties is treated as forbidding all others. That lets a property of one alternative keep
 * its type. */
static const struct outline *fold(struct workspace *work, const struct outline *outline,
                                  bool closing)
{
    if (!outline || workspace_exhausted(work))
        return outline;
    struct outline *base = workspace_new(work, struct outline, 1);
    *base = *outline;
    base->alternative_count = 0;
    base->items = fold(work, outline->items, closing);
    if (closing && (outline->types & ADMITS_OBJECT) && defines_properties(work, outline))
        base->extras = EXTRAS_FORBIDDEN;
    base->extra = base->extras == EXTRAS_TYPED ? fold(work, outline->extra, false) : NULL;

    struct property *properties = workspace_new(work, struct property, outline->property_count);
    for (size_t i = 0; i < outline->property_count; i++) {
        properties[i] = outline->properties[i];
        properties[i].outline = fold(work, properties[i].outline, closing);
    }
    base->properties = properties;

    const struct outline *any = base;
    for (size_t i = 0; i < outline->alternative_count && !workspace_exhausted(work); i++) {
        const struct outline *one =
            narrow(work, base, fold(work, outline->alternatives[i], closing));
        any = i ? outline_widen(work, any, one) : one;
    }
    return any;
}

const struct outline *outline_fold(struct workspace *work, const struct outline *outline)
{
    return fold(work, outline, true);
}
