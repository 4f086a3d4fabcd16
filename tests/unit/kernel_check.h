/* Holds one text kernel against another. It needs no library, so tests/cross can use it too. */
#ifndef TESTS_UNIT_KERNEL_CHECK_H
#define TESTS_UNIT_KERNEL_CHECK_H
#include "base/text_kernels.h"

enum { CHECKED_BLOCKS = 5, CHECKED_BYTES = CHECKED_BLOCKS * TEXT_BLOCK_BYTES };

struct kernel_results {
    uint64_t stops[CHECKED_BLOCKS], tabs[CHECKED_BLOCKS], high[CHECKED_BLOCKS];
    size_t high_words, field_count;
    struct view fields[FIELD_SET_SIZE];
    struct field_set filled;
};

static void run_kernel(const struct text_kernel *kernel, const char *text,
                       struct kernel_results *out)
{
    *out = (struct kernel_results){0};
    struct text_index index = {
        {text, CHECKED_BYTES}, out->stops, out->tabs, out->high, .words = CHECKED_BLOCKS};
    kernel->mark(text, CHECKED_BLOCKS, &index, 0);
    out->high_words = index.high_words;
    out->field_count = kernel->split(&index, out->fields, 1, &out->filled);
    kernel->split(&index, out->fields, MIN(out->field_count, FIELD_SET_SIZE), &out->filled);
}

/* Tries every byte at every place in a block, among runs of tabs of many lengths. */
static bool kernels_agree(const struct text_kernel *kernel, const struct text_kernel *other)
{
    for (size_t round = 0; round < (size_t)256 * TEXT_BLOCK_BYTES; round++) {
        char text[CHECKED_BYTES];
        size_t period = 1 + round % 101, tabs = round % 71 % period;
        for (size_t i = 0; i < CHECKED_BYTES; i++)
            text[i] = (i + round) % period < tabs ? '\t' : 'x';
        text[round % CHECKED_BYTES] = (char)(round / TEXT_BLOCK_BYTES);
        struct kernel_results ours, theirs;
        run_kernel(kernel, text, &ours);
        run_kernel(other, text, &theirs);
        if (memcmp(&ours, &theirs, sizeof ours) != 0)
            return false;
    }
    return true;
}
#endif
