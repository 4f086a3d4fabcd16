/* A store in a folder on local disk. Its temporary files have names that start with a dot. */
#ifndef STORAGE_LOCAL_H
#define STORAGE_LOCAL_H
#include "storage/store.h"

extern const struct store_driver local_driver;
#endif
