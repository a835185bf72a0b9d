/* Counts the ticks of a timer: those without the interpreter's lock, and those with it. */
#include <signal.h>
#include <stddef.h>

int PyGILState_Check(void);

volatile long ticks[2];

static void count(int number) { ticks[PyGILState_Check()]++; }

void listen_for_ticks(void) {
    struct sigaction action = {.sa_handler = count, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
}
