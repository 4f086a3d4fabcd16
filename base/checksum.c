#include "base/checksum.h"

#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h>
#endif

uint64_t checksum_of(struct view bytes)
{
    return XXH3_64bits(bytes.data, bytes.len);
}
