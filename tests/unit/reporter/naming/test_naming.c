#include "common/proc/fields.h"
#include "reporter/naming/naming.h"
#include "reporter/naming/origin.h"
#include "reporter/naming/rules.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

struct example {
    const char *exe;
    const char *comm;
    const char *cmdline; /* with | for each NUL */
    const char *program;
    const char *version;
};

/* Under /hidden, nothing can be seen. */
static enum file_evidence find_file(void *context, struct tm_slice path, const char *suffix)
{
    (void)context;
    char whole[256];
    snprintf(whole, sizeof whole, "%.*s%s", TM_SLICE_ARG(path), suffix);
    if (proc_words_have("bin/rails bin/www", tm_slice_of(whole)))
        return FILE_SCRIPT;
    if (proc_words_have("app.js app.php /etc/secret.pem dist/main.js manage . /home/a/Bot.exe", tm_slice_of(whole)))
        return FILE_PRESENT;
    return tm_slice_starts_with(path, "/hidden/") ? FILE_UNKNOWN : FILE_MISSING;
}

static void check(const struct example *examples, size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        char cmdline[256];
        size_t len = strlen(example->cmdline);
        for (size_t i = 0; i < len; i++)
            cmdline[i] = example->cmdline[i] == '|' ? '\0' : example->cmdline[i];
        struct derived_name naming = naming_of(&(struct command_line){
            tm_slice_of(example->exe), tm_slice_of(example->comm), {cmdline, len}, .find_file = find_file});
        assert_string_equal(name_of(naming.program).text, example->program);
        assert_string_equal(name_of(naming.version).text, example->version);
    }
}

static void an_interpreter_is_named_by_what_it_runs(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"/usr/bin/python3.11", "python3", "python3|-u|-W|ignore|-Xdev|/srv/app.py|--port|1|", "app.py", "3.11"},
        {"/usr/bin/python3.11", "python3", "python3|-um|http.server|", "http.server", "3.11"},
        {"/usr/bin/python3.11", "python3", "python3|-mcelery|worker|", "celery", "3.11"},
        {"/usr/bin/python3.11", "run", "/usr/bin/python3|/opt/shop-2.4.1/run|", "run", "2.4.1"},
        {"/usr/bin/perl", "perl", "perl|-wT|-Mfeature=say|-I|lib|bot.pl|", "bot.pl", ""},
        {"/usr/bin/ruby3.1", "ruby", "ruby|-r|json|-W0|bin/rails|", "rails", "3.1"},
        {"/usr/bin/node", "node", "node|--max-old-space-size=90|-r|dotenv|server.js|", "server.js", ""},
        {"/usr/bin/bash", "bash", "bash|-eo|pipefail|--|backup.sh|", "backup.sh", ""},
        {"/usr/bin/dash", "job", "/bin/sh|-e|/etc/cron.daily/job|", "job", ""},
        {"/jdk-17.0.2/bin/java", "java", "java|-Xmx1g|-Dkey=secret|-jar|/srv/shop.jar|", "shop.jar", "17.0.2"},
        {"/jdk/bin/java", "java", "java|-cp|a.jar:b.jar|@options|kafka.Kafka|x|", "kafka.Kafka", ""},
        {"/jdk/bin/java", "java", "java|-p|mods|--module=com.shop/com.shop.Main|", "com.shop", ""},
        {"/usr/bin/mono-sgen", "mono", "mono|--debug|/home/a/Bot.exe|heap|", "Bot.exe", ""},
        {"/erts-13.1.5/bin/beam.smp", "beam.smp", "/e/beam.smp|--|-root|/e|-setcookie|s|-sname|rabbit@db1|", "rabbit",
         "13.1.5"},
        {"/erts/bin/beam.smp", "beam.smp", "/e/beam.smp|--|-root|/e|", "beam.smp", ""},
        {"/bin/python3", "python3", "python3|manage|serve|", "manage", ""},
        {"/bin/node", "node", "node|dist/main|", "main", ""},
        {"/bin/node", "node", "node|.|", "node", ""},
        {"/bin/node", "node", "node|--expose-gc|bin/www|", "www", ""},
        {"/bin/node", "node", "node|--expose-gc|/hidden/api.js|", "api.js", ""},
        {"/bin/java", "java", "java|-jar|-Xmx1g|shop.war|", "shop.war", ""},
        {"/bin/java", "java", "java|-cp|.|Main|secret|", "Main", ""},
        {"/bin/java", "java", "java|--enable-preview|com.shop.Main|", "com.shop.Main", ""},
        {"/bin/dotnet", "dotnet", "dotnet|exec|Shop.dll|", "Shop.dll", ""},
        {"/sbin/php-fpm8.2", "php-fpm8.2", "php-fpm: pool secret|", "php-fpm8.2", "8.2"},
        {"/usr/bin/sha256sum", "sha256sum", "sha256sum|file|", "sha256sum", ""},
    };
    check(examples, TM_COUNT(examples));
}

