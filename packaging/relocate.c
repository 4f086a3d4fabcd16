/* The bundled libraries were built to look for their files where Debian keeps them. This library is
 * loaded before the archive's program starts, and directs them to the archive or to this system. */
#include <dlfcn.h>
#include <iconv.h>
#include <limits.h>
#include <sasl/sasl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const certificate_files[] = {
    "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch, Gentoo, Alpine */
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Red Hat, Fedora, Amazon Linux */
    "/etc/pki/tls/certs/ca-bundle.crt",                  /* Their older releases */
    "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    "/etc/ssl/cert.pem",                                 /* OpenSSL's own layout */
};

/* HTTP, gRPC and Kafka all obey SSL_CERT_FILE, unless a setting of their own overrides it. */
static void trust_system_certificates(void)
{
    const char *chosen = getenv("SSL_CERT_FILE");
    if (chosen && chosen[0])
        return;
    for (size_t i = 0; i < sizeof certificate_files / sizeof *certificate_files; i++) {
        if (access(certificate_files[i], R_OK) == 0) {
            setenv("SSL_CERT_FILE", certificate_files[i], 1);
            return;
        }
    }
}

/* The C library reads GCONV_PATH once, at the first conversion. The variable is then put back, or
 * child processes would load modules that were built for another C library than theirs. */
static void use_charsets_in(const char *folder)
{
    const char *inherited = getenv("GCONV_PATH");
    setenv("GCONV_PATH", folder, 1);
    iconv_close(iconv_open("UTF-8", "UTF-16LE"));
    if (inherited)
        setenv("GCONV_PATH", inherited, 1);
    else
        unsetenv("GCONV_PATH");
}

__attribute__((constructor)) static void relocate(void)
{
    char bundle[PATH_MAX];
    if (dlinfo(dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), RTLD_DI_ORIGIN, bundle) != 0)
        abort();
    char modules[PATH_MAX + sizeof "/gconv"];
    snprintf(modules, sizeof modules, "%s/gconv", bundle);
    use_charsets_in(modules);
    snprintf(modules, sizeof modules, "%s/sasl2", bundle);
    sasl_set_path(SASL_PATH_TYPE_PLUGIN, modules);
    trust_system_certificates();
}
