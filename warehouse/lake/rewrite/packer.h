/* Rows as bytes that point nowhere, and back, within one process. One thread uses a packer at a
 * time. */
#ifndef WAREHOUSE_LAKE_REWRITE_PACKER_H
#define WAREHOUSE_LAKE_REWRITE_PACKER_H
#include "model/row.h"

struct packer;

struct packer *packer_new(void);
void packer_free(struct packer *packer);
/* Each result is valid until the next call. A row also points into `packed`, and has the columns of
 * the latest row that was packed. */
struct view packer_pack(struct packer *packer, const struct row *row);
const struct row *packer_unpack(struct packer *packer, struct view packed);
#endif
