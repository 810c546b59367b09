/* --once: one complete set of samples on standard output. */
#include "reporter/modes.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "reporter/sampler.h"

enum tm_status reporter_sample_once(struct sampler *sampler, struct samples *samples, struct tm_error *err)
{
    size_t count = 0;
    struct probe *const *probes = sampler_probes(sampler, &count);
    sampler_kick_probes(sampler);
    for (size_t i = 0; i < count; i++)
        probe_await(probes[i]);
    return sampler_sample(sampler, tm_wall_ms(NULL), samples, err);
}

static enum tm_status print(const struct samples *samples, struct tm_error *err)
{
    struct tm_buffer text = {0};
    samples_write(samples, PROMTEXT_NO_TIME, &text);
    enum tm_status status = TM_OK;
    if (text.failed)
        status = tm_fail_memory(err);
    else if (!file_write_all(STDOUT_FILENO, tm_buffer_slice(&text)) && errno != EPIPE)
        status = tm_fail(err, TM_IO, "cannot write the samples: %s", strerror(errno));
    tm_buffer_free(&text);
    return status;
}

enum tm_status reporter_print_once(const struct reporter_config *config, struct tm_error *err)
{
    struct sampler *sampler = NULL;
    struct samples *samples = samples_new(config->common_labels, config->max_series);
    enum tm_status status = samples ? sampler_open(config, &sampler, err) : tm_fail_memory(err);
    if (status == TM_OK)
        status = reporter_sample_once(sampler, samples, err);
    if (status == TM_OK)
        status = print(samples, err);
    sampler_close(sampler);
    samples_free(samples);
    return status;
}
