/* error.h: a status for the code, a message for the person. */
#pragma once

enum tm_status {
    TM_OK,
    TM_INVALID,     /* bad input */
    TM_NOT_FOUND,   /* also the end of an iteration, where a header says so */
    TM_LIMIT,       /* past a stated limit of size, nesting or work */
    TM_UNSUPPORTED, /* well formed, but of a kind or version that we do not take */
    TM_BUSY,        /* others hold the lock or have used up the allowance: try again later */
    TM_UNAVAILABLE, /* something that the work depends on is down: try again later */
    TM_CANCELLED,   /* nobody wants the result any more: the client left, or the program is stopping */
    TM_TIMEOUT,
    TM_DENIED,
    TM_NO_MEMORY,
    TM_IO,
    TM_CORRUPT, /* stored data is damaged */
};

struct tm_error {
    char message[256];
};

/* Both accept a NULL err, and leave one line of valid UTF-8 whatever they are given. */
void tm_error_set(struct tm_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
void tm_error_prepend(struct tm_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Macros, so that the compiler and the analyser see which status comes back. */
#define tm_fail(err, status, ...) (tm_error_set((err), __VA_ARGS__), (status))
#define tm_fail_memory(err) tm_fail((err), TM_NO_MEMORY, "out of memory")
/* Puts "context: " before the message. */
#define tm_wrap(err, status, ...) (tm_error_prepend((err), __VA_ARGS__), (status))

/* Passes a failure up, in functions that have nothing to release. */
#define TM_TRY(call)                    \
    do {                                \
        enum tm_status tried_ = (call); \
        if (tried_ != TM_OK)            \
            return tried_;              \
    } while (0)
