#include "collector/api/prometheus/escaping.h"

#include <ctype.h>

#include "common/prom/label_escape.h"
#include "common/prom/promtext.h"
#include "common/text/number.h"
#include "common/text/utf8.h"

static const struct {
    const char *name;
    const char *content_type;
} schemes[] = {
    [ESCAPING_UNDERSCORES] = {"underscores", PROMTEXT_CONTENT_TYPE},
    [ESCAPING_DOTS] = {"dots", PROMTEXT_CONTENT_TYPE "; escaping=dots"},
    [ESCAPING_VALUES] = {"values", PROMTEXT_CONTENT_TYPE "; escaping=values"},
    [ESCAPING_NONE] = {"allow-utf-8", PROMTEXT_CONTENT_TYPE "; escaping=allow-utf-8"},
};

struct accept_offer {
    bool is_text;
    double weight;
    enum escaping_scheme scheme;
};

static struct accept_offer read_offer(struct tm_slice text)
{
    struct tm_slice type = tm_slice_trim(tm_slice_take_until(&text, ';'));
    struct accept_offer offer = {tm_slice_is_ignoring_case(type, "text/plain"), 1, ESCAPING_UNDERSCORES};
    while (text.len) {
        struct tm_slice value = tm_slice_take_until(&text, ';');
        struct tm_slice name = tm_slice_trim(tm_slice_take_until(&value, '='));
        value = tm_slice_trim(value);
        if (tm_slice_take_prefix(&value, "\""))
            value = tm_slice_take_until(&value, '"');
        if (tm_slice_is_ignoring_case(name, "q") && !tm_parse_double(value, &offer.weight))
            offer.weight = 1;
        for (enum escaping_scheme scheme = 0; scheme < TM_COUNT(schemes); scheme++)
            if (tm_slice_is_ignoring_case(name, "escaping") && tm_slice_is_ignoring_case(value, schemes[scheme].name))
                offer.scheme = scheme;
    }
    return offer;
}

/* The reply is text whatever was asked for, so an offer of text counts before any other. */
enum escaping_scheme escaping_negotiate(struct tm_slice accept)
{
    struct accept_offer best = {0};
    while (accept.len) {
        struct accept_offer offer = read_offer(tm_slice_take_until(&accept, ','));
        if (offer.weight > 0 && (offer.is_text == best.is_text ? offer.weight > best.weight : offer.is_text))
            best = offer;
    }
    return best.scheme;
}

const char *escaping_content_type(enum escaping_scheme scheme)
{
    return schemes[scheme].content_type;
}

static bool is_metric(struct label label)
{
    return tm_slice_equal(label.name, TM_SLICE(LABEL_METRIC_NAME));
}

static bool is_plain(struct label label)
{
    struct tm_slice name = is_metric(label) ? label.value : label.name;
    return promtext_plain_name_length(name, is_metric(label)) == name.len;
}

/* Replaces out's content, and returns it. */
static struct tm_slice escape(enum escaping_scheme scheme, struct tm_slice name, bool of_metric, struct tm_buffer *out)
{
    out->len = 0;
    if (scheme == ESCAPING_VALUES) {
        label_name_escape(name, out);
        return tm_buffer_slice(out);
    }
    while (name.len) {
        uint32_t c = tm_utf8_take(&name);
        if (c < 0x80 && (isalpha((int)c) || (isdigit((int)c) && out->len) || (c == ':' && of_metric)))
            tm_buffer_add_char(out, (char)c);
        else
            tm_buffer_add_text(out, scheme == ESCAPING_UNDERSCORES ? "_" : c == '.' ? "_dot_" : "__");
    }
    return tm_buffer_slice(out);
}

static enum tm_status is_live(const struct escaping *escaping, struct tm_slice metric, bool *out, struct tm_error *err)
{
    const struct matcher matcher = {TM_SLICE(LABEL_METRIC_NAME), metric, MATCH_EQUAL, NULL};
    struct store_scan *scan = NULL;
    TM_TRY(store_scan_open(escaping->store, (struct selector){&matcher, 1}, escaping->live, &scan, err));
    enum tm_status status = store_scan_next(scan, &(struct tm_slice){0}, err);
    store_scan_close(scan);
    *out = status == TM_OK;
    return status == TM_NOT_FOUND ? TM_OK : status;
}

static enum tm_status escape_metric(struct escaping *escaping, struct tm_slice metric, struct tm_error *err)
{
    if (tm_slice_equal(metric, tm_buffer_slice(&escaping->metric)))
        return TM_OK;
    escaping->metric.len = 0;
    tm_buffer_add_slice(&escaping->metric, metric);

    struct tm_slice escaped = escape(escaping->scheme, metric, true, &escaping->escaped_metric);
    bool is_taken = tm_map_find(&escaping->given_names, escaped) != TM_MAP_NONE;
    if (!is_taken)
        TM_TRY(is_live(escaping, escaped, &is_taken, err));
    if (is_taken)
        escaped = escape(ESCAPING_VALUES, metric, true, &escaping->escaped_metric);
    return tm_map_add(&escaping->given_names, escaped) == TM_MAP_NONE ? tm_fail_memory(err) : TM_OK;
}

static bool has_label(struct tm_slice labels, struct tm_slice name)
{
    for (struct label label; labels_next(&labels, &label);)
        if (tm_slice_equal(label.name, name))
            return true;
    return false;
}

static struct tm_slice escape_label_name(struct escaping *escaping, struct tm_slice labels, struct tm_slice name)
{
    struct tm_slice escaped = escape(escaping->scheme, name, false, &escaping->name);
    bool is_taken = has_label(labels, escaped) || has_label(tm_buffer_slice(&escaping->labels), escaped);
    return is_taken ? escape(ESCAPING_VALUES, name, false, &escaping->name) : escaped;
}

enum tm_status escaping_apply(struct escaping *escaping, struct tm_slice *labels, struct tm_error *err)
{
    bool needs_none = true;
    struct label label;
    for (struct tm_slice rest = *labels; needs_none && labels_next(&rest, &label);)
        needs_none = is_plain(label);
    if (needs_none || escaping->scheme == ESCAPING_NONE)
        return TM_OK;

    escaping->labels.len = 0;
    for (struct tm_slice rest = *labels; labels_next(&rest, &label);) {
        if (!is_plain(label) && is_metric(label)) {
            TM_TRY(escape_metric(escaping, label.value, err));
            label.value = tm_buffer_slice(&escaping->escaped_metric);
        } else if (!is_plain(label)) {
            label.name = escape_label_name(escaping, *labels, label.name);
        }
        labels_add(&escaping->labels, label);
    }
    *labels = tm_buffer_slice(&escaping->labels);
    bool failed =
        escaping->labels.failed || escaping->name.failed || escaping->metric.failed || escaping->escaped_metric.failed;
    return failed ? tm_fail_memory(err) : TM_OK;
}

void escaping_free(struct escaping *escaping)
{
    tm_map_free(&escaping->given_names);
    tm_buffer_free(&escaping->metric);
    tm_buffer_free(&escaping->escaped_metric);
    tm_buffer_free(&escaping->name);
    tm_buffer_free(&escaping->labels);
}
