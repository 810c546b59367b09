/* tls.h: the server's certificate and key, which can be replaced while connections are open.
 * Threads: any. */
#pragma once

#include "common/base/error.h"

struct http_tls;
/* One version of the certificate and key. */
struct http_identity;

enum tm_status http_tls_open(const char *certificate_path, const char *key_path, struct http_tls **out,
                             struct tm_error *err);
/* New connections get what the files hold now. On failure the old certificate stays. */
enum tm_status http_tls_reload(struct http_tls *tls, const char *certificate_path, const char *key_path,
                               struct tm_error *err);
void http_tls_close(struct http_tls *tls); /* Accepts NULL. */

/* The files' text, which libmicrohttpd needs to start. Borrowed until the next reload. */
struct http_pem {
    char *certificate;
    char *key;
};
struct http_pem http_tls_pem(struct http_tls *tls);

/* Gives the current identity to a GnuTLS session before its handshake. Release it when the session ends. */
struct http_identity *http_tls_present(struct http_tls *tls, void *session);
void http_tls_release(struct http_identity *identity); /* Accepts NULL. */
