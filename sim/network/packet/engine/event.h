/* Events, and the lists that hold them. A packet is an event: a 32-byte value that is copied from
 * hop to hop. Lists are chains of aligned blocks, so appending is a store and a test of the
 * pointer's low bits, and reading is sequential. Private to this folder. */
#ifndef WEFT_NETWORK_PACKET_ENGINE_EVENT_H
#define WEFT_NETWORK_PACKET_ENGINE_EVENT_H

#include "network/packet/engine/pages.h"
#include "topology/route.h"

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Has the compiler work a value out here, and not in a branch. */
#define SETTLE(value) __asm__("" : "+r"(value))
/* For a choice that no processor could predict: asks for a conditional move. */
#define TOSS_UP(condition) __builtin_expect_with_probability((condition), 1, 0.5)

/* Compiles a function twice, and picks as the program loads. Both give the same results. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 &&          \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HOT_LOOP                                                                                   \
    __attribute__((target_clones("arch=x86-64-v3", "default"), optimize("no-tree-slp-vectorize")))
#else
#define HOT_LOOP
#endif

/* The first three are frequent, and have a list each in a slot of the calendar. */
typedef enum {
    EVENT_AT_SWITCH, /* data */
    EVENT_AT_HOST,
    EVENT_NIC_WAKE,  /* channel: the port */
    EVENT_PORT_WAKE, /* channel: the port */
    EVENT_CREDIT,    /* sequence: the bytes */
    EVENT_PAUSE,
    EVENT_RESUME,
    EVENT_NOTIFY,   /* egress: the target; sequence: the wait there, as a stamp */
    EVENT_RELEASE,  /* channel: which wait; sequence: the chunks that it now allows */
    EVENT_SCALE_UP, /* sequence: the bytes that have crossed NVLink */
    EVENT_WINDOW,   /* sequence: the packets that have left the receiver's buffer */
    /* sequence: the entropy of a packet that a link lost; channel: its `load`; egress: its sequence
     * or NONE if it was corrupted */
    EVENT_PATH_LOST,
    EVENT_LINKS_CHANGED,
    EVENT_TIMER,
    EVENT_EMPTY_PLAN, /* flow: the plan */
    /* Control packets cross the fabric hop by hop, ahead of all data. */
    /* sequence: all before it have arrived; bytes: the packets new since the last, or all so far
     * where links can lose acknowledgements */
    EVENT_ACK,
    EVENT_NACK,    /* sequence: the packet that is missing */
    EVENT_CNP,     /* a congestion notification: the receiver saw an ECN mark */
    EVENT_LATE,    /* load: a port of the sender; sequence: how slow its plane is (planes.h) */
    EVENT_TRIMMED, /* the header of a data packet */
    EVENT_PROBE    /* sequence: all before it should have arrived */
} EventKind;

enum { LIST_OTHER = EVENT_PORT_WAKE, LIST_COUNT };

enum {
    FLAG_MARKED = 1,
    FLAG_DETOURED = 2,
    FLAG_WANTS_ACK = 4,
    FLAG_DECIDED = 8 /* UGAL has made its one choice */
};

/* Event.state holds the route state, and the traffic class above it. */
enum {
    STATE_CLASS_SHIFT = ROUTE_STATE_BITS,
    STATE_ROUTE_MASK = ROUTE_STATES_MAX - 1,
    STATE_COUNT = UINT8_MAX + 1
};

typedef struct {
    uint32_t time;    /* the low bits; the calendar knows the rest */
    uint32_t channel; /* on which it arrives */
    uint32_t flow;
    uint32_t egress; /* where it leaves the fabric: see PathRules */
    uint32_t sequence;
    uint32_t sent;  /* a stamp */
    uint16_t bytes; /* on the wire */
    uint16_t entropy;
    uint8_t kind;
    uint8_t state;
    uint8_t flags;
    uint8_t load; /* telemetry (see load_code); with any_port, the sender's port */
} Event;

enum { LINE_EVENTS = CACHE_LINE / sizeof(Event) };
enum { BLOCK_BYTES = 1024, BLOCK_EVENTS = BLOCK_BYTES / sizeof(Event) - 1 };

typedef struct EventBlock EventBlock;
struct EventBlock {
    EventBlock *next;
    EventBlock *next_batch; /* while it heads a batch in the store */
    _Alignas(sizeof(Event)) Event events[BLOCK_EVENTS];
};

G_STATIC_ASSERT(sizeof(Event) == 32 && sizeof(EventBlock) == BLOCK_BYTES);

/* All blocks of a network. Threads trade with it in batches. */
typedef struct {
    pthread_mutex_t lock;
    GPtrArray *slabs;
    size_t carved; /* blocks ever handed out since the last reset */
    EventBlock *batches;
} BlockStore;

/* One thread's free blocks, the most recently used first, since those are still in its cache. */
typedef struct {
    BlockStore *store;
    EventBlock *free;
    uint32_t count;
} BlockCache;

void block_store_init(BlockStore *store);
void block_store_clear(BlockStore *store);
/* Takes back every block, wherever it is. Caches and lists must be emptied too. */
void block_store_reset(BlockStore *store);

/* The blocks that caches have handed back. */
size_t block_store_spare(const BlockStore *store);

void block_cache_refill(BlockCache *cache);
/* Hands back what a thread that receives more than it sends has gathered. */
void block_cache_trim(BlockCache *cache);

static inline EventBlock *block_take(BlockCache *cache)
{
    if (G_UNLIKELY(cache->free == NULL)) {
        block_cache_refill(cache);
    }
    EventBlock *block = cache->free;
    cache->free = block->next;
    cache->count--;
    return block;
}

static inline void block_give(BlockCache *cache, EventBlock *block)
{
    block->next = cache->free;
    cache->free = block;
    cache->count++;
}

/* True at the end of a block, and for NULL. */
static inline bool block_boundary(const Event *place)
{
    return ((uintptr_t)place & (BLOCK_BYTES - 1)) == 0;
}

/* The block that holds the event before `place`. */
static inline EventBlock *block_before(Event *place)
{
    char *last = (char *)(place - 1);
    return (EventBlock *)(last - ((uintptr_t)last & (BLOCK_BYTES - 1)));
}

/* A chain of blocks, all full but the last. */
typedef struct {
    Event *tail;       /* the place of the next event; NULL while it is empty */
    EventBlock *first; /* only if it is not empty */
} EventList;

/* Adds a block to a list whose tail is at a boundary, and returns the place of the next event. */
static inline Event *list_extend(EventList *list, BlockCache *cache)
{
    EventBlock *block = block_take(cache);
    *(list->tail == NULL ? &list->first : &block_before(list->tail)->next) = block;
    return block->events;
}

#endif
