#include "collector/ingest/accounts.h"

static const struct metric received = {"tidemark_collector_source_received_total", METRIC_COUNTER,
                                       "Samples in accepted pushes: stored + coalesced + folded + refused."};
static const struct metric stored = {"tidemark_collector_source_stored_total", METRIC_COUNTER, "Samples stored."};
static const struct metric coalesced = {"tidemark_collector_source_coalesced_total", METRIC_COUNTER,
                                        "Samples left out by --min-interval."};
static const struct metric folded = {"tidemark_collector_source_folded_total", METRIC_COUNTER,
                                     "Samples kept only in an aggregate, by --fold."};
static const struct metric refused = {"tidemark_collector_source_refused_total", METRIC_COUNTER,
                                      "Well-formed samples that could not be kept, by reason."};
static const struct metric backlog = {"tidemark_collector_source_backlog_total", METRIC_COUNTER,
                                      "Received samples that were over 10 seconds old on arrival."};
static const struct metric deferred = {"tidemark_collector_source_deferred_total", METRIC_COUNTER,
                                       "Pushes that were told to retry."};
static const struct metric rejected = {"tidemark_collector_source_rejected_total", METRIC_COUNTER,
                                       "Pushes that were malformed or too large."};

const char *refusal_name(enum refusal reason)
{
    static const char *const names[REFUSALS] = {
        [REFUSED_TOO_OLD] = "too_old",
        [REFUSED_TOO_NEW] = "too_new",
        [REFUSED_DUPLICATE] = "duplicate",
        [REFUSED_SERIES_LIMIT] = "series_limit",
        [REFUSED_HISTOGRAM] = "native_histogram",
    };
    return names[reason];
}

uint64_t accounts_refused(const struct accounts *accounts)
{
    uint64_t sum = 0;
    for (size_t reason = 0; reason < REFUSALS; reason++)
        sum += accounts->refused[reason];
    return sum;
}

uint64_t accounts_received(const struct accounts *accounts)
{
    return accounts->stored + accounts->coalesced + accounts->folded + accounts_refused(accounts);
}

void accounts_add(struct accounts *sum, const struct accounts *more)
{
    uint64_t displaced = TM_MIN(more->displaced, sum->stored + more->stored);
    sum->stored = sum->stored + more->stored - displaced;
    sum->most_stored = TM_MAX(sum->most_stored, sum->stored);
    sum->coalesced += more->coalesced + displaced;
    sum->folded += more->folded;
    for (size_t reason = 0; reason < REFUSALS; reason++)
        sum->refused[reason] += more->refused[reason];
    sum->backlog += more->backlog;
    sum->accepted += more->accepted;
    sum->deferred += more->deferred;
    sum->rejected += more->rejected;
}

static void report_if_any(const struct metric_sink *sink, const struct metric *metric, struct tm_slice source,
                          uint64_t count)
{
    if (count)
        metric_add_by(sink, metric, "source", source, (double)count);
}

void accounts_report(const struct accounts *accounts, struct tm_slice source, const struct metric_sink *sink)
{
    metric_add_by(sink, &received, "source", source, (double)accounts_received(accounts));
    metric_add_by(sink, &stored, "source", source, (double)accounts->most_stored);
    /* Always, since a replay is over before a second sample could show its increase. */
    metric_add_by(sink, &backlog, "source", source, (double)accounts->backlog);
    report_if_any(sink, &coalesced, source, accounts->coalesced);
    report_if_any(sink, &folded, source, accounts->folded);
    report_if_any(sink, &deferred, source, accounts->deferred);
    report_if_any(sink, &rejected, source, accounts->rejected);
    for (enum refusal reason = 0; reason < REFUSALS; reason++) {
        struct label labels[] = {{TM_SLICE("reason"), tm_slice_of(refusal_name(reason))}, {TM_SLICE("source"), source}};
        if (accounts->refused[reason])
            sink->add(sink->context, &refused, labels, TM_COUNT(labels), (double)accounts->refused[reason]);
    }
}
