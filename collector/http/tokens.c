/* Only digests are kept and compared: they are all of one length, so a comparison gives away no token's length. */
#include "collector/http/tokens.h"

#include "common/base/arena.h"
#include "common/text/secret.h"

#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <pthread.h>
#include <stdlib.h>

struct token {
    unsigned char digest[32];
    enum http_role role;
    struct tm_slice hosts; /* empty for any */
};

struct token_set {
    struct token *items;
    size_t count;
    size_t capacity;
    unsigned roles; /* a bit for each role that has a token */
    struct tm_arena memory;
};

struct http_tokens {
    pthread_mutex_t lock;
    struct token_set set;
};

const char *http_role_name(enum http_role role)
{
    static const char *const names[HTTP_ROLE_COUNT] = {"write", "read", "admin"};
    return names[role];
}

static bool take_digest(struct tm_slice secret, struct token *out)
{
    return gnutls_hash_fast(GNUTLS_DIG_SHA256, secret.ptr, secret.len, out->digest) == 0;
}

static enum tm_status check_patterns(struct tm_slice patterns, struct tm_error *err)
{
    if (!patterns.len)
        return tm_fail(err, TM_INVALID, "hosts= needs a pattern, such as web-*");
    while (patterns.len) {
        struct tm_slice pattern = tm_slice_trim(tm_slice_take_until(&patterns, ','));
        if (tm_slice_take_word(&pattern).len && pattern.len)
            return tm_fail(err, TM_INVALID,
                           "hosts= takes patterns with commas between them, and no comment after them");
    }
    return TM_OK;
}

/* Cuts " hosts=..." off the line. */
static enum tm_status take_hosts(struct tm_slice *line, struct token_set *set, struct token *token,
                                 struct tm_error *err)
{
    for (struct tm_slice rest = *line; tm_slice_take_word(&rest).len;) {
        size_t secret_length = line->len - rest.len;
        tm_slice_skip_blanks(&rest);
        if (tm_slice_starts_with(rest, "host=") || tm_slice_starts_with(rest, "hosts ="))
            return tm_fail(err, TM_INVALID, "write hosts= just so, also for one host");
        if (!tm_slice_take_prefix(&rest, "hosts="))
            continue;
        if (token->role != HTTP_WRITE)
            return tm_fail(err, TM_INVALID, "only a write token can have hosts=");
        TM_TRY(check_patterns(rest, err));
        line->len = secret_length;
        token->hosts = tm_arena_copy(&set->memory, rest);
        return token->hosts.ptr ? TM_OK : tm_fail_memory(err);
    }
    return TM_OK;
}

static enum tm_status add_token(struct token_set *set, enum http_role role, struct tm_slice line, struct tm_error *err)
{
    struct token token = {.role = role};
    TM_TRY(take_hosts(&line, set, &token, err));
    if (!take_digest(line, &token) || !TM_RESERVE(set->items, set->capacity, set->count + 1))
        return tm_fail_memory(err);
    set->items[set->count++] = token;
    return TM_OK;
}

static void free_set(struct token_set *set)
{
    free(set->items);
    tm_arena_free(&set->memory);
}

static enum tm_status add_file(struct token_set *set, enum http_role role, const char *path, struct tm_error *err)
{
    struct tm_buffer secrets = {0};
    enum tm_status status = secret_read_all(path, &secrets, err);
    struct tm_slice rest = tm_buffer_slice(&secrets);
    size_t number = 1;
    for (struct tm_slice line; status == TM_OK && tm_slice_take_line(&rest, &line); number++)
        if ((status = add_token(set, role, line, err)) != TM_OK)
            tm_error_prepend(err, "token %zu", number);
    set->roles |= 1U << role;
    tm_buffer_free(&secrets);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "--%s-token-file", http_role_name(role));
}

enum tm_status http_tokens_reload(struct http_tokens *tokens, const struct http_token_paths *paths,
                                  struct tm_error *err)
{
    struct token_set set = {0};
    enum tm_status status = TM_OK;
    for (enum http_role role = 0; status == TM_OK && role < HTTP_ROLE_COUNT; role++)
        if (paths->of[role])
            status = add_file(&set, role, paths->of[role], err);
    struct token_set unused = set;
    if (status == TM_OK) {
        pthread_mutex_lock(&tokens->lock);
        unused = tokens->set;
        tokens->set = set;
        pthread_mutex_unlock(&tokens->lock);
    }
    free_set(&unused);
    return status;
}

enum tm_status http_tokens_open(const struct http_token_paths *paths, struct http_tokens **out, struct tm_error *err)
{
    struct http_tokens *tokens = calloc(1, sizeof *tokens);
    if (!tokens)
        return tm_fail_memory(err);
    pthread_mutex_init(&tokens->lock, NULL);
    enum tm_status status = http_tokens_reload(tokens, paths, err);
    if (status == TM_OK)
        *out = tokens;
    else
        http_tokens_close(tokens);
    return status;
}

void http_tokens_close(struct http_tokens *tokens)
{
    if (!tokens)
        return;
    pthread_mutex_destroy(&tokens->lock);
    free_set(&tokens->set);
    free(tokens);
}

static bool digest_password(struct tm_slice base64, struct token *out)
{
    gnutls_datum_t encoded = {(unsigned char *)base64.ptr, (unsigned)base64.len};
    gnutls_datum_t decoded = {NULL, 0};
    if (gnutls_base64_decode2(&encoded, &decoded) < 0)
        return false;
    struct tm_slice password = {(const char *)decoded.data, decoded.size};
    tm_slice_take_until(&password, ':');
    bool found = password.len && take_digest(password, out);
    gnutls_free(decoded.data);
    return found;
}

static bool digest_header(struct tm_slice authorization, struct token *out)
{
    struct tm_slice scheme = tm_slice_take_word(&authorization);
    struct tm_slice credentials = tm_slice_trim(authorization);
    if (!credentials.len)
        return false;
    if (tm_slice_is_ignoring_case(scheme, "Bearer"))
        return take_digest(credentials, out);
    return tm_slice_is_ignoring_case(scheme, "Basic") && digest_password(credentials, out);
}

enum http_verdict http_tokens_check(struct http_tokens *tokens, enum http_role role, struct tm_slice authorization,
                                    struct tm_buffer *hosts)
{
    struct token offered;
    bool has_token = digest_header(authorization, &offered);
    unsigned held = 0;
    bool is_untied = false;
    pthread_mutex_lock(&tokens->lock);
    unsigned guarded = tokens->set.roles;
    for (size_t i = 0; has_token && i < tokens->set.count; i++) {
        const struct token *token = &tokens->set.items[i];
        if (gnutls_memcmp(token->digest, offered.digest, sizeof offered.digest) != 0)
            continue;
        held |= 1U << token->role;
        is_untied |= token->role != HTTP_READ && !token->hosts.len;
        if (token->hosts.len)
            tm_buffer_printf(hosts, "%s%s", hosts->len ? "," : "", token->hosts.ptr);
    }
    pthread_mutex_unlock(&tokens->lock);
    if (is_untied)
        tm_buffer_clear(hosts);

    if (held & (1U << role | 1U << HTTP_ADMIN))
        return HTTP_GRANTED;
    if (!(guarded & 1U << role))
        return role == HTTP_ADMIN && guarded ? HTTP_NO_ADMIN : HTTP_UNGUARDED;
    return held ? HTTP_WRONG_ROLE : HTTP_UNKNOWN_TOKEN;
}
