#include "reporter/naming/interpreters.h"

#include <ctype.h>

#include "common/proc/node.h"
#include "common/proc/smaps.h"

/* Lists are words with a space between. */
static const struct interpreter {
    const char *endings;     /* of its scripts */
    bool clusters;           /* -abc means -a -b -c, and -Wx means -W x */
    const char *inline_code; /* options after which there is no script */
    const char *valued;      /* options that take the next argument */
    const char *attached;    /* in a cluster, options that take the rest of it and never the next argument */
    const char *naming;      /* options whose value is the name of a module or node */
} interpreters[RUNTIME_COUNT] = {
    [RUNTIME_PYTHON] = {.endings = "py pyc pyw pyz pex",
                        .clusters = true,
                        .inline_code = "-c",
                        .valued = "-W -X -Q --check-hash-based-pycs",
                        .naming = "-m"},
    [RUNTIME_PERL] = {.endings = "pl pm cgi fcgi psgi",
                      .clusters = true,
                      .inline_code = "-e -E",
                      .valued = "-I",
                      .attached = "-M -m -i -x -F -C -d -D -V"},
    [RUNTIME_RUBY] = {.endings = "rb ru rake",
                      .clusters = true,
                      .inline_code = "-e",
                      .valued = "-I -r -C -E --encoding --external-encoding --internal-encoding --enable --disable",
                      .attached = "-i -x -F -W -K"},
    [RUNTIME_SHELL] = {.endings = "sh bash zsh ksh",
                       .clusters = true,
                       .inline_code = "-c -s",
                       .valued = "-o -O +o +O --rcfile --init-file"},
    [RUNTIME_NODE] = {.endings = "js mjs cjs ts mts cts",
                      .inline_code = "-e -p -pe --eval --print --run",
                      .valued = NODE_VALUED_OPTIONS},
    [RUNTIME_PHP] = {.endings = "php phar",
                     .clusters = true,
                     .inline_code = "-- -r -B -R -E -S --run --process-begin --process-code --process-end --server",
                     .valued = "-c -d -z -t --php-ini --define --zend-extension --docroot"},
    [RUNTIME_JVM] = {.endings = "jar war ear java",
                     .valued = "-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
                               "--add-opens --add-exports --add-reads --patch-module --limit-modules "
                               "--enable-native-access --source",
                     .naming = "-m --module"},
    [RUNTIME_DOTNET] = {.endings = "exe dll", .valued = "--config --depsfile --runtimeconfig"},
    [RUNTIME_ERLANG] = {.endings = "", .inline_code = "-extra", .naming = "-name -sname"},
};

struct argument_reader {
    enum runtime runtime;
    const struct interpreter *interpreter;
    const struct command_line *command;
    struct tm_slice rest;
    bool may_be_value; /* the next argument may belong to an unknown option */
    bool may_be_past;  /* one that was passed over may have been the script, and these its arguments */
    struct interpreter_subject subject;
};

bool interpreter_exists(enum runtime runtime)
{
    return interpreters[runtime].endings != NULL;
}

static bool has_only(struct tm_slice text, const char *marks)
{
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (c < 0x80 && !isalnum(c) && !strchr(marks, c))
            return false;
    }
    return text.len > 0;
}

bool interpreter_is_dotted_name(struct tm_slice text)
{
    return has_only(text, "._$-") && text.ptr[0] != '-' && text.ptr[0] != '.';
}

static struct tm_slice after_last_dot(struct tm_slice text)
{
    const char *dot = text.len ? memrchr(text.ptr, '.', text.len) : NULL;
    tm_slice_take(&text, dot ? (size_t)(dot + 1 - text.ptr) : text.len);
    return text;
}

static bool is_script(const struct argument_reader *reader, struct tm_slice path)
{
    const struct command_line *command = reader->command;
    struct tm_slice file = proc_path_basename(path);
    if (!path.len || tm_slice_starts_with(path, "/dev/fd/") || tm_slice_starts_with(path, "/proc/self/fd/") ||
        tm_slice_is(path, "/dev/stdin"))
        return false;
    /* The kernel names a process after the script that it started through #!. */
    struct tm_slice as_comm = {file.ptr, TM_MIN(file.len, (size_t)MAX_COMM_BYTES)};
    if (file.len && (tm_slice_equal(as_comm, command->comm) || tm_slice_equal(file, command->known_name)))
        return true;

    bool in_doubt = reader->may_be_value || reader->may_be_past;
    bool has_ending = proc_words_have(reader->interpreter->endings, after_last_dot(file));
    bool looks_like_one = has_ending && has_only(file, "._+-");
    if (looks_like_one && !in_doubt)
        return true;
    enum file_evidence evidence = command->find_file(command->context, path, "");
    if (evidence == FILE_MISSING && reader->runtime == RUNTIME_NODE) {
        has_ending = true;
        evidence = command->find_file(command->context, path, ".js");
    }
    return evidence == FILE_SCRIPT || (evidence == FILE_PRESENT && (has_ending || !in_doubt)) ||
           (evidence == FILE_UNKNOWN && looks_like_one);
}

