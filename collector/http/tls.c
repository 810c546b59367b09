#include "collector/http/tls.h"

#include "common/text/text_input.h"

#include <gnutls/gnutls.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define PEM_LIMIT_BYTES ((size_t)1 << 20)

struct http_identity {
    atomic_size_t users;
    gnutls_certificate_credentials_t credentials;
    struct tm_buffer certificate;
    struct tm_buffer key;
};

struct http_tls {
    pthread_mutex_t lock;
    struct http_identity *current;
};

static gnutls_datum_t datum_of(struct tm_buffer *text)
{
    return (gnutls_datum_t){(unsigned char *)tm_buffer_text(text), (unsigned)text->len};
}

static enum tm_status load(struct http_identity *identity, const char *certificate_path, const char *key_path,
                           struct tm_error *err)
{
    enum tm_status status = text_file_read(certificate_path, PEM_LIMIT_BYTES, &identity->certificate, err);
    if (status != TM_OK)
        return tm_wrap(err, status, "--tls-cert");
    status = text_file_read(key_path, PEM_LIMIT_BYTES, &identity->key, err);
    if (status != TM_OK)
        return tm_wrap(err, status, "--tls-key");

    gnutls_datum_t certificate = datum_of(&identity->certificate);
    gnutls_datum_t key = datum_of(&identity->key);
    int result = gnutls_certificate_allocate_credentials(&identity->credentials);
    if (result >= 0)
        result = gnutls_certificate_set_x509_key_mem(identity->credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
    if (result < 0)
        return tm_fail(err, TM_INVALID, "--tls-cert %s and --tls-key %s must be a matching pair of PEM files: %s",
                       certificate_path, key_path, gnutls_strerror(result));
    return TM_OK;
}

enum tm_status http_tls_reload(struct http_tls *tls, const char *certificate_path, const char *key_path,
                               struct tm_error *err)
{
    struct http_identity *identity = calloc(1, sizeof *identity);
    if (!identity)
        return tm_fail_memory(err);
    identity->users = 1;
    enum tm_status status = load(identity, certificate_path, key_path, err);
    struct http_identity *unused = identity;
    if (status == TM_OK) {
        pthread_mutex_lock(&tls->lock);
        unused = tls->current;
        tls->current = identity;
        pthread_mutex_unlock(&tls->lock);
    }
    http_tls_release(unused);
    return status;
}

enum tm_status http_tls_open(const char *certificate_path, const char *key_path, struct http_tls **out,
                             struct tm_error *err)
{
    struct http_tls *tls = calloc(1, sizeof *tls);
    if (!tls)
        return tm_fail_memory(err);
    pthread_mutex_init(&tls->lock, NULL);
    enum tm_status status = http_tls_reload(tls, certificate_path, key_path, err);
    if (status == TM_OK)
        *out = tls;
    else
        http_tls_close(tls);
    return status;
}

void http_tls_close(struct http_tls *tls)
{
    if (!tls)
        return;
    http_tls_release(tls->current);
    pthread_mutex_destroy(&tls->lock);
    free(tls);
}

struct http_pem http_tls_pem(struct http_tls *tls)
{
    return (struct http_pem){tls->current->certificate.data, tls->current->key.data};
}

struct http_identity *http_tls_present(struct http_tls *tls, void *session)
{
    pthread_mutex_lock(&tls->lock);
    struct http_identity *identity = tls->current;
    identity->users++;
    pthread_mutex_unlock(&tls->lock);
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, identity->credentials);
    return identity;
}

void http_tls_release(struct http_identity *identity)
{
    if (!identity || --identity->users)
        return;
    if (identity->credentials)
        gnutls_certificate_free_credentials(identity->credentials);
    tm_buffer_free(&identity->certificate);
    tm_buffer_free(&identity->key);
    free(identity);
}
