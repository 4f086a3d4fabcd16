/* The loops of a text_index, once for each family of vector instructions. All give the same
 * results. They depend on nothing else in Firn, so a test can build them for another processor. */
#ifndef BASE_TEXT_KERNELS_H
#define BASE_TEXT_KERNELS_H
#include "base/text_index.h"

enum { TEXT_BLOCK_BYTES = 64 };

struct text_kernel {
    const char *name;
    /* Indexes `count` blocks, and fills the bitmaps from word `first` on. */
    void (*mark)(const char *blocks, size_t count, struct text_index *index, size_t first);
    /* As text_index_split. */
    size_t (*split)(const struct text_index *index, struct view *fields, size_t room,
                    struct field_set *filled);
};

/* The kernels that this processor can run: the fastest first, the portable one last. */
const struct text_kernel *text_kernels(size_t *count);
#endif
