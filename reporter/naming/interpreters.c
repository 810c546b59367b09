#include "reporter/naming/interpreters.h"

/* Lists are words with a space between. An option that is in none of them stands alone. */
struct interpreter {
    const char *names;
    bool clusters;           /* -abc means -a -b -c, and -Wx means -W x */
    const char *inline_code; /* options after which there is no script */
    const char *valued;      /* options that take the next argument */
    const char *attached;    /* in a cluster, options that take the rest of it and never the next argument */
    const char *naming;      /* options whose value is the subject */
    bool only_by_option;     /* a plain argument is no subject */
};

static const struct interpreter interpreters[] = {
    {.names = "python pypy platform-python",
     .clusters = true,
     .inline_code = "-c",
     .valued = "-W -X -Q --check-hash-based-pycs",
     .naming = "-m"},
    {.names = "perl",
     .clusters = true,
     .inline_code = "-e -E",
     .valued = "-I",
     .attached = "-M -m -i -x -F -C -d -D -V"},
    {.names = "ruby",
     .clusters = true,
     .inline_code = "-e",
     .valued = "-I -r -C -E --encoding --external-encoding --internal-encoding --enable --disable",
     .attached = "-i -x -F -W -K"},
    {.names = "sh bash dash ash ksh mksh zsh",
     .clusters = true,
     .inline_code = "-c -s",
     .valued = "-o -O +o +O --rcfile --init-file"},
    {.names = "node nodejs",
     .inline_code = "-e -p -pe --eval --print",
     .valued = "-r -C --require --import --loader --experimental-loader --conditions --title --env-file --input-type "
               "--inspect-port --watch-path --icu-data-dir --openssl-config --redirect-warnings --diagnostic-dir "
               "--unhandled-rejections --dns-result-order --disable-warning --max-http-header-size"},
    {.names = "php", .clusters = true, .inline_code = "-r -B -R -E -S", .valued = "-c -d -z -t", .naming = "-f"},
    {.names = "java",
     .valued = "-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules --add-opens "
               "--add-exports --add-reads --patch-module --limit-modules --enable-native-access --source",
     .naming = "-m --module"},
    {.names = "mono mono-sgen mono-boehm", .valued = "--config"},
    {.names = "beam beam.smp", .naming = "-name -sname", .only_by_option = true},
};

static bool listed(const char *list, struct tm_slice word)
{
    for (struct tm_slice rest = tm_slice_of(list); rest.len;) {
        if (tm_slice_equal(tm_slice_take_until(&rest, ' '), word))
            return true;
    }
    return false;
}

const struct interpreter *interpreter_find(struct tm_slice file_name)
{
    /* What follows the first digit is a version, as in perl5.36-x86_64-linux-gnu, unless it is letters: sha256sum. */
    struct tm_slice stem = {file_name.ptr, 0};
    while (stem.len < file_name.len && (file_name.ptr[stem.len] < '0' || file_name.ptr[stem.len] > '9'))
        stem.len++;
    struct tm_slice rest = file_name;
    uint64_t major = 0;
    tm_slice_take(&rest, stem.len);
    if (tm_slice_take_u64(&rest, &major) && rest.len && rest.ptr[0] != '.')
        return NULL;

    for (size_t i = 0; i < TM_COUNT(interpreters); i++) {
        if (listed(interpreters[i].names, stem))
            return &interpreters[i];
    }
    return NULL;
}

/* An argument without its NUL was cut short, and is not taken. */
static struct tm_slice take_argument(struct tm_slice *arguments)
{
    size_t before = arguments->len;
    struct tm_slice argument = tm_slice_take_until(arguments, '\0');
    return argument.len < before ? argument : TM_SLICE("");
}

enum reading { READ_ON, FOUND, NO_SUBJECT };

/* `value` is what was joined to the option, if anything. */
static enum reading read_option(const struct interpreter *interpreter, struct tm_slice option, struct tm_slice value,
                                struct tm_slice *arguments, struct tm_slice *subject)
{
    if (listed(interpreter->inline_code, option))
        return NO_SUBJECT;
    bool naming = listed(interpreter->naming, option);
    if (!value.len && (naming || listed(interpreter->valued, option)))
        value = take_argument(arguments);
    if (!naming)
        return READ_ON;

    /* Java's module/class, and Erlang's node@host, which must be one program on all hosts. */
    *subject = tm_slice_take_until(&value, interpreter->only_by_option ? '@' : interpreter->clusters ? '\0' : '/');
    return FOUND;
}

static enum reading read_cluster(const struct interpreter *interpreter, struct tm_slice cluster,
                                 struct tm_slice *arguments, struct tm_slice *subject)
{
    char sign = tm_slice_take(&cluster, 1).ptr[0];
    while (cluster.len) {
        char letters[] = {sign, tm_slice_take(&cluster, 1).ptr[0]};
        struct tm_slice option = {letters, sizeof letters};
        if (listed(interpreter->attached, option))
            break;
        if (listed(interpreter->inline_code, option) || listed(interpreter->valued, option) ||
            listed(interpreter->naming, option))
            return read_option(interpreter, option, cluster, arguments, subject);
    }
    return READ_ON;
}

static enum reading read_argument(const struct interpreter *interpreter, struct tm_slice *arguments,
                                  struct tm_slice *subject)
{
    struct tm_slice argument = take_argument(arguments);
    bool is_option = argument.len && (argument.ptr[0] == '-' || argument.ptr[0] == '+' || argument.ptr[0] == '@');
    if (!interpreter->only_by_option) {
        if (tm_slice_is(argument, "-"))
            return NO_SUBJECT;
        if (!is_option || tm_slice_is(argument, "--")) {
            *subject = is_option ? take_argument(arguments) : argument;
            return FOUND;
        }
    }
    if (interpreter->clusters && !tm_slice_starts_with(argument, "--"))
        return read_cluster(interpreter, argument, arguments, subject);
    struct tm_slice option = tm_slice_take_until(&argument, '=');
    return read_option(interpreter, option, argument, arguments, subject);
}

struct tm_slice interpreter_subject(const struct interpreter *interpreter, struct tm_slice arguments)
{
    struct tm_slice subject = TM_SLICE("");
    enum reading reading = READ_ON;
    while (reading == READ_ON && arguments.len)
        reading = read_argument(interpreter, &arguments, &subject);

    bool piped = tm_slice_starts_with(subject, "/dev/fd/") || tm_slice_starts_with(subject, "/proc/self/fd/") ||
                 tm_slice_is(subject, "/dev/stdin");
    return piped ? TM_SLICE("") : subject;
}
