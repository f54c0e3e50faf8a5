/* Preloaded into the binary. In place of each sync, it writes the file's descriptor to the file that
   SYNCED_FILE names, and stops the whole process until the test has looked at the disk. */

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;

/* The commands that the binary starts are left alone. */
__attribute__((constructor)) static void keep_to_this_process(void) { unsetenv("LD_PRELOAD"); }

int fsync(int descriptor) {
    pthread_mutex_lock(&one_at_a_time);
    int note = open(getenv("SYNCED_FILE"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    dprintf(note, "%d", descriptor);
    close(note);
    raise(SIGSTOP);
    pthread_mutex_unlock(&one_at_a_time);
    return 0;
}

int fdatasync(int descriptor) { return fsync(descriptor); }
