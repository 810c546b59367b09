/* Whatever a relay, erl_call or condor_status prints, the reporter writes text that the collector accepts. */
#include <stdlib.h>

#include "reporter/probes/classad.h"
#include "reporter/probes/relay.h"
#include "reporter/sources/erlang.h"
#include "reporter/sources/htcondor.h"

static void check_written(const struct samples *samples)
{
    struct tm_buffer text = {0};
    struct tm_buffer labels = {0};
    samples_write(samples, 1000, &text);
    struct promtext_reader reader = promtext_reader_of(tm_buffer_slice(&text), PROMTEXT_CLASSIC);
    size_t count = 0;
    enum tm_status status;
    for (struct promtext_line line; (status = promtext_next(&reader, &line, NULL)) == TM_OK;)
        count += line.kind == PROMTEXT_SAMPLE && promtext_labels(line.series, &labels, NULL) == TM_OK;
    if (status != TM_NOT_FOUND || count != samples_count(samples))
        abort();
    tm_buffer_free(&text);
    tm_buffer_free(&labels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice text = {(const char *)data, size};
    struct samples *samples = samples_new(TM_SLICE("\4host\1h"), 50);
    struct erlang_history history = {0};
    struct tm_error err;
    relay_text(text, TM_SLICE(""), samples, &err);
    erlang_read_answer(text, &history, samples, &err);
    for (struct tm_slice ad; classad_take(&text, &ad);)
        htcondor_add_collector_ad(samples, TM_SLICE("pool"), ad);
    check_written(samples);
    samples_free(samples);
    return 0;
}
