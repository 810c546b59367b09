/* why.h: watches a live process, and says where its growth comes from.
 *
 *     struct why_answer answer = {0};
 *     if (why_examine(&(struct why_options){.pid = pid, .duration_ms = 30000}, &answer, &err) == TM_OK)
 *         why_answer_print(&answer, &text);
 *     why_answer_free(&answer);
 *
 * Threads: an examination stays on the thread that calls it. It handles no signal, and never reaps the process. */
#pragma once

#include "why/answer/answer.h"
#include "why/why_options.h"

/* Fills a zeroed answer, also when the watch ends early or the process exits; free it either way. The process should
 * have loaded its libraries. TM_NOT_FOUND without such a process, TM_DENIED if its memory may not be read. */
enum tm_status why_examine(const struct why_options *options, struct why_answer *answer, struct tm_error *err);
