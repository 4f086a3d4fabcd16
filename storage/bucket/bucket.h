/* A store in an S3 or Cloud Storage bucket. */
#ifndef STORAGE_BUCKET_BUCKET_H
#define STORAGE_BUCKET_BUCKET_H
#include "storage/store.h"

extern const struct store_driver bucket_driver;
#endif
