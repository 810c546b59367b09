/* listen.h: the address of --listen, and its socket. */
#pragma once

#include "common/base/error.h"

#include <netinet/in.h>
#include <stdbool.h>

struct http_address {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    };
    socklen_t length;
};

/* "127.0.0.1:8433", "[::1]:8433", "name:8433", or ":8433" for every interface. Port 0 takes a free one. */
enum tm_status http_address_parse(const char *text, struct http_address *out, struct tm_error *err);
bool http_address_is_loopback(const struct http_address *address);
/* Whether it stands for every interface. */
bool http_address_is_any(const struct http_address *address);

/* As it would stand in a URL. */
struct http_address_text {
    char text[80];
};
struct http_address_text http_address_format(const struct http_address *address);
/* This machine's name, and the address's port. */
struct http_address_text http_address_by_host_name(const struct http_address *address);

/* Updates the address with the port that was taken. */
enum tm_status http_listen(struct http_address *address, int *out_socket, struct tm_error *err);
