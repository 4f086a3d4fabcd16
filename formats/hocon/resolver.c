/* Merging and substitution, done lazily. To evaluate a node is to learn only what it is at its top:
 * a scalar, an array, an object or nothing. So a field can refer to its neighbours, and a value
 * that a later one hides is never looked at. To expand a node is to evaluate all of it.
 *
 * Each key has a stack of all that it was set to. While one layer is being evaluated, the key
 * stands for the layers below it, which is what `a = ${a} [1]` needs. */
#include "formats/hocon/node.h"

enum {
    MAX_CHAIN = 1000,       /* Evaluations that wait for each other, on the C stack. */
    MAX_EFFORT = 256 << 20, /* Bytes allocated or gone through. */
    MAX_EXPANDED_BYTES = 4 * HOCON_MAX_BYTES,
};

struct resolution {
    struct arena *arena;
    struct hocon_node *root;
    struct error *err;
    bool failed; /* Once set, every node evaluates to NULL. */
    size_t effort;
    int chain;
    size_t look_backs; /* How often a stack was seen without its top. */
};

/* Expansions share their parts, so one can stand for far more than the memory that it takes. */
struct expansion {
    struct hocon_value value;
    size_t bytes;
    int levels;
    bool complete;
};

static struct hocon_node *evaluate(struct resolution *state, struct hocon_node *node);

static bool refuse(struct resolution *state, const struct hocon_node *node, const char *problem)
{
    if (state->failed)
        return false;
    state->failed = true;
    error_set(state->err, "%s", problem);
    error_locate(state->err, node->origin);
    return true;
}

static bool afford(struct resolution *state, const struct hocon_node *node, size_t bytes)
{
    state->effort += bytes;
    if (state->effort > MAX_EFFORT)
        refuse(state, node, "substitutions make the settings too large");
    return !state->failed;
}

static void add_children(struct resolution *state, struct children *to,
                         const struct hocon_node *from)
{
    if (afford(state, from, (from->count + 1) * sizeof *from->children))
        for (size_t i = 0; i < from->count; i++)
            vec_push(to, from->children[i]);
}

/* Adds every layer of every key of an object. */
static void add_fields(struct resolution *state, struct children *to,
                       const struct hocon_node *object)
{
    for (size_t i = 0; i < object->count; i++)
        add_children(state, to, object->children[i].node);
}

static int compare_keys(const void *a, const void *b)
{
    return view_compare(((const struct child *)a)->key, ((const struct child *)b)->key);
}

static int compare_keys_then_places(const void *a, const void *b)
{
    const struct child *first = *(struct child *const *)a, *second = *(struct child *const *)b;
    int order = compare_keys(first, second);
    return order ? order : COMPARE(first, second);
}

/* A layer that comes again adds nothing, and would double the stack at each `a = ${a} {...}`. */
static struct hocon_node *stack_of(struct resolution *state, struct child *const *fields,
                                   size_t count)
{
    struct hocon_node *stack =
        node_new(state->arena, HOCON_NODE_STACK, fields[count - 1]->node->origin, NULL, 0);
    struct child *layer = arena_new(state->arena, struct child, count) + count;
    for (size_t i = count; i--;) {
        if (!fields[i]->node->stacked) {
            fields[i]->node->stacked = true;
            *--layer = *fields[i];
            stack->count++;
        }
    }
    for (size_t i = 0; i < count; i++)
        fields[i]->node->stacked = false;
    stack->children = layer;
    return stack;
}

/* The object that has these fields, the oldest first. */
static struct hocon_node *object_of(struct resolution *state, const struct hocon_node *source,
                                    struct child *fields, size_t count)
{
    if (!afford(state, source, (count + 1) * sizeof(struct hocon_node)))
        return NULL;
    VEC(struct child *) sorted = {0};
    struct children stacks = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&sorted, &fields[i]);
    vec_sort(&sorted, compare_keys_then_places);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_keys(sorted.items[first], sorted.items[end]))
            end++;
        struct hocon_node *stack = stack_of(state, sorted.items + first, end - first);
        vec_push(&stacks, (struct child){sorted.items[first]->key, stack});
    }
    struct hocon_node *object =
        node_new(state->arena, HOCON_NODE_OBJECT, source->origin, stacks.items, stacks.count);
    vec_release(&stacks);
    vec_release(&sorted);
    return object;
}

