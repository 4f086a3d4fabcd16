/* AWS credentials and settings, from where AWS's own tools look for them. */
#ifndef NET_AWS_CREDENTIALS_H
#define NET_AWS_CREDENTIALS_H
#include "base/arena.h"
#include "net/access.h"

/* An access_source that needs no context. It uses the first of these that is set up: keys in the
 * environment, a web identity, the profile, the container's endpoint, the EC2 instance's role. */
MUST_CHECK enum status aws_find_access(void *unused, struct access *out, struct error *err);
/* From the environment or the profile; NULL if neither names one. */
const char *aws_region(struct arena *arena);
#endif
