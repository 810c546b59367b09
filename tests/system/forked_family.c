/* Touches 100 MiB and forks ten idle children. After a line of input, it writes to half of that again. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEAP_BYTES = 100 << 20, CHILDREN = 10 };

static void wait_for_line(void)
{
    puts("");
    fflush(stdout);
    getchar();
}

int main(void)
{
    char *volatile heap = malloc(HEAP_BYTES);
    if (!heap)
        return 1;
    memset(heap, 1, HEAP_BYTES);
    for (int i = 0; i < CHILDREN; i++) {
        if (fork() == 0)
            _exit(pause());
    }
    wait_for_line();
    memset(heap, 2, HEAP_BYTES / 2);
    wait_for_line();
    free(heap);
    return 0;
}
