#include "common/flags/flags.h"
#include "common/text/secret.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

struct rule {
    const char *name;
    const char *match;
    bool off;
    int64_t warmup_ms;
};

struct config {
    const char *db;
    const char *url;
    int64_t interval_ms;
    uint64_t spool_bytes;
    uint64_t workers;
    int sort;
    bool once;
    struct flag_list commands;
    struct flag_items rules;
};

#define FIELD(field) .offset = offsetof(struct config, field), .help = "Help."

static const struct flag table[] = {
    {.name = "db", .type = FLAG_PATH, .fallback = "a.db", FIELD(db)},
    {.name = "url", .type = FLAG_URL, FIELD(url)},
    {.name = "interval", .type = FLAG_DURATION, .fallback = "10s", .minimum = "100ms", FIELD(interval_ms)},
    {.name = "spool-size", .type = FLAG_SIZE, .fallback = "64MiB", FIELD(spool_bytes)},
    {.name = "workers", .letter = 'w', .type = FLAG_COUNT, .maximum = "8", FIELD(workers)},
    {.name = "sort", .type = FLAG_CHOICE, .choices = "size|growth", FIELD(sort)},
    {.name = "once", .type = FLAG_SWITCH, FIELD(once)},
    {.name = "exec", .type = FLAG_TEXT, .repeatable = true, FIELD(commands)},
    {0},
};

static const struct flag rule_keys[] = {
    {.name = "match", .type = FLAG_TEXT, .offset = offsetof(struct rule, match)},
    {.name = "off", .type = FLAG_SWITCH, .offset = offsetof(struct rule, off)},
    {.name = "warm_up", .type = FLAG_DURATION, .fallback = "1m", .offset = offsetof(struct rule, warmup_ms)},
    {0},
};

static const struct flag_section sections[] = {
    {.kind = "detect", .keys = rule_keys, .item_size = sizeof(struct rule), .offset = offsetof(struct config, rules)},
    {0},
};

static const struct flag_command daemon_program = {
    .name = "tidemark-daemon", .flags = table, .sections = sections, .config_size = sizeof(struct config)};
static const struct flag_command run = {.name = "run",
                                        .flags = table,
                                        .config_size = sizeof(struct config),
                                        .arguments = "COMMAND...",
                                        .min_arguments = 1,
                                        .max_arguments = SIZE_MAX,
                                        .runs_command = true};
static const struct flag_command show = {.name = "show", .arguments = "FILE", .max_arguments = 1};
static const struct flag_command *const commands[] = {&run, &show, NULL};
static const struct flag_command tool = {.name = "tool", .commands = commands};

struct world {
    char path[32];
    char *environment[4];
    struct flags parsed;
    struct tm_error err;
};

static int set_up(void **state)
{
    struct world *world = *state = calloc(1, sizeof *world);
    snprintf(world->path, sizeof world->path, "/tmp/flags-XXXXXX");
    return close(mkstemp(world->path));
}

static int tear_down(void **state)
{
    struct world *world = *state;
    unlink(world->path);
    flags_free(&world->parsed);
    free(world);
    return 0;
}

static void given_bytes(struct world *world, struct tm_slice bytes)
{
    FILE *file = fopen(world->path, "w");
    assert_int_equal(fwrite(bytes.ptr, 1, bytes.len, file), bytes.len);
    fclose(file);
}

static const struct config *parse(struct world *world, const struct flag_command *program, char **words)
{
    int count = 0;
    while (words[count])
        count++;
    flags_free(&world->parsed);
    enum tm_status status = flags_parse(program, count, words, world->environment, &world->parsed, &world->err);
    return status == TM_OK ? world->parsed.config : NULL;
}

#define PARSE(program, ...) parse(world, &(program), (char *[]){"name", __VA_ARGS__, NULL})

static const struct config *parse_file(struct world *world, const char *text)
{
    given_bytes(world, tm_slice_of(text));
    return PARSE(daemon_program, "--config", world->path);
}

static void assert_refused(struct world *world, const struct config *config, const char *words)
{
    assert_null(config);
    if (!strstr(world->err.message, words))
        fail_msg("\"%s\" lacks \"%s\"", world->err.message, words);
}

