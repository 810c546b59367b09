#include "tests/unit/collector/store/stored.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/store/repair/check.h"

static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};

int stored_setup(void **state)
{
    struct stored *stored = *state = calloc(1, sizeof *stored);
    /* In memory, as thousands of commits would otherwise wait for the disk. */
    snprintf(stored->folder, sizeof stored->folder, "%s/tidemark-XXXXXX",
             access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
    assert_non_null(mkdtemp(stored->folder));
    snprintf(stored->path, sizeof stored->path, "%s/test.db", stored->folder);
    stored->clock.wall_ms = STORED_NOW_MS;
    stored->options = (struct store_options){.clock = &stored->clock, .no_upkeep = true};
    return 0;
}

static const char *file_name(const struct stored *stored, size_t file, char name[128])
{
    snprintf(name, 128, "%s%s", stored->path, suffixes[file]);
    return name;
}

void stored_remove_files(struct stored *stored)
{
    for (size_t i = 0; i < TM_COUNT(suffixes); i++)
        unlink(file_name(stored, i, (char[128]){0}));
}

int stored_teardown(void **state)
{
    struct stored *stored = *state;
    stored_close(stored);
    stored_remove_files(stored);
    rmdir(stored->folder);
    tm_buffer_free(&stored->labels);
    sample_list_free(&stored->read);
    free(stored);
    return 0;
}

enum tm_status stored_try_open(struct stored *stored, struct tm_error *err)
{
    stored_close(stored);
    TM_TRY(db_open(&(struct db_options){.path = stored->path, .vfs = stored->vfs}, &stored->db, err));
    return store_open(stored->db, &stored->options, &stored->store, err);
}

void stored_open(struct stored *stored)
{
    assert_ok(stored_try_open(stored, &err));
}

void stored_close(struct stored *stored)
{
    store_close(stored->store);
    db_close(stored->db);
    stored->store = NULL;
    stored->db = NULL;
}

static enum tm_status copy_files(sqlite3 *sql, void *context, struct tm_error *err)
{
    (void)sql;
    (void)err;
    struct stored *stored = context;
    for (size_t i = 0; i < TM_COUNT(stored->crashed); i++) {
        FILE *file = fopen(file_name(stored, i, (char[128]){0}), "rb");
        char piece[65536];
        for (size_t length; file && (length = fread(piece, 1, sizeof piece, file)) > 0;)
            tm_buffer_add(&stored->crashed[i], piece, length);
        if (file)
            fclose(file);
    }
    return TM_OK;
}

void stored_crash(struct stored *stored)
{
    assert_ok(db_on_writer(stored->db, copy_files, stored, &err));
    stored_close(stored);
    stored_remove_files(stored);
    for (size_t i = 0; i < TM_COUNT(stored->crashed); i++) {
        FILE *file = fopen(file_name(stored, i, (char[128]){0}), "wb");
        assert_non_null(file);
        fwrite(tm_buffer_slice(&stored->crashed[i]).ptr, 1, stored->crashed[i].len, file);
        fclose(file);
        tm_buffer_free(&stored->crashed[i]);
    }
    stored_open(stored);
}

void stored_maintain(struct stored *stored, bool seal)
{
    assert_ok(store_maintain(stored->store, seal, &err));
}

int64_t stored_file_bytes(const struct stored *stored)
{
    struct stat status;
    assert_int_equal(stat(stored->path, &status), 0);
    return status.st_size;
}

struct stored_question {
    const char *text;
    int64_t answer;
};

static enum tm_status ask(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct stored_question *question = context;
    return db_integer(sql, question->text, &question->answer, err);
}

int64_t stored_integer(struct stored *stored, const char *query)
{
    struct stored_question question = {query, 0};
    assert_ok(db_read(stored->db, ask, &question, &err));
    return question.answer;
}

void stored_execute(struct stored *stored, const char *statement)
{
    assert_ok(db_write(stored->db, ask, &(struct stored_question){statement, 0}, &err));
}

struct tm_slice stored_labels(struct stored *stored, size_t n)
{
    char name[32];
    char host[32];
    char number[32];
    snprintf(name, sizeof name, "m%zu", n % 3);
    snprintf(host, sizeof host, "h%zu", n / 5);
    snprintf(number, sizeof number, "%zu", n);
    struct label labels[] = {{TM_SLICE("n"), tm_slice_of(number)},
                             {TM_SLICE("host"), tm_slice_of(host)},
                             {TM_SLICE("odd"), tm_slice_of(n % 2 ? "yes" : "")},
                             {TM_SLICE(LABEL_METRIC_NAME), tm_slice_of(name)}};
    tm_buffer_clear(&stored->labels);
    assert_ok(labels_pack(labels, TM_COUNT(labels), &stored->labels, &err));
    return tm_buffer_slice(&stored->labels);
}

void stored_add(struct stored *stored, struct store_batch *batch, size_t n, int64_t time_ms, double value)
{
    struct tm_slice spelling = {(const char *)&n, sizeof n};
    struct store_series *series = store_batch_find(batch, 0, spelling);
    if (!series)
        series = store_batch_intern(batch, 0, spelling, stored_labels(stored, n), value);
    store_batch_add(batch, series, time_ms, value);
}

struct store_outcome stored_push(struct stored *stored, size_t n, const struct tm_sample *samples, size_t count)
{
    struct store_batch *batch = store_batch_new(stored->store);
    for (size_t i = 0; i < count; i++)
        stored_add(stored, batch, n, samples[i].time_ms, samples[i].value);
    struct store_outcome outcome;
    assert_ok(store_batch_commit(batch, &outcome, &err));
    return outcome;
}

struct tm_points stored_read(struct stored *stored, size_t n, struct store_range range, const struct store_hint *hint)
{
    struct tm_slice wanted = stored_labels(stored, n);
    struct matcher matcher = {.name = TM_SLICE("n"), .value = labels_get(wanted, TM_SLICE("n"))};
    struct store_scan *scan = NULL;
    assert_ok(store_scan_open(stored->store, (struct selector){&matcher, 1}, range, &scan, &err));
    stored->read.count = 0;
    enum tm_status status;
    for (struct tm_slice labels; (status = store_scan_next(scan, &labels, NULL)) == TM_OK;) {
        assert_true(tm_slice_equal(labels, wanted));
        struct tm_points points;
        assert_ok(store_scan_points(scan, hint, &points, &err));
        for (size_t i = 0; i < points.count; i++)
            sample_list_add(&stored->read, (struct tm_sample){points.times_ms[i], points.values[i]});
    }
    assert_int_equal(status, TM_NOT_FOUND);
    store_scan_close(scan);
    return (struct tm_points){stored->read.times_ms, stored->read.values, stored->read.count};
}

void stored_expect(struct stored *stored, size_t n, const struct tm_sample *samples, size_t count)
{
    struct tm_points points = stored_read(stored, n, EVER, NULL);
    assert_int_equal(points.count, count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(points.times_ms[i], samples[i].time_ms);
        assert_int_equal(tm_bits_of(points.values[i]), tm_bits_of(samples[i].value));
    }
}

size_t stored_count(struct stored *stored, struct store_range range)
{
    struct store_scan *scan = NULL;
    assert_ok(store_scan_open(stored->store, (struct selector){0}, range, &scan, &err));
    size_t count = 0;
    enum tm_status status;
    for (struct tm_slice labels; (status = store_scan_next(scan, &labels, NULL)) == TM_OK;) {
        struct tm_points points;
        assert_ok(store_scan_points(scan, NULL, &points, &err));
        count += points.count;
    }
    assert_int_equal(status, TM_NOT_FOUND);
    store_scan_close(scan);
    return count;
}

static void ignore_fault(void *context, const char *fault)
{
    (void)context;
    (void)fault;
}

int64_t stored_faults(struct stored *stored)
{
    struct db *db = NULL;
    struct check_totals totals;
    assert_ok(db_open(&(struct db_options){.path = stored->path, .read_only = true}, &db, &err));
    assert_ok(store_check(db, ignore_fault, NULL, &totals, &err));
    db_close(db);
    return totals.faults;
}

uint64_t next_random(uint64_t *state)
{
    uint64_t mixed = *state += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return mixed ^ mixed >> 31;
}
