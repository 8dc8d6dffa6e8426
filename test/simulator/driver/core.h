/* What the board and the card share: device memory, models, counters and injected failures. */
#include <stddef.h>
#include <stdint.h>

enum { MAX_GROUPS = 24, MAX_TENSORS = 8, MAX_DIMS = 6, REFUSED = 0x80060080 };
enum { INPUTS, OUTPUTS };

/* Mirrored by State in ../npu.py. */
typedef struct {
    int64_t calls;       /* calls into the driver */
    int64_t bytes;       /* flushed, invalidated or copied by the driver */
    int64_t buffers;     /* allocated now */
    int64_t models;      /* loaded now, with the card's I/O sets */
    int64_t loads;       /* models ever loaded */
    int64_t faults;      /* misuses of the API */
    int64_t cards;       /* how many cards are plugged in */
    int64_t last_card;   /* the one that ran the latest graph, counted from 0 */
    int64_t instant;     /* graphs and cache maintenance take no time and do nothing */
    int64_t lose_writes; /* flushes and copies to the middle of a buffer silently do nothing */
    int64_t fail_after;  /* this many calls of `failing` succeed, then one fails */
    char failing[64];
    char last_fault[128];
} State;

typedef struct {
    char name[48];
    int32_t board_type, card_type, rank, shape[MAX_DIMS];
    uint32_t size;
} Tensor;

typedef struct {
    char *text;
    void *context; /* on a card, the one that it was loaded in */
    int loaded, groups, count[2];
    Tensor tensors[MAX_GROUPS][2][MAX_TENSORS];
} Model;

typedef struct {
    uint64_t address, size;
} Binding;

extern State npu_state;

int fault(const char *function, const char *what);
int enter(const char *function, int ready);
void leave(int *refused);

/* Starts every API call: counts it, injects a failure if one is due, and refuses it unless `ready`
 * and alone in the driver. AXCL asks that of threads that share a context, as all of axengine's do.
 * Nothing says what the board allows, so it is held to the same. */
#define ENTER(ready)                                                         \
    __attribute__((cleanup(leave))) int refused = enter(__func__, ready);    \
    if (refused) return REFUSED
#define REQUIRE(condition, what) \
    if (!(condition)) return fault(__func__, what)

uint64_t allocate(size_t size, int mapped);
int release(uint64_t address);
uint8_t *device_memory(uint64_t address, size_t size);
uint8_t *host_memory(uint64_t address);
int is_write_lost(uint64_t address);

Model *load_model(const char *data, size_t size);
int unload_model(Model *model);
int execute(Model *model, uint32_t group, Binding bindings[2][MAX_TENSORS]);
