/* churn COUNT ROOM: starts short-lived children, COUNT for each line on standard input, and answers with a line. The
 * next line ends them and starts the next lot. Each writes a number of its own over ROOM, so that a rule can make it a
 * program of its own. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_COUNT = 5000, MAX_LIFE_SECONDS = 60 };

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_COUNT) {
        fputs("usage: churn COUNT ROOM\n", stderr);
        return 2;
    }

    pid_t children[MAX_COUNT];
    size_t room = strlen(argv[2]) + 1;
    long serial = 0;
    for (int more = getchar() != EOF; more;) {
        long started = 0;
        for (; started < count; started++) {
            snprintf(argv[2], room, "%ld", serial++);
            children[started] = fork();
            if (children[started] < 0)
                break;
            if (children[started] == 0) {
                prctl(PR_SET_PDEATHSIG, SIGKILL);
                sleep(MAX_LIFE_SECONDS);
                _exit(0);
            }
        }
        printf("%ld\n", started);
        fflush(stdout);

        more = getchar() != EOF;
        for (long i = 0; i < started; i++)
            kill(children[i], SIGKILL);
        while (wait(NULL) > 0)
            continue;
    }
    return 0;
}
