#include "network/crew.h"

#include <glib.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

/* A window takes less time than waking a thread does, so a thread yields this often before it
 * sleeps. POSIX locks are used because ThreadSanitizer cannot see into GLib's. */
enum { YIELDS_BEFORE_SLEEP = 2000 };

typedef struct {
    Crew *crew;
    uint32_t number;
    pthread_t thread;
} Member;

struct Crew {
    CrewJob *job;
    void *data;
    Member *members;
    uint32_t size;
    bool closing;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic uint64_t started; /* rounds */
    _Atomic uint64_t finished;
    _Atomic uint32_t working;
};

static void await(Crew *crew, _Atomic uint64_t *counter, uint64_t round)
{
    for (uint32_t i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
        if (atomic_load(counter) >= round) {
            return;
        }
        sched_yield();
    }
    pthread_mutex_lock(&crew->lock);
    while (atomic_load(counter) < round) {
        pthread_cond_wait(&crew->changed, &crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
}

static uint64_t announce(Crew *crew, _Atomic uint64_t *counter)
{
    pthread_mutex_lock(&crew->lock);
    const uint64_t round = atomic_fetch_add(counter, 1) + 1;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
    return round;
}

static void work(Crew *crew, uint32_t number)
{
    crew->job(crew->data, number);
    if (atomic_fetch_sub(&crew->working, 1) == 1) {
        announce(crew, &crew->finished);
    }
}

static void *serve(void *data)
{
    const Member *member = data;
    Crew *crew = member->crew;
    for (uint64_t round = 1;; round++) {
        await(crew, &crew->started, round);
        if (crew->closing) {
            return NULL;
        }
        work(crew, member->number);
    }
}

Crew *crew_new(uint32_t size, CrewJob *job, void *data)
{
    Crew *crew = g_new0(Crew, 1);
    crew->job = job;
    crew->data = data;
    crew->members = g_new(Member, size);
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->changed, NULL);
    for (crew->size = 1; crew->size < size; crew->size++) {
        Member *member = &crew->members[crew->size];
        *member = (Member){.crew = crew, .number = crew->size};
        if (pthread_create(&member->thread, NULL, serve, member) != 0) {
            crew_free(crew);
            return NULL;
        }
    }
    return crew;
}

void crew_free(Crew *crew)
{
    if (crew == NULL) {
        return;
    }
    crew->closing = true;
    announce(crew, &crew->started);
    for (uint32_t number = 1; number < crew->size; number++) {
        pthread_join(crew->members[number].thread, NULL);
    }
    pthread_cond_destroy(&crew->changed);
    pthread_mutex_destroy(&crew->lock);
    g_free(crew->members);
    g_free(crew);
}

void crew_run(Crew *crew)
{
    atomic_store(&crew->working, crew->size);
    const uint64_t round = announce(crew, &crew->started);
    work(crew, 0);
    await(crew, &crew->finished, round);
}
