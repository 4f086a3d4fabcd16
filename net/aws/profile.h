/* The profiles in AWS's shared `config` and `credentials` files. */
#ifndef NET_AWS_PROFILE_H
#define NET_AWS_PROFILE_H
#include "base/arena.h"
#include "base/error.h"

struct profile {
    const char *name;
    bool exists;
    const struct profile_setting *settings;
};

/* If `name` is NULL, reads the profile that AWS_DEFAULT_PROFILE or AWS_PROFILE names, or else
 * "default". A missing profile is an error, unless it is the default one. */
MUST_CHECK enum status profile_read(struct arena *arena, const char *name, struct profile *out,
                                    struct error *err);
/* NULL if it is absent or empty. A nested setting is named as "s3.addressing_style". */
const char *profile_get(const struct profile *profile, const char *key);
/* Whether the setting comes from `config`, and not from `credentials`. */
bool profile_is_from_config(const struct profile *profile, const char *key);
/* profile_region and profile_endpoint look in the environment first, and then in the profile. They
 * return NULL if neither has a value. */
const char *profile_region(const struct profile *profile);
/* `variable` is the service's own, such as AWS_ENDPOINT_URL_S3. */
const char *profile_endpoint(const struct profile *profile, const char *variable);

/* Whether the text is safe to use as the region in a host name. */
bool is_aws_region(struct view text);
/* As "s3.eu-west-1.amazonaws.com". */
const char *aws_host(struct arena *arena, const char *service, const char *region);
#endif
