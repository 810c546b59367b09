/* Any bytes are read without a fault as a stored examination, a JVM's histogram and a collector's request. */
#include <stdlib.h>

#include "reporter/why/examiner.h"
#include "why/runtime/jvm_attach.h"
#include "why/runtime/owners.h"

static void as_answer(struct tm_slice input)
{
    struct why_answer answer = {0};
    struct tm_buffer out = {0};
    if (why_answer_read_json(input, &answer, NULL) == TM_OK)
        why_answer_print(&answer, &out);
    tm_buffer_free(&out);
    why_answer_free(&answer);
}

static void as_histogram(struct tm_slice input)
{
    struct tally *tally = calloc(1, sizeof *tally);
    struct why_answer answer = {0};
    tally_finish_census(tally, 0);
    if (jvm_attach_read_histogram(input, tally, NULL) == TM_OK) {
        tally_finish_census(tally, 1);
        why_answer_settle(&answer, owners_accuse(tally, true, &answer));
    }
    why_answer_free(&answer);
    tally_free(tally);
    free(tally);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice input = {(const char *)data, size};
    as_answer(input);
    as_histogram(input);

    struct examiner *examiner = examiner_new(1000, NULL);
    examiner_ask(examiner, input);
    examiner_free(examiner);
    return 0;
}