static void every_type_is_read_and_the_rest_fall_back(void **state)
{
    struct world *world = *state;
    const struct config *config =
        PARSE(daemon_program, "--interval=250ms", "-w", "3", "--once", "--sort", "growth", "--exec=a", "--exec", "b=c");
    assert_int_equal(config->interval_ms, 250);
    assert_int_equal(config->workers, 3);
    assert_true(config->once);
    assert_int_equal(config->sort, 1);
    assert_int_equal(config->commands.count, 2);
    assert_string_equal(config->commands.items[1], "b=c");
    assert_int_equal(config->spool_bytes, 64 << 20);
    assert_string_equal(config->db, "a.db");
    assert_null(config->url);
    config = PARSE(daemon_program, "-w5");
    assert_int_equal(config->workers, 5);
}

static void the_flag_wins_then_the_environment_then_the_file(void **state)
{
    struct world *world = *state;
    given_bytes(world, TM_SLICE("db = file\ninterval = 3s\nworkers = 3\nexec = file\n"));
    world->environment[0] = "TIDEMARK_DB=environment";
    world->environment[1] = "TIDEMARK_EXEC=one\ntwo";
    world->environment[2] = "TIDEMARK_WORKERS=2";
    const struct config *config = PARSE(daemon_program, "--db", "flag", "--config", world->path);
    assert_string_equal(config->db, "flag");
    assert_int_equal(config->workers, 2);
    assert_int_equal(config->interval_ms, 3000);
    assert_int_equal(config->commands.count, 2);
    assert_string_equal(config->commands.items[0], "one");
}

static void a_wrong_flag_or_value_is_named(void **state)
{
    struct world *world = *state;
    assert_refused(world, PARSE(daemon_program, "--intervall=1s"), "unknown flag --intervall;");
    assert_refused(world, PARSE(daemon_program, "--interval", "soon"), "--interval: ");
    assert_refused(world, PARSE(daemon_program, "--interval", "99ms"), "the least is 100ms");
    assert_refused(world, PARSE(daemon_program, "--workers", "9"), "the most is 8");
    assert_refused(world, PARSE(daemon_program, "--workers", "-1"), "--workers: \"-1\"");
    assert_refused(world, PARSE(daemon_program, "--workers", "1\n2"), "\"1?2\"");
    assert_refused(world, PARSE(daemon_program, "--db", "--once"), "--db needs a value");
    assert_refused(world, PARSE(daemon_program, "--db="), "--db: the value is empty");
    assert_refused(world, PARSE(daemon_program, "--sort", "age"), "size|growth");
    assert_refused(world, PARSE(daemon_program, "--url", "host:80"), "http://");
    assert_refused(world, PARSE(daemon_program, "stray"), "\"stray\"");
    assert_refused(world, PARSE(daemon_program, "--config", "/absent.ini"), "/absent.ini");
    world->environment[0] = "TIDEMARK_SPOOL_SIZE=big";
    assert_refused(world, PARSE(daemon_program, "--once"), "TIDEMARK_SPOOL_SIZE: ");
}

static void a_file_reads_the_same_however_it_was_typed(void **state)
{
    static const char *const files[] = {
        "spool-size = 2KiB\ndb = my file\n",
        "\xef\xbb\xbfspool-size = 2KiB\r\n\r\ndb = my file",
        "spool-size\u00a0= 2KiB\ndb =\u00a0my\u00a0file\n",
        "spool-size = 2KiB\rdb = my file\r",
        "# title\n[daemon]\n  Spool_Size=2KiB ; why\n\tDB: \"my file\"  # where\n",
        "[Tidemark-Daemon] ; all\n--spool-size = 2 kib\ndb = 'my file'\n",
    };
    for (size_t i = 0; i < TM_COUNT(files); i++) {
        const struct config *config = parse_file(*state, files[i]);
        assert_non_null(config);
        assert_int_equal(config->spool_bytes, 2048);
        assert_string_equal(config->db, "my file");
    }
    struct world *world = *state;
    given_bytes(world, TM_SLICE("\xff\xfe"
                                "d\0b\0=\0\xe9\0\r\0\n\0"));
    assert_string_equal(PARSE(daemon_program, "--config", world->path)->db, "\xc3\xa9");
}

static void values_keep_their_length_and_inner_quotes(void **state)
{
    char text[1200];
    snprintf(text, sizeof text, "db = %01000d\nexec = sh -c 'a ; b'\nexec = \"a\" \"b\"\nexec = a;b#c\n", 7);
    const struct config *config = parse_file(*state, text);
    assert_int_equal(strlen(config->db), 1000);
    assert_string_equal(config->commands.items[0], "sh -c 'a ; b'");
    assert_string_equal(config->commands.items[1], "\"a\" \"b\"");
    assert_string_equal(config->commands.items[2], "a;b#c");
}