static void no_argument_that_could_be_a_secret_becomes_a_name(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"/bin/python3", "python3", "python3|-Ic|secret|secret|", "python3", ""},
        {"/bin/python3", "python3", "python3|-|secret|", "python3", ""},
        {"/bin/python3", "python3", "python3|cut-short-secr", "python3", ""},
        {"/bin/perl", "perl", "perl|-lne|secret|", "perl", ""},
        {"/bin/ruby", "ruby", "ruby|-e|secret|", "ruby", ""},
        {"/bin/node", "node", "node|--eval=secret|secret|", "node", ""},
        {"/bin/php", "php", "php|--define|mysqli.default_pw=secret|app.php|", "app.php", ""},
        {"/bin/php", "php", "php|--run|connect('secret');|", "php", ""},
        {"/bin/php", "php", "php|--|--password=secret|", "php", ""},
        {"/bin/php", "php", "php|--|secret.php|", "php", ""},
        {"/bin/php", "php", "php|--new-option|include secret.php|", "php", ""},
        {"/bin/php", "php", "php|-f|secret|", "php", ""},
        {"/bin/node", "node", "node|--heapsnapshot-signal|SIGUSR2|app.js|", "app.js", ""},
        {"/bin/node", "node", "node|--new-option|secret-1.2|app.js|", "app.js", ""},
        {"/bin/node", "node", "node|--new-option|secret.js|app.js|", "app.js", ""},
        {"/bin/node", "node", "node|--new-option|/etc/secret.pem|app.js|", "app.js", ""},
        {"/bin/node", "node", "node|--new-option|/hidden/secret|secret|", "node", ""},
        {"/bin/node", "node", "node|inspect|secret|", "node", ""},
        {"/bin/python3", "python3", "python3|-m|pw=secret|", "python3", ""},
        {"/bin/python3", "python3", "python3|--new-option|gone|-m|secret|", "python3", ""},
        {"/bin/perl", "perl", "perl|-s|--|-password=secret|", "perl", ""},
        {"/bin/java", "java", "java|--new-option|Secret|com.shop.Main|", "com.shop.Main", ""},
        {"/bin/java", "java", "java|@all-options|secret|", "java", ""},
        {"/bin/beam.smp", "beam.smp", "beam.smp|--|-extra|-name|secret|", "beam.smp", ""},
        {"/bin/bash", "bash", "bash|-lc|secret|", "bash", ""},
        {"/bin/bash", "bash", "bash|-s|secret|", "bash", ""},
        {"/bin/bash", "bash", "bash|/dev/fd/63|", "bash", ""},
        {"/bin/bash", "bash", "-bash|", "bash", ""},
        {"/bin/python3", "gunicorn: worke", "gunicorn: worker [secret]|||", "gunicorn", ""},
        {"", "postgres", "postgres: alice secret idle|", "postgres", ""},
        {"", "python3", "python3: secret/1.2|", "python3", ""},
    };
    check(examples, TM_COUNT(examples));
}

