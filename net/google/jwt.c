#include "net/google/jwt.h"

#include "base/base64.h"
#include "base/sha256.h"

#include <gcrypt.h>

enum { DER_INTEGER = 0x02, DER_OCTET_STRING = 0x04, DER_SEQUENCE = 0x30 };

/* The integers of an RSAPrivateKey, in order. */
enum { RSA_VERSION, RSA_N, RSA_E, RSA_D, RSA_P, RSA_Q, RSA_DP, RSA_DQ, RSA_Q_INVERSE, RSA_PARTS };

/* Takes the next DER value off `rest`, if it has this tag. */
static bool take_value(struct view *rest, unsigned char tag, struct view *contents)
{
    const unsigned char *bytes = (const unsigned char *)rest->data;
    if (rest->len < 2 || bytes[0] != tag)
        return false;
    size_t start = 2, len = bytes[1];
    if (len & 0x80) {
        start += len & 0x7F;
        if (start > MIN(rest->len, 2 + sizeof(uint32_t)))
            return false;
        len = 0;
        for (size_t i = 2; i < start; i++)
            len = len << 8 | bytes[i];
    }
    if (len > rest->len - start)
        return false;
    *contents = (struct view){rest->data + start, len};
    *rest = view_after(*rest, start + len);
    return true;
}

static bool read_parts(struct view der, struct view parts[RSA_PARTS])
{
    struct view key, algorithm;
    if (!take_value(&der, DER_SEQUENCE, &key) || !take_value(&key, DER_INTEGER, &parts[0]))
        return false;
    /* PKCS #8 names the algorithm here, and wraps the key. */
    if (take_value(&key, DER_SEQUENCE, &algorithm))
        return take_value(&key, DER_OCTET_STRING, &der) && read_parts(der, parts);
    for (int i = RSA_N; i < RSA_PARTS; i++)
        if (!take_value(&key, DER_INTEGER, &parts[i]))
            return false;
    return true;
}

static bool read_key(const char *pem, gcry_sexp_t *key)
{
    const char *start = strstr(pem, "KEY-----"), *end = strstr(pem, "-----END");
    struct buf der = BUF_INIT;
    struct view parts[RSA_PARTS];
    /* libgcrypt wants the inverse of p, and the file has that of q, so the two change places. */
    bool valid = start && end && (start += strlen("KEY-----")) <= end &&
                 base64_decode(view_between(start, end), &der) &&
                 read_parts(buf_view(&der), parts) &&
                 !gcry_sexp_build(key, NULL, "(private-key(rsa(n%b)(e%b)(d%b)(p%b)(q%b)(u%b)))",
                                  VIEW_ARG(parts[RSA_N]), VIEW_ARG(parts[RSA_E]),
                                  VIEW_ARG(parts[RSA_D]), VIEW_ARG(parts[RSA_Q]),
                                  VIEW_ARG(parts[RSA_P]), VIEW_ARG(parts[RSA_Q_INVERSE])) &&
                 !gcry_pk_testkey(*key);
    buf_release(&der);
    return valid;
}

/* The signature is as long as the modulus, with zeros in front. */
static bool sign(gcry_sexp_t key, const struct sha256 *hash, struct buf *out)
{
    gcry_sexp_t data = NULL, result = NULL, signature = NULL;
    const char *bytes = NULL;
    size_t len = 0;
    if (!gcry_sexp_build(&data, NULL, "(data(flags pkcs1)(hash sha256 %b))", SHA256_BYTES,
                         hash->bytes) &&
        !gcry_pk_sign(&result, data, key) && (signature = gcry_sexp_find_token(result, "s", 0)))
        bytes = gcry_sexp_nth_data(signature, 1, &len);
    if (bytes) {
        for (size_t i = len; i < (gcry_pk_get_nbits(key) + 7) / 8; i++)
            buf_add_char(out, '\0');
        buf_add(out, bytes, len);
    }
    gcry_sexp_release(signature);
    gcry_sexp_release(result);
    gcry_sexp_release(data);
    return bytes != NULL;
}

enum status jwt_sign(struct view header, struct view claims, const char *pem, struct buf *out,
                     struct error *err)
{
    size_t start = out->len;
    buf_add_base64url(out, header);
    buf_add_char(out, '.');
    buf_add_base64url(out, claims);
    struct sha256 hash = sha256_of(view_after(buf_view(out), start)); /* Starts libgcrypt, too. */

    gcry_sexp_t key = NULL;
    struct buf signature = BUF_INIT;
    bool is_signed = read_key(pem, &key) && sign(key, &hash, &signature);
    buf_add_char(out, '.');
    buf_add_base64url(out, buf_view(&signature));
    buf_release(&signature);
    gcry_sexp_release(key);
    return is_signed ? STATUS_OK
                     : fail(err, STATUS_USAGE, "'private_key' is not an RSA key in PEM");
}
