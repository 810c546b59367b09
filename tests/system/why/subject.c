/* A program for `tidemark why` to look into: subject MODE. It prints "ready", and runs until it is ended.
 * Functions named leak_* keep their memory, and those named busy_* allocate far more and give it back. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))
#define USE(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")

enum { BLOCK_BYTES = 712, QUEUE_SLOTS = 64, CACHE_SLOTS = 20000, TICK_US = 4000, LEAK_LIMIT = 200000 };

SEPARATE static char *shared_wrapper(size_t bytes)
{
    char *block = malloc(bytes);
    if (!block)
        abort();
    memset(block, 1, bytes);
    USE(block);
    return block;
}

SEPARATE static void leak_session(void)
{
    char secret[32];
    snprintf(secret, sizeof secret, "%s-%d", "PASSWORD", 6 * 7);
    USE(secret);
    char *block = shared_wrapper(BLOCK_BYTES);
    for (size_t at = 0; at + sizeof secret < BLOCK_BYTES; at += sizeof secret)
        memcpy(block + at, secret, sizeof secret);
    USE(block);
}

SEPARATE static void leak_segment(void)
{
    char *segment = mmap(NULL, 16384, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(segment, 1, 16384);
    USE(segment);
}

SEPARATE static void busy_fill(char **slot)
{
    *slot = shared_wrapper(BLOCK_BYTES);
    USE(slot);
}

/* The leak takes a block that the queue has just freed, so it is the queue that touches every new page. */
static void churn(char **slots, size_t count, size_t *next, int leaks)
{
    for (int i = 0; i < 4; i++, *next = (*next + 1) % count) {
        free(slots[*next]);
        if (i < leaks)
            leak_session();
        busy_fill(&slots[*next]);
    }
}

static void run_queue(size_t count, int leaks)
{
    char **slots = calloc(count, sizeof *slots);
    for (size_t i = 0; i < count; i++)
        busy_fill(&slots[i]);
    puts("ready");
    for (size_t next = 0, ticks = 0; ticks < LEAK_LIMIT; ticks++, usleep(TICK_US))
        churn(slots, count, &next, leaks);
    free(slots);
}

static void *run_thread(void *unused)
{
    run_queue(QUEUE_SLOTS, 1);
    return unused;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Allocates as fast as it can. On SIGUSR1 it prints the time, and how much of that it has lost to brief interruptions.
 * Other programs' turns are left out, so the figure holds on a busy machine too. */
static void run_flat_out(void)
{
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &asked, NULL);
    puts("ready");
    double lost = 0, before = seconds_on(CLOCK_MONOTONIC);
    for (long turn = 1, switches = 0;; turn++) {
        free(shared_wrapper(64));
        double now = seconds_on(CLOCK_MONOTONIC);
        if (now - before > 1e-6) {
            struct rusage usage;
            getrusage(RUSAGE_SELF, &usage);
            lost += usage.ru_nivcsw == switches && now - before < 100e-6 ? now - before : 0;
            switches = usage.ru_nivcsw;
            now = seconds_on(CLOCK_MONOTONIC);
        }
        before = now;
        if (turn % 200000)
            continue;
        leak_session();
        if (sigtimedwait(&asked, NULL, &(struct timespec){0}) > 0)
            printf("%f %f\n", now, lost);
        before = seconds_on(CLOCK_MONOTONIC);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (strcmp(mode, "leak") == 0) {
        run_queue(QUEUE_SLOTS, 1);
    } else if (strcmp(mode, "healthy") == 0) {
        run_queue(QUEUE_SLOTS, 0);
    } else if (strcmp(mode, "cache") == 0) { /* its entries outlive any test */
        run_queue(CACHE_SLOTS * 5, 1);
    } else if (strcmp(mode, "threads") == 0) {
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, run_thread, NULL);
        pthread_join(threads[0], NULL);
    } else if (strcmp(mode, "headless") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, run_thread, NULL);
        pthread_exit(NULL);
    } else if (strcmp(mode, "untouched") == 0) {
        for (int i = 0; i < 4000; i++) {
            void *block = malloc(i % 2 ? 100000 : 100);
            USE(block);
        }
        puts("ready");
        pause();
    } else if (strcmp(mode, "mappings") == 0) {
        puts("ready");
        for (int i = 0; i < LEAK_LIMIT / 20; i++, usleep(10 * TICK_US))
            leak_segment();
    } else if (strcmp(mode, "forked") == 0) {
        for (int i = 0; i < CACHE_SLOTS; i++)
            leak_session();
        if (fork() > 0)
            puts("ready");
        pause();
    } else if (strcmp(mode, "flat-out") == 0) {
        run_flat_out();
    }
    return 2;
}
