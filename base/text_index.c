#include "base/text_index.h"

#include "base/alloc.h"
#include "base/text_kernels.h"
#include "base/utf8.h"

static const struct text_kernel *fastest_kernel(void)
{
    size_t count;
    return text_kernels(&count);
}

void text_index_build(struct text_index *index, struct view text)
{
    if (!index->kernel)
        index->kernel = fastest_kernel();
    size_t whole = text.len / TEXT_BLOCK_BYTES, rest = text.len % TEXT_BLOCK_BYTES;
    size_t needed = whole + 2; /* The last block, and a word for unaligned reads to run into. */
    if (index->capacity < needed) {
        index->capacity = needed + needed / 2;
        index->stops = xrealloc(index->stops, index->capacity, 3 * sizeof(uint64_t));
        index->tabs = index->stops + index->capacity;
        index->high = index->tabs + index->capacity;
    }
    index->text = text;
    index->words = whole + 1;
    index->high_words = 0;
    index->kernel->mark(text.data, whole, index, 0);

    /* The padding's zero bytes count as stops, so every search ends. */
    char last[TEXT_BLOCK_BYTES] = {0};
    if (rest)
        memcpy(last, text.data + whole * TEXT_BLOCK_BYTES, rest);
    index->kernel->mark(last, 1, index, whole);
    index->stops[whole + 1] = 0;
}

void text_index_release(struct text_index *index)
{
    free(index->stops);
    *index = (struct text_index){0};
}

bool text_index_is_utf8(const struct text_index *index)
{
    size_t checked = 0;
    for (size_t word = 0; word < index->high_words; word++) {
        for (uint64_t bits = index->high[word]; bits; bits &= bits - 1) {
            size_t offset = word * TEXT_BLOCK_BYTES + (size_t)__builtin_ctzll(bits);
            if (offset < checked)
                continue;
            int32_t code;
            checked = offset + utf8_decode(view_after(index->text, offset), &code);
            if (code < 0)
                return false;
        }
    }
    return true;
}

size_t text_index_split(const struct text_index *index, struct view *fields, size_t room,
                        struct field_set *filled)
{
    return index->kernel->split(index, fields, room, filled);
}