/* The value of a stack's lowest `count` layers: objects merge, down to the first layer that is not
 * an object. */
static struct hocon_node *evaluate_layers(struct resolution *state, struct hocon_node *stack,
                                          size_t count)
{
    struct hocon_node *top = NULL;
    size_t lowest = count, objects = 0;
    for (; lowest; lowest--) {
        struct hocon_node *layer = evaluate(state, stack->children[lowest - 1].node);
        top = top ? top : layer;
        if (layer && layer->kind != HOCON_NODE_OBJECT)
            break;
        objects += layer != NULL;
    }
    if (objects < 2)
        return top;

    struct children fields = {0};
    for (size_t i = lowest; i < count; i++) {
        struct hocon_node *layer = evaluate(state, stack->children[i].node);
        if (layer)
            add_fields(state, &fields, layer);
    }
    struct hocon_node *merged = object_of(state, top, fields.items, fields.count);
    vec_release(&fields);
    return merged;
}

static struct hocon_node *evaluate_stack(struct resolution *state, struct hocon_node *stack)
{
    if (stack->evaluated)
        return stack->result;
    size_t visible = 0;
    while (visible < stack->count && !stack->children[visible].node->busy)
        visible++;
    if (!afford(state, stack, visible * sizeof *stack->children))
        return NULL;
    struct hocon_node *result = evaluate_layers(state, stack, visible);
    if (visible < stack->count) {
        state->look_backs++;
    } else {
        stack->result = result;
        stack->evaluated = true;
    }
    return result;
}

static struct hocon_node *look_up(struct resolution *state, const struct child *keys, size_t count)
{
    struct hocon_node *at = state->root ? evaluate(state, state->root) : NULL;
    for (size_t i = 0; at && i < count; i++) {
        const struct child *found = NULL;
        if (at->kind == HOCON_NODE_OBJECT && at->count)
            found = bsearch(&keys[i], at->children, at->count, sizeof *keys, compare_keys);
        at = found ? evaluate(state, found->node) : NULL;
    }
    return at;
}

static struct hocon_node *evaluate_substitution(struct resolution *state, struct hocon_node *node)
{
    const struct child *keys = node->children + node->include_depth;
    size_t count = node->count - node->include_depth, look_backs = state->look_backs;
    struct hocon_node *found = look_up(state, node->children, node->count);
    if (!found && node->include_depth && look_backs == state->look_backs)
        found = look_up(state, keys, count);
    if (found)
        return found;

    struct buf name = BUF_INIT;
    buf_add_keys(&name, keys, count);
    const char *variable = getenv(buf_string(&name));
    if (variable) {
        found = node_scalar(state->arena, HOCON_STRING, node->origin, view_of(variable));
    } else if (!node->optional && refuse(state, node, "cannot resolve")) {
        error_append(state->err, " ${%s}: %s", name.data,
                     look_backs == state->look_backs
                         ? "no key and no environment variable has that name"
                         : "that key refers to itself through a cycle, and has no earlier value");
        error_hint(state->err, "give it a value, or write ${?%s} if it may be absent", name.data);
    }
    buf_release(&name);
    return found;
}

/* `parts` are evaluated, and all of one kind but for white space. */
static struct hocon_node *join(struct resolution *state, const struct hocon_node *node,
                               enum hocon_node_kind kind, const struct children *parts)
{
    struct children children = {0};
    struct buf text = BUF_INIT;
    VEC_EACH (part, parts) {
        if (kind == HOCON_NODE_OBJECT)
            add_fields(state, &children, part->node);
        else if (kind == HOCON_NODE_ARRAY)
            add_children(state, &children, part->node);
        else if (afford(state, node, 2 * part->node->text.len))
            buf_add_view(&text, part->node->text);
    }
    struct arena *arena = state->arena;
    struct hocon_node *joined;
    if (kind == HOCON_NODE_OBJECT)
        joined = object_of(state, node, children.items, children.count);
    else if (kind == HOCON_NODE_ARRAY)
        joined = node_new(arena, kind, node->origin, children.items, children.count);
    else
        joined = node_scalar(arena, HOCON_STRING, node->origin, arena_view(arena, buf_view(&text)));
    buf_release(&text);
    vec_release(&children);
    return joined;
}

