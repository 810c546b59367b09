/* The collector's config file, and the same bytes as a token file. */
#include "collector/config.h"
#include "common/text/secret.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("config", 0);
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    /* The command line overrides the file's address, so no name from the input is looked up. */
    char *words[] = {"tidemark-collector", "--listen=127.0.0.1:0", "--config", path};
    struct flags flags;
    struct tm_error err = {""};
    if (flags_parse(&collector_program, TM_COUNT(words), words, NULL, &flags, &err) != TM_OK &&
        (!err.message[0] || strchr(err.message, '\n')))
        abort();
    flags_free(&flags);

    char *secret = NULL;
    if (secret_read(path, &secret, &err) == TM_OK && (!secret[0] || strpbrk(secret, "\r\n")))
        abort();
    free(secret);
    close(file);
    return 0;
}