static void a_title_gives_its_whole_first_word_but_no_secret_or_number(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"/bin/node", "payments-servic", "payments-service-api|||", "payments-service-api", ""},
        {"/bin/node", "payments-servic", "payments-service-worker busy|", "payments-service-worker", ""},
        {"/bin/node", "payments-servic", "payments-service-s3|", "payments-service-s3", ""},
        {"/bin/node", "my-oauth2-proxy", "my-oauth2-proxy|", "my-oauth2-proxy", ""},
        {"/bin/perl", "/usr/local/bin/", "/usr/local/bin/alpha -d|", "alpha", ""},
        {"", "/usr/local/bin/", "/usr/local/bin/beta|", "beta", ""},
        {"/bin/node", "payments-servic", "payments-service-4711|", "payments-service", ""},
        {"/bin/node", "payments-servic", "payments-service-hunter2|", "payments-service", ""},
        {"/bin/node", "payments-servic", "payments-service-key=secret|", "payments-service-key", ""},
        {"", "payments-servic", "payments-service-key=secret|", "payments-service-key", ""},
        {"/bin/node", "job-9fceb02a-77", "job-9fceb02a-77aa-4bcd|", "job", ""},
        {"/bin/node", "worker4711", "worker4711|", "worker", ""},
        {"/bin/perl", "x264-encoder", "x264-encoder|", "x264-encoder", ""},
        {"/bin/perl", "x264", "x264|", "x264", ""},
        {"/bin/perl", "ms-365-sync", "ms-365-sync|", "ms-365-sync", ""},
        {"/bin/perl", "1-worker", "1-worker|", "1-worker", ""},
        {"/bin/perl", "worker-1", "worker-1|", "worker", ""},
        {"/bin/perl", "app-defaced", "app-defaced|", "app-defaced", ""},
        {"/bin/node", "pw=secret", "pw=secret|", "pw", ""},
        {"/bin/node", "fa81c07e", "fa81c07e|", "node", ""},
        {"/bin/perl", "/srv/run?key=a/", "/srv/run?key=a/secret|", "run", ""},
        {"/bin/python3.11", "python3.11", "secret|", "python3.11", "3.11"},
    };
    check(examples, TM_COUNT(examples));
}

static void without_the_exe_link_the_first_argument_serves_if_it_agrees(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"", "prometheus-node", "/opt/1.9/prometheus-node-exporter|-x|", "prometheus-node-exporter", "1.9"},
        {"", "app", "/opt/app-3.0/app|", "app", "3.0"},
        {"", "job.py", "/usr/bin/python3|./job.py|", "job.py", ""},
        {"", "app", "/opt/9.9/pretence|", "app", ""},
    };
    check(examples, TM_COUNT(examples));
}

static void a_version_is_the_last_dotted_number_in_the_path(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"/opt/condor-23.9.6/sbin/shadow", "", "", "shadow", "23.9.6"},
        {"/opt/1.0/app/v2.10./bin/app", "", "", "app", "2.10"},
        {"/opt/app/v2/app", "", "", "app", "2"},
        {"/run/user/1000/x86_64/md5sum", "", "", "md5sum", ""},
    };
    check(examples, TM_COUNT(examples));
}

static void an_origin_outlasts_releases_and_jobs(void **state)
{
    (void)state;
    static const char *const examples[][3] = {
        {"", "/srv/shop/releases/20250309/dist/", "srv/shop"},
        {"", "/srv/shop/current/", "srv/shop"},
        {"", "/opt/billing-v2.1/bin/", "opt/billing"},
        {"", "/opt/billing/v3/9fceb02/", "opt/billing"},
        {"/srv/api2/test", "../src/", "srv/api2"},
        {"/var/execute/dir_4711", "", "var/execute"},
    };
    for (size_t i = 0; i < TM_COUNT(examples); i++)
        assert_string_equal(origin_of(tm_slice_of(examples[i][0]), tm_slice_of(examples[i][1]), TM_SLICE("")).text,
                            examples[i][2]);
}

static void a_pattern_that_would_be_misread_is_refused(void **state)
{
    (void)state;
    struct tm_error err;
    struct program_rules *rules = NULL;
    assert_int_equal(program_rules_check_pattern("*.jar", &err), TM_INVALID);
    assert_int_equal(program_rules_check_pattern("v\\d+", &err), TM_INVALID);
    assert_non_null(strstr(err.message, "[0-9]"));
    assert_int_equal(program_rules_compile(&(struct rule_text){.name = "all"}, 1, &rules, &err), TM_INVALID);
    assert_non_null(strstr(err.message, "[program all]"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interpreter_is_named_by_what_it_runs),
        cmocka_unit_test(no_argument_that_could_be_a_secret_becomes_a_name),
        cmocka_unit_test(a_title_gives_its_whole_first_word_but_no_secret_or_number),
        cmocka_unit_test(without_the_exe_link_the_first_argument_serves_if_it_agrees),
        cmocka_unit_test(a_version_is_the_last_dotted_number_in_the_path),
        cmocka_unit_test(an_origin_outlasts_releases_and_jobs),
        cmocka_unit_test(a_pattern_that_would_be_misread_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
