/* Access tokens for Google's APIs. Thread-safe. Tokens are fetched on first use, and renewed
 * before they expire. */
#ifndef NET_GOOGLE_CREDENTIALS_H
#define NET_GOOGLE_CREDENTIALS_H
#include "net/access.h"

struct credentials;

/* Uses the first of: `json`, unless it is NULL; the file that GOOGLE_APPLICATION_CREDENTIALS names;
 * gcloud's file; the metadata server. Makes no network request. */
MUST_CHECK enum status credentials_open(const char *json, const char *scope,
                                        struct credentials **out, struct error *err);
void credentials_free(struct credentials *credentials); /* Accepts NULL. */

/* An access_source, for a cache of the caller's own. Its context is a `struct credentials`. */
MUST_CHECK enum status credentials_fetch(void *context, struct access *out, struct error *err);
/* Replaces `token` with one to send as "authorization: Bearer TOKEN". Makes one attempt. */
MUST_CHECK enum status credentials_token(struct credentials *credentials, struct buf *token,
                                         struct error *err);
/* Reports that a server has rejected `token`, so that the next call fetches a new one. */
void credentials_refused(struct credentials *credentials, struct view token);
/* To send as "x-goog-user-project", or NULL. */
const char *credentials_quota_project(const struct credentials *credentials);
#endif
