/* JSON Web Tokens, signed with RS256. */
#ifndef NET_GOOGLE_JWT_H
#define NET_GOOGLE_JWT_H
#include "base/buf.h"
#include "base/error.h"

/* Appends the token for the JSON texts `header` and `claims`. `pem` is an RSA key in PKCS #8 or
 * PKCS #1, without a password; any other is STATUS_USAGE. */
MUST_CHECK enum status jwt_sign(struct view header, struct view claims, const char *pem,
                                struct buf *out, struct error *err);
#endif
