#include "reporter/naming/identity.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/files.h"
#include "common/proc/smaps.h"
#include "reporter/naming/lookup.h"
#include "reporter/naming/naming.h"
#include "reporter/naming/origin.h"

enum {
    MAX_CMDLINE_BYTES = 256 << 10, /* Java's main class can follow a very long class path */
    CACHED_USERS = 251,
};

struct cached_user {
    uint64_t uid;
    char *name;
};

struct identifier {
    struct proc_root *root;
    const struct program_rules *rules;
    struct tm_buffer cmdline;
    struct errands errands;
    struct cached_user users[CACHED_USERS]; /* by uid, modulo their number: a look-up may go to a directory server */
};

struct identifier *identifier_new(struct proc_root *root, const struct program_rules *rules)
{
    struct identifier *identifier = calloc(1, sizeof *identifier);
    if (identifier) {
        identifier->root = root;
        identifier->rules = rules;
    }
    return identifier;
}

void identifier_free(struct identifier *identifier)
{
    if (!identifier)
        return;
    for (size_t i = 0; i < CACHED_USERS; i++)
        free(identifier->users[i].name);
    tm_buffer_free(&identifier->cmdline);
    errands_close(&identifier->errands);
    free(identifier);
}

bool identifier_reads_cgroups(const struct identifier *identifier)
{
    return program_rules_use(identifier->rules, RULE_CGROUP);
}

/* The number stands for a user with no name. NULL without memory. */
static const char *user_name(struct identifier *identifier, uint64_t uid)
{
    struct cached_user *user = &identifier->users[uid % CACHED_USERS];
    if (user->name && user->uid == uid)
        return user->name;

    char room[4096];
    struct passwd entry;
    struct passwd *found = NULL;
    if (getpwuid_r((uid_t)uid, &entry, room, sizeof room, &found) == ENOMEM)
        return NULL;
    if (!found)
        snprintf(room, sizeof room, "%llu", (unsigned long long)uid);
    free(user->name);
    *user = (struct cached_user){uid, strdup(found ? found->pw_name : room)};
    return user->name;
}

/* False when the process has ended or memory ran out. */
static bool read_executable(struct file_search *search, struct tm_slice exe, struct identity *identity)
{
    struct executable file = lookup_executable(search, exe);
    identity->is_32_bit = file.is_32_bit;
    if (file.is_go)
        identity->runtime = RUNTIME_GO;
    if (!identity->parts[IDENTITY_VERSION].text[0])
        identity->parts[IDENTITY_VERSION] = name_of(tm_slice_of(file.build_id));
    return file.failure != ENOMEM && !(search->root->native && (file.failure == ENOENT || file.failure == ESRCH));
}

static struct name read_origin(struct file_search *search, const struct derived_name *naming)
{
    struct tm_slice folder = {naming->script.ptr, naming->script.len - proc_path_basename(naming->script).len};
    char path[PATH_MAX];
    struct tm_slice cwd = TM_SLICE("");
    if (!tm_slice_starts_with(folder, "/")) {
        /* A daemon may have left the folder in which it found its script. */
        if (lookup_file(search, naming->script, "") >= FILE_PRESENT ||
            lookup_file(search, naming->script, ".js") >= FILE_PRESENT)
            cwd = lookup_link(search, "cwd", path);
        if (!cwd.len)
            folder = TM_SLICE("");
    }
    return origin_of(cwd, folder, naming->module);
}

static bool apply_rules(struct identifier *identifier, const char *exe, const char *cgroup, struct identity *identity)
{
    struct tm_buffer *cmdline = &identifier->cmdline;
    while (cmdline->len && !cmdline->data[cmdline->len - 1])
        cmdline->len--;
    for (size_t i = 0; i < cmdline->len; i++) {
        if (!cmdline->data[i])
            cmdline->data[i] = ' ';
    }

    struct name *parts = identity->parts;
    const char *const fields[RULE_FIELD_COUNT] = {[RULE_EXE] = exe,
                                                  [RULE_CMDLINE] = tm_buffer_text(cmdline),
                                                  [RULE_CGROUP] = cgroup,
                                                  [RULE_USER] = parts[IDENTITY_USER].text};
    if (program_rules_apply(identifier->rules, fields, &parts[IDENTITY_PROGRAM], &parts[IDENTITY_VERSION]))
        identity->origin.text[0] = '\0';
    return !cmdline->failed;
}

bool identifier_read(struct identifier *identifier, const struct identity_clues *clues, struct identity *out)
{
    struct proc_root *root = identifier->root;
    const char *user = user_name(identifier, clues->uid);
    if (!user)
        return false;
    if (!file_read(root->dir, proc_path_of(clues->pid, "cmdline").text, MAX_CMDLINE_BYTES, &identifier->cmdline) &&
        errno == ENOMEM)
        return false;
    char path[PATH_MAX];
    struct file_search search = {root, &identifier->errands, clues->pid, .stalled = false};
    struct tm_slice exe = lookup_link(&search, "exe", path);
    if (!exe.len && root->native && (errno == ENOENT || errno == ESRCH))
        return false;

    const struct command_line command = {
        exe, clues->comm, tm_buffer_slice(&identifier->cmdline), tm_slice_of(clues->known_name), lookup_file, &search};
    struct derived_name naming = naming_of(&command);
    *out = (struct identity){.runtime = naming.runtime};
    out->parts[IDENTITY_USER] = name_of(tm_slice_of(user));
    out->parts[IDENTITY_PROGRAM] = name_of(naming.program);
    out->parts[IDENTITY_VERSION] = name_of(clues->image_tag[0] ? tm_slice_of(clues->image_tag) : naming.version);
    if (clues->known_name && tm_slice_equal(naming.program, command.known_name))
        out->origin = name_of(tm_slice_of(clues->known_origin));
    else if (naming.script.len)
        out->origin = read_origin(&search, &naming);
    if (exe.len && !read_executable(&search, exe, out))
        return false;
    out->is_provisional = search.stalled;

    /* Where the executable's path is hidden, a rule's pattern for it is tried on the first argument. */
    if (exe.len)
        path[exe.len] = '\0';
    else
        snprintf(path, sizeof path, "%.*s", TM_SLICE_ARG(command.text));
    return apply_rules(identifier, path, clues->cgroup, out);
}
