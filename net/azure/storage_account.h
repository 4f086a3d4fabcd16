/* The address of an Azure storage account and the login to it, as a URI, a connection string and
 * the environment give them. Nothing here makes a request, and no error shows a secret. */
#ifndef NET_AZURE_STORAGE_ACCOUNT_H
#define NET_AZURE_STORAGE_ACCOUNT_H
#include "base/arena.h"
#include "net/access.h"

/* The parts of CONTAINER@ACCOUNT.dfs.DOMAIN or CONTAINER@ACCOUNT.blob.DOMAIN. */
struct azure_container {
    struct view name, account, domain;
};

MUST_CHECK bool azure_container_parse(struct view text, struct azure_container *out);

/* Any member may be NULL. */
struct azure_account {
    const char *name;
    const char *endpoint; /* The URL of the Blob service. */
    const char *key;      /* In base64. */
    const char *sas;      /* A shared access signature. */
};

/* Finds the endpoint and the login for the account `name`. Each comes from the first of these that
 * has it: `preferred`, which is an endpoint, a connection string or NULL;
 * AZURE_STORAGE_CONNECTION_STRING; the other AZURE_STORAGE_* variables. */
MUST_CHECK enum status azure_account_find(struct arena *arena, struct view name,
                                          const char *preferred, struct azure_account *out,
                                          struct error *err);

/* An access_source whose context is a `struct azure_account` that has a name, and a key or a SAS.
 * A key becomes `key_id` and `secret`. A SAS becomes a `token` that starts with a question mark,
 * which tells it from a bearer token. */
MUST_CHECK enum status azure_account_access(void *account, struct access *out, struct error *err);
#endif
