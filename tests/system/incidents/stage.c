/* Stand-ins for the incidents and their healthy twins. Each writes a byte when it has done a step's work, and waits
 * for a byte to go on. Those that loop take one step only, and end by themselves after a quarter of an hour.
 *
 *     stage grow BYTES_A_STEP STEPS   leaks for that long, then rests
 *     stage sawtooth                  allocates and frees, over a level floor
 *     stage step                      rests, allocates once, and rests
 *     stage hold KIB                  dirties that much and rests
 *     stage spin                      loops once an allocation fails
 *     stage compute                   loops, far from any limit
 *     stage work                      fills its address space, and then works within it
 *     stage fork PAGES_A_STEP         forks idle copies, and dirties the heap that they share */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MIB = 1 << 20, PAGE = 4096 };

static void end_step(void)
{
    char byte = '.';
    if (write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) != 1)
        exit(0);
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

static void grow(long bytes_a_step, long steps)
{
    for (long i = 0; i < steps; i++, end_step())
        dirty((size_t)bytes_a_step);
}

static void sawtooth(void)
{
    for (char *teeth[10];;) {
        for (int i = 0; i < 10; i++, end_step())
            teeth[i] = dirty(MIB);
        for (int i = 0; i < 10; i++)
            munmap(teeth[i], MIB);
    }
}

static void spin(void)
{
    end_step();
    for (volatile unsigned long turns = 0;;)
        turns++;
}

static void work(void)
{
    char *spare = reserve((size_t)4 * MIB);
    while (reserve(MIB))
        continue;
    munmap(spare, (size_t)4 * MIB);
    for (end_step();;)
        munmap(dirty(MIB), MIB);
}

static void fork_copies(long pages_a_step)
{
    enum { HEAP_BYTES = 96 * MIB, COPIES = 3 };
    volatile char *heap = dirty(HEAP_BYTES);
    for (int i = 0; i < COPIES; i++) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            pause();
        }
    }
    for (size_t at = 0; at < HEAP_BYTES; end_step())
        for (long i = 0; i < pages_a_step && at < HEAP_BYTES; i++, at += PAGE)
            heap[at] = 2;
}

int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : "";
    long amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    alarm(900);
    if (strcmp(part, "grow") == 0 && argc == 4) {
        grow(amount, strtol(argv[3], NULL, 10));
    } else if (strcmp(part, "sawtooth") == 0) {
        sawtooth();
    } else if (strcmp(part, "step") == 0) {
        for (int i = 0; i < 20; i++)
            end_step();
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
        fork_copies(amount);
    } else {
        return 2;
    }
    for (;;)
        end_step();
}
