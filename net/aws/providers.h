/* Providers of temporary AWS credentials. Each makes one attempt to fill a zeroed `out`. */
#ifndef NET_AWS_PROVIDERS_H
#define NET_AWS_PROVIDERS_H
#include "net/access.h"
#include "net/aws/profile.h"

struct aws_role {
    const char *arn;
    const char *session_name, *external_id, *duration_seconds; /* Or NULL. */
    /* One of these authorizes assuming the role: a web identity token, or other credentials. */
    const char *token_file;
    const struct access *source;
};

/* `profile` may give the endpoint and the region of STS. */
MUST_CHECK enum status aws_assume_role(const struct profile *profile, const struct aws_role *role,
                                       struct access *out, struct error *err);
/* Runs a shell command, as a profile's `credential_process` gives it. */
MUST_CHECK enum status aws_ask_process(const char *command, struct access *out, struct error *err);
/* Whether the environment names the endpoint of ECS or of EKS Pod Identity. */
bool aws_is_in_container(void);
MUST_CHECK enum status aws_ask_container(struct access *out, struct error *err);
MUST_CHECK enum status aws_ask_instance(struct access *out, struct error *err);
#endif
