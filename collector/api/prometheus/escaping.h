/* escaping.h: names for a scraper that cannot read quoted ones, in the scheme that its Accept header asks for.
 *
 *     escaping=        http.requests_total becomes
 *     allow-utf-8      {"http.requests_total"}
 *     underscores      http_requests_total                  the default
 *     dots             http_dot_requests__total
 *     values           U__http_2e_requests__total
 *
 * A name that is plain already stays as it is. One that would become another's name gets the last form instead, so
 * that two series never turn into one. */
#pragma once

#include "collector/store/scan.h"
#include "common/base/map.h"

enum escaping_scheme { ESCAPING_UNDERSCORES, ESCAPING_DOTS, ESCAPING_VALUES, ESCAPING_NONE };

/* Set the first three, and zero the rest. */
struct escaping {
    enum escaping_scheme scheme;
    struct store *store;
    struct store_range live; /* where a plain name counts as taken */

    struct tm_map given_names;
    struct tm_buffer metric; /* the last that was escaped, and what it became */
    struct tm_buffer escaped_metric;
    struct tm_buffer name;
    struct tm_buffer labels;
};

enum escaping_scheme escaping_negotiate(struct tm_slice accept);
const char *escaping_content_type(enum escaping_scheme scheme);

/* Replaces packed labels with some for promtext_write_sample(), which last until the next call. All series of a metric
 * must come together. */
enum tm_status escaping_apply(struct escaping *escaping, struct tm_slice *labels, struct tm_error *err);
void escaping_free(struct escaping *escaping);
