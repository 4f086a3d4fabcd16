#include "warehouse/lake/rewrite/curve.h"

enum { TOP_BIT = 1 << 15 };

/* Turns and mirrors each level of the grid, so that interleaving the bits gives the position on
 * the Hilbert curve. The method is John Skilling's, from "Programming the Hilbert curve". */
static void fold(uint16_t *point, size_t dimensions)
{
    for (unsigned bit = TOP_BIT; bit > 1; bit >>= 1) {
        for (size_t i = 0; i < dimensions; i++) {
            bool mirrors = point[i] & bit;
            unsigned swapped = mirrors ? 0 : (point[0] ^ point[i]) & (bit - 1);
            point[0] ^= mirrors ? bit - 1 : swapped;
            point[i] ^= swapped;
        }
    }
    /* Undoes the Gray code: each bit becomes the parity of itself and all before it. */
    for (size_t i = 1; i < dimensions; i++)
        point[i] ^= point[i - 1];
    unsigned parity = point[dimensions - 1] >> 1;
    for (int shift = 1; shift < 16; shift *= 2)
        parity ^= parity >> shift;
    for (size_t i = 0; i < dimensions; i++)
        point[i] ^= parity;
}

void buf_add_curve_position(struct buf *out, enum curve curve, uint16_t *point, size_t dimensions)
{
    if (curve == CURVE_HILBERT)
        fold(point, dimensions);
    unsigned bits = 0, count = 0;
    for (unsigned bit = TOP_BIT; bit; bit >>= 1) {
        for (size_t i = 0; i < dimensions; i++) {
            bits = bits << 1 | !!(point[i] & bit);
            if (++count % 8 == 0)
                buf_add_char(out, (char)bits);
        }
    }
}
