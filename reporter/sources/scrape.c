/* What an address answers to GET. */
#include "reporter/sources/relays.h"

#include "common/net/fetch.h"
#include "reporter/probes/relay.h"

struct scrape {
    struct tm_fetch *fetch;
};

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
    if (reply.status != 200)
        return tm_fail(err, TM_IO, "it answered HTTP %d", reply.status);
    return relay_text(reply.body, reply.content_type, samples, err);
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
