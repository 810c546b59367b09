/* What an address answers to GET. */
#include "reporter/sources/relays.h"

#include "common/net/fetch.h"
#include "model/labels.h"
#include "reporter/probes/relay.h"

struct scrape {
    struct tm_fetch *fetch;
};

/* Pages have series in common, such as those of a client library, so each is named by its HOST:PORT. Loopback is this
 * host, and a lone page on it needs no name. */
static void write_address(const struct probe_run *run, const struct samples *samples, struct tm_buffer *out)
{
    struct tm_slice address = tm_fetch_address(run->target), host = address;
    const char *colon = memrchr(address.ptr, ':', address.len);
    if (colon && address.ptr[address.len - 1] != ']')
        host.len = (size_t)(colon - address.ptr);
    struct tm_slice port = {host.ptr + host.len, address.len - host.len}, rest = host;
    bool is_here = tm_slice_is(host, "localhost") || tm_slice_is(host, "[::1]") || tm_slice_take_prefix(&rest, "127.");
    if (is_here && !run->has_siblings)
        return;
    tm_buffer_add_slice(out, is_here ? labels_get(samples_common_labels(samples), TM_SLICE(LABEL_HOST)) : host);
    tm_buffer_add_slice(out, port);
}

static enum tm_status run_scrape(const struct probe_run *run, struct samples *samples, struct tm_error *err)
{
    struct scrape *scrape = run->state;
    if (!scrape->fetch && !(scrape->fetch = tm_fetch_new()))
        return tm_fail_memory(err);

    const struct tm_fetch_request request = {
        .url = run->target,
        .headers = (const char *const[]){"Accept: text/plain;version=0.0.4,*/*;q=0.1"},
        .header_count = 1,
        .timeout_ms = run->limits.timeout_ms,
        .max_reply_bytes = run->limits.max_bytes,
        .accept_compressed = true,
        .cancel = run->cancel,
    };
    struct tm_fetch_reply reply;
    TM_TRY(tm_fetch(scrape->fetch, &request, &reply, err));
    if (reply.status != 200) {
        struct tm_error answer;
        tm_fetch_describe_status(&reply, &answer);
        return tm_fail(err, TM_IO, "it answered %s", answer.message);
    }
    struct tm_buffer address = {0};
    write_address(run, samples, &address);
    enum tm_status status = address.failed
                                ? tm_fail_memory(err)
                                : relay_page(reply.body, reply.content_type, tm_buffer_slice(&address), samples, err);
    tm_buffer_free(&address);
    return status;
}

static void release_scrape(void *state)
{
    tm_fetch_free(((struct scrape *)state)->fetch);
}

const struct probe_kind scrape_probe = {
    .name = "scrape",
    .advice = "Give the whole address of the metrics page, such as http://127.0.0.1:9100/metrics.",
    .run = run_scrape,
    .public_target = tm_fetch_public_url,
    .state_size = sizeof(struct scrape),
    .release_state = release_scrape,
};
