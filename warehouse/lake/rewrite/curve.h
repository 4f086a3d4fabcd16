/* Curves that visit every point of a grid, so that points which are near on the curve are near in
 * every dimension. */
#ifndef WAREHOUSE_LAKE_REWRITE_CURVE_H
#define WAREHOUSE_LAKE_REWRITE_CURVE_H
#include "base/buf.h"

enum curve { CURVE_NONE, CURVE_Z, CURVE_HILBERT };
enum { CURVE_MAX_DIMENSIONS = 8 };

/* Appends how far along the curve a point lies, big-endian, in two bytes for each dimension. It
 * spoils `point`. */
void buf_add_curve_position(struct buf *out, enum curve curve, uint16_t *point, size_t dimensions);
#endif
