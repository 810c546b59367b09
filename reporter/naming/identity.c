#include "reporter/naming/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/proc/elf.h"
#include "common/proc/smaps.h"
#include "reporter/naming/naming.h"
#include "reporter/naming/origin.h"

enum {
    MAX_CMDLINE_BYTES = 256 << 10, /* Java's main class can follow a very long class path */
    ELF_HEAD_BYTES = 4096,
    BUILD_ID_BYTES_SHOWN = 4,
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

/* The link opens the file that is running, also after another has taken its place on disk. */
static bool read_executable(struct proc_root *root, int32_t pid, struct identity *identity)
{
    if (!file_read(root->dir, proc_path_of(pid, "exe").text, ELF_HEAD_BYTES, &root->scratch))
        return errno != ENOMEM && !(root->native && (errno == ENOENT || errno == ESRCH));

    struct tm_slice head = tm_buffer_slice(&root->scratch);
    identity->is_32_bit = elf_is_32_bit(head);
    if (elf_is_go(head))
        identity->runtime = RUNTIME_GO;
    char *version = identity->parts[IDENTITY_VERSION].text;
    struct tm_slice id = version[0] ? TM_SLICE("") : elf_build_id(head);
    for (size_t i = 0; i < id.len && i < BUILD_ID_BYTES_SHOWN; i++)
        snprintf(version + 2 * i, 3, "%02x", (unsigned char)id.ptr[i]);
    return true;
}

struct file_search {
    struct proc_root *root;
    int32_t pid;
};

static enum file_evidence look_at(struct proc_root *root, const char *path)
{
    /* A container's absolute link leads astray from here, but the link itself is evidence. */
    struct stat status;
    if (fstatat(root->dir, path, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) != 0)
        return errno == EACCES || errno == EPERM ? FILE_UNKNOWN : FILE_MISSING;
    bool is_script = S_ISREG(status.st_mode) && status.st_size > 0 &&
                     file_read_no_link(root->dir, path, 2, &root->scratch) &&
                     tm_slice_is(tm_buffer_slice(&root->scratch), "#!");
    return is_script ? FILE_SCRIPT : FILE_PRESENT;
}

static enum file_evidence find_file(void *context, struct tm_slice path, const char *suffix)
{
    const struct file_search *search = context;
    bool absolute = tm_slice_starts_with(path, "/");
    struct proc_path start = proc_path_of(search->pid, absolute ? "root" : "cwd/");
    char whole[PATH_MAX];
    if ((size_t)snprintf(whole, sizeof whole, "%s%.*s%s", start.text, TM_SLICE_ARG(path), suffix) >= sizeof whole)
        return FILE_MISSING;
    enum file_evidence evidence = look_at(search->root, whole);
    if (evidence >= FILE_PRESENT || faccessat(search->root->dir, start.text, F_OK, AT_EACCESS) == 0)
        return evidence;

    /* Its view of the files is hidden, and probably the same as ours. */
    evidence = absolute ? look_at(search->root, whole + strlen(start.text)) : FILE_UNKNOWN;
    return evidence == FILE_MISSING ? FILE_UNKNOWN : evidence;
}

static struct tm_slice read_link(const struct proc_root *root, int32_t pid, const char *name,
                                 char path[static PATH_MAX])
{
    ssize_t len = readlinkat(root->dir, proc_path_of(pid, name).text, path, PATH_MAX - 1);
    return proc_path_undeleted((struct tm_slice){path, len > 0 ? (size_t)len : 0});
}

static struct name read_origin(struct file_search *search, const struct derived_name *naming)
{
    struct tm_slice folder = {naming->script.ptr, naming->script.len - proc_path_basename(naming->script).len};
    char path[PATH_MAX];
    struct tm_slice cwd = TM_SLICE("");
    if (!tm_slice_starts_with(folder, "/")) {
        /* A daemon may have left the folder in which it found its script. */
        if (find_file(search, naming->script, "") >= FILE_PRESENT ||
            find_file(search, naming->script, ".js") >= FILE_PRESENT)
            cwd = read_link(search->root, search->pid, "cwd", path);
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
    struct tm_slice exe = read_link(root, clues->pid, "exe", path);
    if (!exe.len && root->native && (errno == ENOENT || errno == ESRCH))
        return false;

    struct file_search search = {root, clues->pid};
    const struct command_line command = {
        exe, clues->comm, tm_buffer_slice(&identifier->cmdline), tm_slice_of(clues->known_name), find_file, &search};
    struct derived_name naming = naming_of(&command);
    *out = (struct identity){.runtime = naming.runtime};
    out->parts[IDENTITY_USER] = name_of(tm_slice_of(user));
    out->parts[IDENTITY_PROGRAM] = name_of(naming.program);
    out->parts[IDENTITY_VERSION] = name_of(clues->image_tag[0] ? tm_slice_of(clues->image_tag) : naming.version);
    if (clues->known_name && tm_slice_equal(naming.program, command.known_name))
        out->origin = name_of(tm_slice_of(clues->known_origin));
    else if (naming.script.len)
        out->origin = read_origin(&search, &naming);
    if (exe.len && !read_executable(root, clues->pid, out))
        return false;

    /* Where the executable's path is hidden, a rule's pattern for it is tried on the first argument. */
    if (exe.len)
        path[exe.len] = '\0';
    else
        snprintf(path, sizeof path, "%.*s", TM_SLICE_ARG(command.text));
    return apply_rules(identifier, path, clues->cgroup, out);
}
