#include "reporter/naming/naming.h"

#include <ctype.h>

#include "common/proc/smaps.h"
#include "reporter/naming/interpreters.h"
#include "reporter/naming/title.h"

#define APPLICATION_SERVERS "gunicorn uvicorn hypercorn daphne granian waitress-serve"

static bool digit_at(struct tm_slice text, size_t at)
{
    return at < text.len && text.ptr[at] >= '0' && text.ptr[at] <= '9';
}

struct tm_slice naming_version_in(struct tm_slice path)
{
    struct tm_slice version = TM_SLICE("");
    for (size_t at = 0; at < path.len; at++) {
        size_t start = at;
        bool dotted = false;
        while (digit_at(path, at)) {
            at++;
            if (at < path.len && path.ptr[at] == '.' && digit_at(path, at + 1)) {
                dotted = true;
                at++;
            }
        }
        bool v_folder = at > start && start >= 2 && memcmp(path.ptr + start - 2, "/v", 2) == 0 && at < path.len &&
                        path.ptr[at] == '/';
        if (dotted || v_folder)
            version = (struct tm_slice){path.ptr + start, at - start};
    }
    return version;
}

/* The first argument is whatever the process says, so it stands for the executable only where the kernel's name for
 * the process agrees, or where that is a script's. */
static struct tm_slice guess_exe(struct tm_slice comm, struct tm_slice first_argument)
{
    struct tm_slice file = proc_path_basename(first_argument);
    if (tm_slice_equal(file, comm) || interpreter_exists(runtime_of_executable(file)))
        return first_argument;
    if (comm.len == MAX_COMM_BYTES && file.len > comm.len && memcmp(file.ptr, comm.ptr, comm.len) == 0)
        return title_word(first_argument, first_argument.len - file.len + comm.len);
    return TM_SLICE("");
}

/* The module of "package.module:callable". A user and a password have that shape too, so after an option it has to be
 * a file as well. */
static struct tm_slice application_module(const struct command_line *command, struct tm_slice word, bool after_option)
{
    struct tm_slice module = tm_slice_take_until(&word, ':');
    struct tm_slice callable = tm_slice_take_until(&word, '(');
    if (!interpreter_is_dotted_name(module) || !interpreter_is_dotted_name(callable) ||
        isdigit((unsigned char)callable.ptr[0]))
        return TM_SLICE("");
    struct tm_slice rest = module;
    struct tm_slice top = tm_slice_take_until(&rest, '.');
    bool shown = !after_option || command->find_file(command->context, top, ".py") >= FILE_PRESENT ||
                 command->find_file(command->context, top, "/") >= FILE_PRESENT;
    return shown ? module : TM_SLICE("");
}

static struct tm_slice find_application(const struct command_line *command, struct tm_slice arguments)
{
    struct tm_slice module = TM_SLICE("");
    for (bool after_option = false; arguments.len && !module.len;) {
        struct tm_slice word = tm_slice_take_until(&arguments, '\0');
        module = application_module(command, word, after_option);
        after_option = tm_slice_starts_with(word, "-") && !tm_slice_contains(word, "=");
    }
    return module;
}

static void name_by_subject(const struct command_line *command, struct derived_name *naming)
{
    struct interpreter_subject subject = interpreter_subject(naming->runtime, command);
    if (!subject.text.len)
        return;
    struct tm_slice path = subject.text;
    path.len -= tm_slice_ends_with(path, "/");
    struct tm_slice file = proc_path_basename(path);
    struct tm_slice version = naming_version_in(subject.text);
    if (file.len && !tm_slice_is(file, "."))
        naming->program = file;
    if (version.len)
        naming->version = version;

    if (naming->runtime == RUNTIME_PYTHON && proc_words_have(APPLICATION_SERVERS, file)) {
        naming->script = TM_SLICE(".");
        naming->module = find_application(command, subject.rest);
    } else if (subject.is_path) {
        naming->script = path;
    }
}

/* The script has replaced its arguments, as in "gunicorn: worker [shop.wsgi:application]". */
static void name_by_title(const struct command_line *command, struct tm_slice title, struct derived_name *naming)
{
    bool is_own = title_agrees(title, command->comm);
    struct tm_slice word = title_word(is_own ? title : command->comm, 1);
    struct tm_slice name = is_own ? title_name(word) : word;
    if (name.len)
        naming->program = name;
    if (is_own && name.len && tm_slice_starts_with(word, "/"))
        naming->script = word;
    else if (naming->runtime == RUNTIME_PYTHON || naming->runtime == RUNTIME_NODE || naming->runtime == RUNTIME_RUBY)
        naming->script = TM_SLICE(".");
    tm_slice_take_until(&title, '[');
    if (tm_slice_is(naming->program, "gunicorn"))
        naming->module = application_module(command, tm_slice_take_until(&title, ']'), false);
}

struct derived_name naming_of(const struct command_line *command)
{
    struct tm_slice arguments = command->text;
    struct tm_slice first_argument = tm_slice_take_until(&arguments, '\0');
    struct tm_slice exe = command->exe.len ? command->exe : guess_exe(command->comm, first_argument);
    struct derived_name naming = {.program = exe.len ? proc_path_basename(exe) : command->comm,
                                  .version = naming_version_in(exe)};
    naming.runtime = runtime_of_executable(naming.program);

    /* These two are servers in their own right, whatever they run. */
    bool interprets = interpreter_exists(naming.runtime) && !tm_slice_starts_with(naming.program, "php-") &&
                      !tm_slice_is(naming.program, "jsvc");
    /* No file's name begins with a slash, so that is a title even where the executable is hidden. */
    if (interprets && interpreter_exists(runtime_of_executable(proc_path_basename(first_argument))))
        name_by_subject(command, &naming);
    else if (interprets || (!exe.len && tm_slice_starts_with(command->comm, "/")))
        name_by_title(command, first_argument, &naming);

    /* Shell scripts of one name run in many folders, and hold little memory. */
    if (naming.runtime == RUNTIME_SHELL)
        naming.script = TM_SLICE("");
    if (!naming.program.len)
        naming.program = TM_SLICE("[unnamed]");
    return naming;
}
