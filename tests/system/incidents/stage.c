/* Stand-ins for the incidents and their healthy twins. Each ends by itself after two minutes.
 *
 *     stage grow BYTES_A_SECOND SECONDS   leaks for that long, then rests
 *     stage sawtooth                      allocates and frees, over a level floor
 *     stage step                          rests, allocates once, and rests
 *     stage hold KIB                      dirties that much and rests
 *     stage spin                          loops once an allocation fails
 *     stage compute                       loops, far from any limit
 *     stage work                          fills its address space, and then works within it
 *     stage fork PAGES_A_SECOND           forks readers, and dirties the heap that they share */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MIB = 1 << 20, PAGE = 4096, TICKS_A_SECOND = 20 };

static void tick(void)
{
    usleep(1000000 / TICKS_A_SECOND);
}

static char *reserve(size_t bytes)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static char *dirty(size_t bytes)
{
    char *memory = reserve(bytes);
    if (!memory)
        exit(1);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memset(memory, 1, bytes);
}

static void grow(long bytes_a_second, long seconds)
{
    for (long i = 0; i < seconds * TICKS_A_SECOND; i++, tick())
        dirty((size_t)bytes_a_second / TICKS_A_SECOND);
}

static void sawtooth(void)
{
    for (char *teeth[10];;) {
        for (int i = 0; i < 10; i++, tick())
            teeth[i] = dirty(MIB);
        for (int i = 0; i < 10; i++)
            munmap(teeth[i], MIB);
    }
}

static void spin(void)
{
    for (volatile unsigned long turns = 0;;)
        turns++;
}

static void work(void)
{
    char *spare = reserve((size_t)4 * MIB);
    while (reserve(MIB))
        continue;
    munmap(spare, (size_t)4 * MIB);
    for (;;)
        munmap(dirty(MIB), MIB);
}

static void fork_readers(long pages_a_second)
{
    enum { HEAP_BYTES = 96 * MIB, READERS = 3 };
    volatile char *heap = dirty(HEAP_BYTES);
    for (int i = 0; i < READERS; i++) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            for (size_t at = 0;; at = (at + PAGE) % HEAP_BYTES, tick())
                (void)heap[at];
        }
    }
    for (size_t at = 0; at < HEAP_BYTES; tick())
        for (long i = 0; i < pages_a_second / TICKS_A_SECOND && at < HEAP_BYTES; i++, at += PAGE)
            heap[at] = 2;
}

int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : "";
    long amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    alarm(120);
    if (strcmp(part, "grow") == 0 && argc == 4) {
        grow(amount, strtol(argv[3], NULL, 10));
    } else if (strcmp(part, "sawtooth") == 0) {
        sawtooth();
    } else if (strcmp(part, "step") == 0) {
        sleep(5);
        dirty((size_t)20 * MIB);
    } else if (strcmp(part, "hold") == 0) {
        dirty((size_t)amount * 1024);
    } else if (strcmp(part, "spin") == 0) {
        while (reserve(MIB))
            continue;
        spin();
    } else if (strcmp(part, "compute") == 0) {
        spin();
    } else if (strcmp(part, "work") == 0) {
        work();
    } else if (strcmp(part, "fork") == 0) {
        fork_readers(amount);
    } else {
        return 2;
    }
    return pause();
}
