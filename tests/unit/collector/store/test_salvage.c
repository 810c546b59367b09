/* Each page of a file is zeroed in turn, and the salvage must lack no more than that page held. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/store/repair/salvage.h"
#include "tests/unit/collector/store/stored.h"

enum { PAGE_BYTES = 4096, SERIES = 600, JOURNAL_ROWS = 40, MARKS = 30 };

/* As in test_faults.c. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { STRIDE = 7 };
#else
enum { STRIDE = 1 };
#endif

/* The rows of one table that have a byte on one page: dbstat's path of an overflow page names its leaf and cell. */
#define ROWS_ON_PAGE                                                                                                   \
    "WITH leaf AS (SELECT *, sum(ncell) OVER (ORDER BY path) - ncell AS first FROM dbstat WHERE name = '%1$s' AND "    \
    "pagetype = 'leaf'), row AS (SELECT rowid AS id, row_number() OVER (ORDER BY rowid) - 1 AS place FROM %1$s) "      \
    "SELECT %3$s FROM leaf, row, dbstat page WHERE page.pageno = %2$zu AND page.name = '%1$s' AND place - first "      \
    "BETWEEN 0 AND leaf.ncell - 1 AND (page.pageno = leaf.pageno OR page.path LIKE leaf.path || format('%%03x+%%%%', " \
    "place - first))"

static void push_noise(struct stored *stored, size_t first, size_t series, int64_t time_ms, int64_t rounds)
{
    uint64_t random = (uint64_t)time_ms;
    struct store_batch *batch = store_batch_new(stored->store);
    for (int64_t round = 0; round < rounds; round++)
        for (size_t n = first; n < first + series; n++)
            stored_add(stored, batch, n, time_ms + round, tm_from_bits(next_random(&random) >> 2));
    assert_ok(store_batch_commit(batch, NULL, &err));
}

static struct tm_buffer read_file(const char *path)
{
    struct tm_buffer content = {0};
    FILE *file = fopen(path, "rb");
    char page[PAGE_BYTES];
    while (fread(page, sizeof page, 1, file))
        tm_buffer_add(&content, page, sizeof page);
    fclose(file);
    return content;
}

static enum tm_status empty_wal(sqlite3 *sql, void *context, struct tm_error *err)
{
    (void)context;
    return db_empty_wal(sql, err);
}

/* Two segments of two blocks, a host that was purged, a journal whose first row has all its labels, marks, and
 * free pages. */
static struct tm_buffer given_a_file(struct stored *stored)
{
    stored_open(stored);
    push_noise(stored, 0, SERIES, 1000, 2);
    stored_maintain(stored, true);
    push_noise(stored, 0, SERIES, 2000, 2);
    stored_maintain(stored, true);
    push_noise(stored, 5000, 5, 3000, 300);
    assert_ok(store_purge(stored->store, TM_SLICE("h1000"), NULL, 0, &err));
    stored_maintain(stored, true);
    push_noise(stored, 0, SERIES, 4000, 1);
    for (int64_t row = 1; row < JOURNAL_ROWS; row++)
        push_noise(stored, 15 * (size_t)row, 15, 5000, 2);
    for (int i = 0; i < MARKS; i++)
        stored_execute(stored, "INSERT INTO mark (selector, time_ms, text) VALUES ('', 1, hex(randomblob(100)))");
    stored_execute(stored, "INSERT INTO mark (selector, time_ms, text) VALUES ('', 2, hex(randomblob(9000)))");
    stored_execute(stored, "DELETE FROM mark WHERE time_ms = 2");
    assert_ok(db_on_writer(stored->db, empty_wal, NULL, &err));
    return read_file(stored->path);
}

static void count_report(void *count, const char *loss)
{
    (void)loss;
    ++*(int *)count;
}

/* Opens the salvage of the file with these pages zeroed. Returns how many losses it told of. */
static int salvage_without(struct stored *copy, struct tm_buffer sound, size_t first_page, size_t pages)
{
    char path[128];
    snprintf(path, sizeof path, "%s/damaged.db", copy->folder);
    FILE *file = fopen(path, "wb");
    fwrite(sound.data, 1, sound.len, file);
    fseek(file, (long)(first_page - 1) * PAGE_BYTES, SEEK_SET);
    for (size_t i = 0; i < pages; i++)
        fwrite((char[PAGE_BYTES]){0}, PAGE_BYTES, 1, file);
    fclose(file);
    stored_close(copy);
    stored_remove_files(copy);
    int reports = 0;
    assert_ok(store_salvage(path, copy->path, count_report, &reports, &err));
    for (const char *const *suffix = (const char *[]){"", "-wal", "-shm", NULL}; *suffix; suffix++) {
        snprintf(path, sizeof path, "%s/damaged.db%s", copy->folder, *suffix);
        unlink(path);
    }
    stored_open(copy);
    return reports;
}

