#include "reporter/naming/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/proc/elf.h"
#include "common/proc/pid.h"
#include "common/proc/smaps.h"
#include "reporter/naming/naming.h"

enum {
    MAX_CMDLINE_BYTES = 256 << 10, /* Java's main class can follow a very long class path */
    ELF_HEAD_BYTES = 4096,
    BUILD_ID_BYTES_SHOWN = 4,
    CACHED_USERS = 251,
};

struct user {
    uint64_t uid;
    char *name;
};

struct identifier {
    struct proc_root *root;
    const struct program_rules *rules;
    struct tm_buffer cmdline;
    struct user users[CACHED_USERS]; /* by uid, modulo their number: a look-up may go to a directory server */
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
    free(identifier);
}

bool identifier_reads_cgroups(const struct identifier *identifier)
{
    return program_rules_use(identifier->rules, RULE_CGROUP);
}

/* The number stands for a user with no name. NULL without memory. */
static const char *user_name(struct identifier *identifier, uint64_t uid)
{
    struct user *user = &identifier->users[uid % CACHED_USERS];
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
    *user = (struct user){uid, strdup(found ? found->pw_name : room)};
    return user->name;
}

/* The link opens the file that is running, also after another has taken its place on disk. */
static bool read_build_id(struct proc_root *root, int32_t pid, struct name *out)
{
    if (!file_read(root->dir, proc_path_of(pid, "exe").text, ELF_HEAD_BYTES, &root->scratch))
        return errno != ENOMEM && !(root->native && (errno == ENOENT || errno == ESRCH));

    struct tm_slice id = elf_build_id(tm_buffer_slice(&root->scratch));
    for (size_t i = 0; i < id.len && i < BUILD_ID_BYTES_SHOWN; i++)
        snprintf(out->text + 2 * i, 3, "%02x", (unsigned char)id.ptr[i]);
    return true;
}

static bool apply_rules(struct identifier *identifier, int32_t pid, const char *exe, struct identity *identity)
{
    struct tm_buffer *cmdline = &identifier->cmdline;
    while (cmdline->len && !cmdline->data[cmdline->len - 1])
        cmdline->len--;
    for (size_t i = 0; i < cmdline->len; i++) {
        if (!cmdline->data[i])
            cmdline->data[i] = ' ';
    }

    char cgroup[PATH_MAX];
    struct tm_slice text = TM_SLICE("");
    if (identifier_reads_cgroups(identifier) && !proc_read_pid(identifier->root, pid, "cgroup", &text) &&
        errno == ENOMEM)
        return false;
    text = proc_parse_cgroup(text);
    snprintf(cgroup, sizeof cgroup, "%.*s", TM_SLICE_ARG(text));

    const char *const fields[RULE_FIELD_COUNT] = {[RULE_EXE] = exe,
                                                  [RULE_CMDLINE] = tm_buffer_text(cmdline),
                                                  [RULE_CGROUP] = cgroup,
                                                  [RULE_USER] = identity->user.text};
    program_rules_apply(identifier->rules, fields, &identity->program, &identity->version);
    return !cmdline->failed;
}

bool identifier_read(struct identifier *identifier, int32_t pid, uint64_t uid, struct tm_slice comm,
                     struct identity *out)
{
    struct proc_root *root = identifier->root;
    const char *user = user_name(identifier, uid);
    if (!user)
        return false;
    if (!file_read(root->dir, proc_path_of(pid, "cmdline").text, MAX_CMDLINE_BYTES, &identifier->cmdline) &&
        errno == ENOMEM)
        return false;

    char path[PATH_MAX];
    ssize_t len = readlinkat(root->dir, proc_path_of(pid, "exe").text, path, sizeof path - 1);
    if (len < 0 && root->native && (errno == ENOENT || errno == ESRCH))
        return false;
    struct tm_slice exe = proc_path_undeleted((struct tm_slice){path, len > 0 ? (size_t)len : 0});

    struct tm_slice cmdline = tm_buffer_slice(&identifier->cmdline);
    struct naming naming = naming_of(exe, comm, cmdline);
    out->user = name_of(tm_slice_of(user));
    out->program = name_of(naming.program);
    out->version = name_of(naming.version);
    if (!naming.version.len && exe.len && !read_build_id(root, pid, &out->version))
        return false;

    /* Where the executable's path is hidden, a rule's pattern for it is tried on the first argument. */
    if (exe.len)
        path[exe.len] = '\0';
    else
        snprintf(path, sizeof path, "%.*s", TM_SLICE_ARG(cmdline));
    return apply_rules(identifier, pid, path, out);
}
