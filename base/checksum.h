/* The 64-bit XXH3 of long texts. Unlike the inlined one of hash.h, it uses the widest vectors that
 * the processor has. */
#ifndef BASE_CHECKSUM_H
#define BASE_CHECKSUM_H
#include "base/view.h"

uint64_t checksum_of(struct view bytes);
#endif
