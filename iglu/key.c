#include "iglu/key.h"

enum { VERSION_MAX_DIGITS = 9 };

static bool take_number(struct view *rest, bool allow_any, int32_t *out)
{
    struct view digits;
    if (!view_split(rest, '-', &digits))
        return false;
    if (view_is(digits, "*")) {
        *out = VERSION_ANY;
        return allow_any;
    }
    if (!digits.len || digits.len > VERSION_MAX_DIGITS || (digits.len > 1 && digits.data[0] == '0'))
        return false;
    *out = 0;
    for (size_t i = 0; i < digits.len; i++) {
        if (!is_digit(digits.data[i]))
            return false;
        *out = *out * 10 + (digits.data[i] - '0');
    }
    return true;
}

static bool read_version(struct view text, bool allow_any, struct version *out)
{
    return take_number(&text, allow_any, &out->model) &&
           take_number(&text, allow_any, &out->revision) &&
           take_number(&text, allow_any, &out->addition) && !text.data;
}

bool version_parse(struct view text, struct version *out)
{
    return read_version(text, false, out);
}

int version_compare(struct version a, struct version b)
{
    if (a.model != b.model)
        return COMPARE(a.model, b.model);
    if (a.revision != b.revision)
        return COMPARE(a.revision, b.revision);
    return COMPARE(a.addition, b.addition);
}

static bool take_part(struct view *rest, char *out, size_t size)
{
    struct view part;
    if (!view_split(rest, '/', &part) || !part.len || part.len >= size)
        return false;
    for (size_t i = 0; i < part.len; i++) {
        char c = out[i] = part.data[i];
        bool is_letter = (unsigned)((c | 0x20) - 'a') < 26;
        bool is_inner_dot = c == '.' && i > 0 && i + 1 < part.len;
        if (!is_letter && !is_digit(c) && c != '-' && c != '_' && !is_inner_dot)
            return false;
    }
    return true;
}

static bool read_key(struct view uri, bool allow_any, struct schema_key *out)
{
    memset(out, 0, sizeof *out);
    return view_skip(&uri, VIEW("iglu:")) && take_part(&uri, out->vendor, sizeof out->vendor) &&
           take_part(&uri, out->name, sizeof out->name) &&
           take_part(&uri, out->format, sizeof out->format) &&
           read_version(uri, allow_any, &out->version);
}

bool key_parse(struct view uri, struct schema_key *out)
{
    return read_key(uri, false, out);
}

bool keys_are_siblings(const struct schema_key *a, const struct schema_key *b)
{
    return !strcmp(a->name, b->name) && !strcmp(a->vendor, b->vendor) &&
           !strcmp(a->format, b->format);
}

bool keys_are_equal(const struct schema_key *a, const struct schema_key *b)
{
    return !version_compare(a->version, b->version) && keys_are_siblings(a, b);
}

struct schema_key key_sibling(const struct schema_key *key, struct version version)
{
    struct schema_key sibling = *key;
    sibling.version = version;
    return sibling;
}

bool criterion_parse(struct view uri, struct criterion *out)
{
    return read_key(uri, true, &out->pattern);
}

static bool part_matches(int32_t wanted, int32_t part)
{
    return wanted == VERSION_ANY || wanted == part;
}

bool criterion_matches(const struct criterion *criterion, const struct schema_key *key)
{
    struct version wanted = criterion->pattern.version;
    return keys_are_siblings(&criterion->pattern, key) &&
           part_matches(wanted.model, key->version.model) &&
           part_matches(wanted.revision, key->version.revision) &&
           part_matches(wanted.addition, key->version.addition);
}
