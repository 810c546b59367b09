#include "collector/http/listen.h"

#include "common/base/slice.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

static enum tm_status resolve(struct tm_slice host, const char *port, struct http_address *out, struct tm_error *err)
{
    char name[256];
    snprintf(name, sizeof name, "%.*s", TM_SLICE_ARG(host.len ? host : TM_SLICE("0.0.0.0")));
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int result = getaddrinfo(name, port, &hints, &found);
    if (result != 0 || !found)
        return tm_fail(err, TM_INVALID, "cannot resolve \"%s\": %s", name, gai_strerror(result));

    /* Clients that are given a name such as localhost fall back to IPv4, but not all of them to IPv6. */
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *other = found; other && chosen->ai_family != AF_INET; other = other->ai_next)
        if (other->ai_family == AF_INET)
            chosen = other;
    *out = (struct http_address){.length = TM_MIN(chosen->ai_addrlen, (socklen_t)sizeof out->six)};
    memcpy(&out->six, chosen->ai_addr, out->length);
    freeaddrinfo(found);
    return TM_OK;
}

enum tm_status http_address_parse(const char *text, struct http_address *out, struct tm_error *err)
{
    const char *colon = strrchr(text, ':');
    struct tm_slice host = {text, colon ? (size_t)(colon - text) : 0};
    struct tm_slice digits = tm_slice_of(colon ? colon + 1 : NULL);
    bool is_bracketed = tm_slice_starts_with(host, "[") && tm_slice_ends_with(host, "]");
    uint64_t port = 0;
    if (!tm_slice_take_u64(&digits, &port) || digits.len || port > UINT16_MAX ||
        (!is_bracketed && tm_slice_contains(host, ":")))
        return tm_fail(err, TM_INVALID, "\"%s\" is not HOST:PORT, such as 127.0.0.1:8433 or [::1]:8433", text);
    return resolve(is_bracketed ? (struct tm_slice){host.ptr + 1, host.len - 2} : host, colon + 1, out, err);
}

bool http_address_is_loopback(const struct http_address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->four.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    const struct in6_addr *six = &address->six.sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(six) || (IN6_IS_ADDR_V4MAPPED(six) && six->s6_addr[12] == IN_LOOPBACKNET);
}

bool http_address_is_any(const struct http_address *address)
{
    if (address->any.sa_family == AF_INET)
        return address->four.sin_addr.s_addr == htonl(INADDR_ANY);
    return IN6_IS_ADDR_UNSPECIFIED(&address->six.sin6_addr);
}

static unsigned port_of(const struct http_address *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->four.sin_port : address->six.sin6_port);
}

struct http_address_text http_address_format(const struct http_address *address)
{
    bool is_six = address->any.sa_family == AF_INET6;
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(address->any.sa_family, is_six ? (const void *)&address->six.sin6_addr : &address->four.sin_addr, host,
              sizeof host);
    struct http_address_text out;
    snprintf(out.text, sizeof out.text, is_six ? "[%s]:%u" : "%s:%u", host, port_of(address));
    return out;
}

struct http_address_text http_address_by_host_name(const struct http_address *address)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    struct http_address_text out;
    snprintf(out.text, sizeof out.text, "%s:%u", host, port_of(address));
    return out;
}

enum tm_status http_listen(struct http_address *address, int *out_socket, struct tm_error *err)
{
    const int on = 1;
    const int off = 0;
    int listener = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0) {
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        if (address->any.sa_family == AF_INET6)
            setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
        if (bind(listener, &address->any, address->length) == 0 && listen(listener, SOMAXCONN) == 0 &&
            getsockname(listener, &address->any, &address->length) == 0) {
            *out_socket = listener;
            return TM_OK;
        }
    }
    int cause = errno;
    if (listener >= 0)
        close(listener);
    return tm_fail(err, TM_IO, "cannot listen on %s: %s%s", http_address_format(address).text, strerror(cause),
                   cause == EADDRINUSE ? "; choose another port with --listen" : "");
}
