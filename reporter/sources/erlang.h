/* erlang.h: an Erlang node's memory and its largest processes, through OTP's erl_call. */
#pragma once

#include "reporter/probes/probe.h"

extern const struct probe_kind erlang_probe;

/* TM_INVALID unless it reads NAME, NAME@HOST or HOST:PORT. */
enum tm_status erlang_check_target(const char *target, struct tm_error *err);

enum { ERLANG_LARGEST_PROCESSES = 20 };

/* The reductions of the processes in the previous answer. Start with it zeroed. */
struct erlang_history {
    struct erlang_work {
        uint64_t name_hash;
        uint64_t seen;
        uint64_t reported;
    } processes[ERLANG_LARGEST_PROCESSES];
    size_t count;
};

/* Reads what erl_call printed for the probe's expression. */
enum tm_status erlang_read_answer(struct tm_slice answer, struct erlang_history *history, struct samples *samples,
                                  struct tm_error *err);