/* A JVM that is running has found the class that stands where one must. Elsewhere it has to be package.Class. */
static bool is_class(const struct argument_reader *reader, struct tm_slice text)
{
    if (reader->runtime != RUNTIME_JVM || !has_only(text, "._$/") || !isalpha((unsigned char)text.ptr[0]))
        return false;
    struct tm_slice last = after_last_dot(text);
    return (!reader->may_be_value && !reader->may_be_past) ||
           (islower((unsigned char)text.ptr[0]) && last.len && isupper((unsigned char)last.ptr[0]));
}

/* An argument without its NUL was cut short, and is not taken. */
static struct tm_slice take_argument(struct argument_reader *reader)
{
    size_t before = reader->rest.len;
    struct tm_slice argument = tm_slice_take_until(&reader->rest, '\0');
    return argument.len < before ? argument : TM_SLICE("");
}

/* These return whether to read on. */
static bool read_plain(struct argument_reader *reader, struct tm_slice argument)
{
    bool is_path = is_script(reader, argument);
    if (is_path || is_class(reader, argument)) {
        reader->subject = (struct interpreter_subject){argument, is_path, reader->rest};
        return false;
    }
    bool read_on = reader->may_be_value || (reader->runtime == RUNTIME_DOTNET && tm_slice_is(argument, "exec"));
    reader->may_be_past |= reader->may_be_value;
    reader->may_be_value = false;
    return read_on;
}

/* `value` is what was joined to the option, if anything. */
static bool read_option(struct argument_reader *reader, struct tm_slice option, struct tm_slice value)
{
    const struct interpreter *interpreter = reader->interpreter;
    if (proc_words_have(interpreter->inline_code, option))
        return false;
    bool naming = proc_words_have(interpreter->naming, option);
    bool valued = naming || proc_words_have(interpreter->valued, option);
    reader->may_be_value = !valued && !value.len && option.len > 2 && tm_slice_starts_with(option, "--");
    if (valued && !value.len)
        value = take_argument(reader);
    if (!naming)
        return true;

    /* Java's module/class, and Erlang's node@host, which must be one program on all hosts. */
    struct tm_slice name = tm_slice_take_until(&value, reader->runtime == RUNTIME_ERLANG ? '@' : '/');
    if (!reader->may_be_past && interpreter_is_dotted_name(name))
        reader->subject = (struct interpreter_subject){name, false, reader->rest};
    return false;
}

static bool read_cluster(struct argument_reader *reader, struct tm_slice cluster)
{
    const struct interpreter *interpreter = reader->interpreter;
    reader->may_be_value = false;
    char sign = tm_slice_take(&cluster, 1).ptr[0];
    while (cluster.len) {
        char letters[] = {sign, tm_slice_take(&cluster, 1).ptr[0]};
        struct tm_slice option = {letters, sizeof letters};
        if (proc_words_have(interpreter->attached, option))
            break;
        if (proc_words_have(interpreter->inline_code, option) || proc_words_have(interpreter->valued, option) ||
            proc_words_have(interpreter->naming, option))
            return read_option(reader, option, cluster);
    }
    return true;
}

static bool read_argument(struct argument_reader *reader)
{
    struct tm_slice argument = take_argument(reader);
    if (reader->runtime == RUNTIME_ERLANG)
        return read_option(reader, argument, TM_SLICE(""));
    if (tm_slice_is(argument, "-"))
        return false;
    /* A file of further arguments, which may hold the class. */
    if (reader->runtime == RUNTIME_JVM && tm_slice_starts_with(argument, "@"))
        return reader->may_be_past = true;
    if (!tm_slice_starts_with(argument, "-") && !tm_slice_starts_with(argument, "+"))
        return read_plain(reader, argument);
    if (reader->interpreter->clusters && !tm_slice_starts_with(argument, "--"))
        return read_cluster(reader, argument);
    struct tm_slice option = tm_slice_take_until(&argument, '=');
    return read_option(reader, option, argument);
}

struct interpreter_subject interpreter_subject(enum runtime runtime, const struct command_line *command)
{
    struct argument_reader reader = {runtime, &interpreters[runtime], command, command->text, .subject.text = {"", 0}};
    take_argument(&reader);
    while (reader.rest.len && read_argument(&reader))
        continue;
    return reader.subject;
}
