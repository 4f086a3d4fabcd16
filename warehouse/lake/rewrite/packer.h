/* Rows as bytes that point nowhere, and back, within one process. One thread uses a packer at a
 * time. */
#ifndef WAREHOUSE_LAKE_REWRITE_PACKER_H
#define WAREHOUSE_LAKE_REWRITE_PACKER_H
#include "model/row.h"

struct packer;

/* Borrows the root struct `columns`, which every row has. */
struct packer *packer_new(const struct field *columns);
void packer_free(struct packer *packer);
/* Each result is valid until the next call. A row also points into `packed`. */
struct view packer_pack(struct packer *packer, const struct row *row);
const struct row *packer_unpack(struct packer *packer, struct view packed);
#endif
