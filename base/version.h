#ifndef BASE_VERSION_H
#define BASE_VERSION_H
#define FIRN_VERSION "0.4.0"
#endif