static struct hocon_node *evaluate_concatenation(struct resolution *state, struct hocon_node *node)
{
    struct children parts = {0};
    enum hocon_node_kind kind = HOCON_NODE_SPACE;
    for (size_t i = 0; i < node->count; i++) {
        struct hocon_node *part = evaluate(state, node->children[i].node);
        if (!part)
            continue;
        if (kind == HOCON_NODE_SPACE)
            kind = part->kind;
        else if (part->kind != kind && part->kind != HOCON_NODE_SPACE)
            refuse(state, node, "text, arrays and objects cannot be joined with each other");
        vec_push(&parts, (struct child){.node = part});
    }
    struct hocon_node *result = NULL;
    if (parts.count == 1 && kind != HOCON_NODE_SPACE)
        result = parts.items[0].node;
    else if (parts.count && !state->failed)
        result = join(state, node, kind, &parts);
    vec_release(&parts);
    return result;
}

/* Returns a scalar, a space, an array or an object; or NULL if the node is undefined. */
static struct hocon_node *evaluate(struct resolution *state, struct hocon_node *node)
{
    if (state->failed)
        return NULL;
    if (node->kind == HOCON_NODE_STACK)
        return evaluate_stack(state, node);
    if (node->evaluated)
        return node->result;

    struct hocon_node *result = node;
    node->busy = true;
    if (++state->chain > MAX_CHAIN)
        refuse(state, node, "too many substitutions depend on each other");
    else if (node->kind == HOCON_NODE_FIELDS)
        result = object_of(state, node, node->children, node->count);
    else if (node->kind == HOCON_NODE_SUBSTITUTION)
        result = evaluate_substitution(state, node);
    else if (node->kind == HOCON_NODE_CONCATENATION)
        result = evaluate_concatenation(state, node);
    state->chain--;
    node->busy = false;
    node->evaluated = true;
    node->result = state->failed ? NULL : result;
    return node->result;
}

static const struct expansion *expand(struct resolution *state, struct hocon_node *written,
                                      int depth);

static void expand_children(struct resolution *state, const struct hocon_node *node, int depth)
{
    struct expansion *whole = node->expansion;
    struct hocon_member *members = arena_new(state->arena, struct hocon_member, node->count);
    whole->value.type = node->kind == HOCON_NODE_ARRAY ? HOCON_ARRAY : HOCON_OBJECT;
    whole->value.members = members;
    whole->levels = 1;
    for (size_t i = 0; i < node->count; i++) {
        const struct child *child = &node->children[i];
        const struct expansion *part = expand(state, child->node, depth + 1);
        if (part) {
            members[whole->value.count++] = (struct hocon_member){child->key, &part->value};
            whole->bytes += child->key.len + part->bytes;
            whole->levels = MAX(whole->levels, part->levels + 1);
        }
    }
}

/* `depth` counts the arrays and objects around the node. Returns NULL if the node is undefined. */
static const struct expansion *expand(struct resolution *state, struct hocon_node *written,
                                      int depth)
{
    struct hocon_node *node = evaluate(state, written);
    if (!node)
        return NULL;
    if (!node->expansion) {
        node->expansion = arena_new(state->arena, struct expansion, 1);
        node->expansion->value =
            (struct hocon_value){node->type, node->origin, node->text, NULL, 0};
        node->expansion->bytes = node->text.len + 2;
        if (depth > HOCON_MAX_DEPTH)
            refuse(state, written, "nested more than 64 levels deep, or in a cycle");
        else if (node->kind != HOCON_NODE_SCALAR)
            expand_children(state, node, depth);
        node->expansion->complete = true;
    }
    if (!node->expansion->complete)
        refuse(state, written, "substitutions form a cycle: a value would contain itself");
    if (depth + node->expansion->levels > HOCON_MAX_DEPTH)
        refuse(state, written, "nested more than 64 levels deep");
    if (node->expansion->bytes > MAX_EXPANDED_BYTES)
        refuse(state, written, "substitutions make the settings too large");
    return state->failed ? NULL : node->expansion;
}

enum status hocon_resolve(struct arena *arena, struct hocon_node *root, struct hocon_node *node,
                          const struct hocon_value **out, struct error *err)
{
    struct resolution state = {.arena = arena, .root = root, .err = err};
    const struct expansion *expansion = expand(&state, node, 0);
    *out = expansion ? &expansion->value : NULL;
    return state.failed ? STATUS_USAGE : STATUS_OK;
}