static int64_t on_page(struct stored *stored, const char *table, size_t page, const char *sum)
{
    char query[1024];
    snprintf(query, sizeof query, ROWS_ON_PAGE, table, page, sum);
    return stored_integer(stored, query);
}

static void any_one_page_costs_only_the_blocks_or_rows_on_it(void **state)
{
    struct stored *stored = *state;
    struct stored *copy = NULL;
    stored_setup((void **)&copy);
    struct tm_buffer sound = given_a_file(stored);
    size_t all = stored_count(stored, EVER);
    assert_int_equal(all, 5 * SERIES + (JOURNAL_ROWS - 1) * 30);
    size_t harmful_pages = 0;
    for (size_t page = 1; page <= sound.len / PAGE_BYTES; page += STRIDE) {
        int64_t lost =
            on_page(stored, "part", page, "sum(CASE row.id & 0xFFFFFF WHEN 0 THEN 512 * 2 WHEN 1 THEN 88 * 2 END)") +
            on_page(stored, "journal", page, "sum(iif(place = 0, 600, 30))");
        int64_t lost_marks = on_page(stored, "mark", page, "count(*)");
        int reports = salvage_without(copy, sound, page, 1);
        if (stored_count(copy, EVER) != all - (size_t)lost)
            fail_msg("page %zu held %d samples, and cost %zu", page, (int)lost, all - stored_count(copy, EVER));
        assert_int_equal(stored_integer(copy, "SELECT count(*) FROM mark"), MARKS - lost_marks);
        assert_int_equal(stored_integer(copy, "SELECT count(*) > 0 FROM loss"), lost > 0);
        assert_true(reports > 0 || lost + lost_marks == 0);
        assert_int_equal(stored_faults(copy), 0);
        harmful_pages += lost > 0;
    }
    assert_true(harmful_pages >= 10 / STRIDE);
    tm_buffer_free(&sound);
    stored_teardown((void **)&copy);
}

/* That is the header, the list of tables, the pointer map and the root of every table of samples. */
static void the_first_pages_together_cost_no_sample(void **state)
{
    struct stored *stored = *state;
    struct stored *copy = NULL;
    stored_setup((void **)&copy);
    struct tm_buffer sound = given_a_file(stored);
    salvage_without(copy, sound, 1, 8);
    assert_int_equal(stored_count(copy, EVER), stored_count(stored, EVER));
    tm_buffer_free(&sound);
    stored_teardown((void **)&copy);
}

static void the_parts_of_a_replaced_segment_stay_dead(void **state)
{
    struct stored *stored = *state;
    struct stored *copy = NULL;
    stored_setup((void **)&copy);
    stored_open(stored);
    push_noise(stored, 0, 10, 1000, 1);
    stored_maintain(stored, true);
    struct store_scan *reading = NULL;
    assert_ok(store_scan_open(stored->store, (struct selector){0}, EVER, &reading, &err));
    assert_ok(store_purge(stored->store, TM_SLICE("h0"), NULL, 0, &err));
    stored_maintain(stored, true);
    assert_int_equal(stored_integer(stored, "SELECT count(DISTINCT id >> 24) FROM part"), 2);
    assert_ok(db_on_writer(stored->db, empty_wal, NULL, &err));
    struct tm_buffer sound = read_file(stored->path);
    store_scan_close(reading);

    salvage_without(copy, sound,
                    (size_t)stored_integer(stored, "SELECT rootpage FROM sqlite_schema WHERE name = 'segment'"), 1);
    assert_int_equal(stored_count(copy, EVER), 5);
    tm_buffer_free(&sound);
    stored_teardown((void **)&copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stored_test(any_one_page_costs_only_the_blocks_or_rows_on_it),
        stored_test(the_first_pages_together_cost_no_sample),
        stored_test(the_parts_of_a_replaced_segment_stay_dead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
