/* A version of the metadata as the bytes of its file. */
#ifndef WAREHOUSE_ICEBERG_METADATA_TEXT_H
#define WAREHOUSE_ICEBERG_METADATA_TEXT_H
#include "base/buf.h"
#include "base/error.h"

#include <jansson.h>

/* Takes gzip too. The snapshots come out folded. */
MUST_CHECK enum status metadata_text_parse(struct view stored, json_t **out, struct error *err);
/* Appends the file. */
void metadata_text_write(const json_t *metadata, bool gzipped, struct buf *out);
/* The length of the file before any compression, or of the part that one of its values takes. */
int64_t metadata_text_size(const json_t *value);
#endif
