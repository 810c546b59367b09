/* stored.h: a store on a scratch file, with a clock that the test moves. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collector/store/batch.h"
#include "collector/store/format/sample_list.h"
#include "collector/store/scan.h"

#define STORED_NOW_MS INT64_C(1800000000000)
#define EVER ((struct store_range){INT64_MIN, INT64_MAX})

#define assert_ok(call)                             \
    do {                                            \
        struct tm_error err = {0};                  \
        if ((call) != TM_OK)                        \
            fail_msg("%s: %s", #call, err.message); \
    } while (0)

struct stored {
    char folder[64];
    char path[96];
    struct tm_clock clock;
    struct store_options options;
    const char *vfs;
    struct db *db;
    struct store *store;
    struct tm_buffer labels;
    struct sample_list read;
    struct tm_buffer crashed[2]; /* the file and its WAL */
};

int stored_setup(void **state);
int stored_teardown(void **state);
#define stored_test(test) cmocka_unit_test_setup_teardown(test, stored_setup, stored_teardown)

enum tm_status stored_try_open(struct stored *stored, struct tm_error *err);
/* Closes it first if it is open. */
void stored_open(struct stored *stored);
void stored_close(struct stored *stored);
/* Goes on with the files as they are now, as after SIGKILL. */
void stored_crash(struct stored *stored);
void stored_remove_files(struct stored *stored);
void stored_maintain(struct stored *stored, bool seal);
int64_t stored_file_bytes(const struct stored *stored);
int64_t stored_integer(struct stored *stored, const char *query);
void stored_execute(struct stored *stored, const char *statement);

/* The labels of test series number n: one of three metrics, on a host of five series. Borrowed until the next call. */
struct tm_slice stored_labels(struct stored *stored, size_t n);
void stored_add(struct stored *stored, struct store_batch *batch, size_t n, int64_t time_ms, double value);
/* One push. */
struct store_outcome stored_push(struct stored *stored, size_t n, const struct tm_sample *samples, size_t count);
#define PUSH(stored, n, ...) \
    stored_push(stored, n, (struct tm_sample[]){__VA_ARGS__}, TM_COUNT(((struct tm_sample[]){__VA_ARGS__})))
/* Borrowed until the next call. */
struct tm_points stored_read(struct stored *stored, size_t n, struct store_range range, const struct store_hint *hint);
void stored_expect(struct stored *stored, size_t n, const struct tm_sample *samples, size_t count);
#define EXPECT(stored, n, ...) \
    stored_expect(stored, n, (struct tm_sample[]){__VA_ARGS__}, TM_COUNT(((struct tm_sample[]){__VA_ARGS__})))
/* Of all series. */
size_t stored_count(struct stored *stored, struct store_range range);

/* What `tidemark check` would count. */
int64_t stored_faults(struct stored *stored);

/* splitmix64 */
uint64_t next_random(uint64_t *state);
