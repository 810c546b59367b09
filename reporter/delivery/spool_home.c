#include "reporter/delivery/spool_home.h"

#include <ctype.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/map.h"
#include "common/net/fetch.h"

enum { SHOWN_HOST_BYTES = 64 };

/* The XDG specification has a relative path ignored. */
static bool is_absolute(const char *path)
{
    return path && path[0] == '/';
}

static enum tm_status add_state_home(struct tm_buffer *path, struct tm_error *err)
{
    const char *state = getenv("XDG_STATE_HOME");
    if (is_absolute(state)) {
        tm_buffer_add_text(path, state);
        return TM_OK;
    }
    const char *home = getenv("HOME");
    char strings[4096];
    struct passwd entry, *user = NULL;
    if (!is_absolute(home) && getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user) == 0 && user)
        home = user->pw_dir;
    if (!is_absolute(home))
        return tm_fail(err, TM_NOT_FOUND, "neither XDG_STATE_HOME nor HOME is set");
    tm_buffer_printf(path, "%s/.local/state", home);
    return TM_OK;
}

enum tm_status spool_home_find(const char *collector, const char *host, struct tm_buffer *path, struct tm_error *err)
{
    TM_TRY(add_state_home(path, err));
    /* A new password or a final slash makes no other collector. */
    char *address = tm_fetch_public_url(collector);
    char *base = address ? tm_fetch_join(address, "") : NULL;
    if (base) {
        tm_buffer_add_text(path, "/tidemark/spool/");
        for (size_t i = 0; host[i] && i < SHOWN_HOST_BYTES; i++)
            tm_buffer_add(path, isalnum((unsigned char)host[i]) || (i && strchr(".-", host[i])) ? &host[i] : "_", 1);
        tm_buffer_printf(path, "-%016" PRIx64, tm_hash(tm_slice_of(base), tm_hash(tm_slice_of(host), 0)));
    }
    bool failed = !base || path->failed;
    free(address);
    free(base);
    return failed ? tm_fail_memory(err) : TM_OK;
}

void spool_home_make_parents(struct tm_buffer *path)
{
    for (size_t i = 1; i < path->len; i++) {
        if (path->data[i] != '/')
            continue;
        path->data[i] = '\0';
        mkdir(path->data, 0700);
        path->data[i] = '/';
    }
}
