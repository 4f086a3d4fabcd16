#include "schemas/validation/pattern.h"

#include "base/alloc.h"
#include "base/buf.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCH_LIMIT = 5000000, FIRST_STACK_BYTES = 32 << 10, MAX_STACK_BYTES = 32 << 20 };

struct pattern {
    struct view text;
    pcre2_code *code;
};

struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
};

static bool is_shorthand(const char *at, const char *end)
{
    return end - at >= 2 && at[0] == '\\' && at[1] && strchr("dDsSwW", at[1]);
}

/* JavaScript and Java read the hyphen in [\w-.] as a literal, but to PCRE2 it is an error. */
static void add_with_plain_hyphens(struct buf *out, struct view text)
{
    bool after_shorthand = false;
    for (const char *at = text.data, *end = at + text.len; at < end;) {
        if (*at == '-' && (after_shorthand || is_shorthand(at + 1, end)))
            buf_add_char(out, '\\');
        after_shorthand = is_shorthand(at, end);
        size_t len = *at == '\\' && end - at >= 2 ? 2 : 1;
        buf_add(out, at, len);
        at += len;
    }
}

struct pattern *pattern_new(struct view text, struct error *err)
{
    const uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_BSUX |
                             PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_BACKSLASH_C;
    struct buf source = BUF_INIT;
    add_with_plain_hyphens(&source, text);
    int problem;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)buf_view(&source).data, source.len, options,
                                     &problem, &offset, NULL);
    buf_release(&source);
    if (!code) {
        pcre2_get_error_message(problem, (PCRE2_UCHAR *)err->text, sizeof err->text);
        return NULL;
    }
    /* If JIT compilation fails, PCRE2 interprets the pattern. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    struct pattern *pattern = xmalloc(sizeof *pattern);
    *pattern = (struct pattern){text, code};
    return pattern;
}

void pattern_free(struct pattern *pattern)
{
    pcre2_code_free(pattern->code);
    free(pattern);
}

struct view pattern_text(const struct pattern *pattern)
{
    return pattern->text;
}

struct matcher *matcher_new(void)
{
    struct matcher *matcher = xmalloc(sizeof *matcher);
    matcher->data = xcheck(pcre2_match_data_create(1, NULL));
    matcher->context = xcheck(pcre2_match_context_create(NULL));
    matcher->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_STACK_BYTES, NULL);
    pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
    pcre2_set_match_limit(matcher->context, MATCH_LIMIT);
    pcre2_set_heap_limit(matcher->context, MAX_STACK_BYTES >> 10);
    return matcher;
}

void matcher_free(struct matcher *matcher)
{
    if (!matcher)
        return;
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    pcre2_jit_stack_free(matcher->stack);
    free(matcher);
}

enum pattern_match pattern_find(const struct pattern *pattern, struct matcher *matcher,
                                struct view text)
{
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.len, 0, PCRE2_NO_UTF_CHECK,
                             matcher->data, matcher->context);
    if (result >= 0)
        return MATCH_FOUND;
    return result == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_TOO_COSTLY;
}