static void sections_come_in_order_with_their_fallbacks(void **state)
{
    const struct config *config =
        parse_file(*state, "[detect a]\nmatch = {x=\"1\"}\n[detect \"b c\"]\noff = no\n[detect keyless]\n  [DETECT "
                           "d]\n  off = yes\n  warm-up = 2s\n");
    const struct rule *rules = config->rules.items;
    assert_int_equal(config->rules.count, 3);
    assert_string_equal(rules[0].match, "{x=\"1\"}");
    assert_string_equal(rules[1].name, "b c");
    assert_int_equal(rules[1].warmup_ms, 60000);
    assert_true(rules[2].off);
    assert_int_equal(rules[2].warmup_ms, 2000);
}

static void a_fault_in_the_file_is_given_its_line(void **state)
{
    struct world *world = *state;
    assert_refused(world, parse_file(world, "\nspeed = 3\n"), ":2: unknown flag \"speed\"");
    assert_refused(world, parse_file(world, "db = x\n\ninterval = 5\n"), ":3: interval: ");
    assert_refused(world, parse_file(world, "db = x\nonce\n"), ":2: expected");
    assert_refused(world, parse_file(world, "[alert x]\noff = yes\n"), ":2: unknown section [alert x]");
    assert_refused(world, parse_file(world, "[detect]\noff = yes\n"), "needs a name");
    assert_refused(world, parse_file(world, "[detect a\n"), ":1: expected");
    assert_refused(world, parse_file(world, "[detect a]\nmatch = {}\n[detect a]\nmatch = {}\n"),
                   ":4: [detect a] sets match twice");
    assert_refused(world,
                   parse_file(world, "[detect a name that is too long for the heading of a section]\noff = yes\n"),
                   "limit of 48 bytes");
    assert_refused(world, parse_file(world, "[detect a]\ndb = x\n"), "flags go above the first section");
}

static void a_subcommand_takes_its_flags_and_arguments(void **state)
{
    struct world *world = *state;
    const struct config *config = PARSE(tool, "--db", "show", "run", "--once", "ls", "-l", "--help");
    assert_ptr_equal(world->parsed.command, &run);
    assert_string_equal(config->db, "show");
    assert_int_equal(world->parsed.argument_count, 3);
    assert_string_equal(world->parsed.arguments[2], "--help");
    assert_null(world->parsed.arguments[3]);

    given_bytes(world, TM_SLICE("db = for the other command\n"));
    assert_non_null(PARSE(tool, "show", "-", "--config", world->path));
    assert_string_equal(world->parsed.arguments[0], "-");
    assert_refused(world, PARSE(tool, "run", "--"), "usage: tool run [FLAGS] COMMAND...");
    assert_refused(world, PARSE(tool, "show", "--once"), "unknown flag --once");
    assert_refused(world, PARSE(tool, "walk"), "unknown command \"walk\"");
}

static void a_secret_file_gives_its_bare_lines(void **state)
{
    struct world *world = *state;
    struct tm_buffer secrets = {0};
    given_bytes(world, TM_SLICE("\xef\xbb\xbf# rotated\r\n\r\n  new \r\nold"));
    assert_int_equal(secret_read_all(world->path, &secrets, &world->err), TM_OK);
    assert_string_equal(tm_buffer_text(&secrets), "new\nold\n");
    tm_buffer_free(&secrets);

    char *secret = NULL;
    given_bytes(world, TM_SLICE(" \n"));
    assert_int_equal(secret_read(world->path, &secret, &world->err), TM_INVALID);
    given_bytes(world, TM_SLICE("hunter\x01"));
    assert_int_equal(secret_read(world->path, &secret, &world->err), TM_INVALID);
    assert_null(strstr(world->err.message, "hunter"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_type_is_read_and_the_rest_fall_back),
        TEST(the_flag_wins_then_the_environment_then_the_file),
        TEST(a_wrong_flag_or_value_is_named),
        TEST(a_file_reads_the_same_however_it_was_typed),
        TEST(values_keep_their_length_and_inner_quotes),
        TEST(sections_come_in_order_with_their_fallbacks),
        TEST(a_fault_in_the_file_is_given_its_line),
        TEST(a_subcommand_takes_its_flags_and_arguments),
        TEST(a_secret_file_gives_its_bare_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
