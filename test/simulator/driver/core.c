#define _GNU_SOURCE
#include "core.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

State npu_state = {.cards = 1};

int fault(const char *function, const char *what) {
    npu_state.faults++;
    snprintf(npu_state.last_fault, sizeof npu_state.last_fault, "%s: %s", function, what);
    return REFUSED;
}

static atomic_int callers;

void leave(int *refused) { callers--; }

int enter(const char *function, int ready) {
    if (callers++) return fault(function, "another thread is in the driver");
    npu_state.calls++;
    if (!strcmp(function, npu_state.failing) && npu_state.fail_after-- == 0) return REFUSED;
    return ready ? 0 : fault(function, "the driver is not started, or the thread has no context");
}

/* A process that a test starts is set up, and reports, through its environment. */
__attribute__((constructor)) static void configure(void) {
    const char *failing = getenv("NPU_SIMULATOR_FAIL"), *cards = getenv("NPU_SIMULATOR_CARDS");
    if (failing) snprintf(npu_state.failing, sizeof npu_state.failing, "%s", failing);
    if (cards) npu_state.cards = atoi(cards);
}

__attribute__((destructor)) static void report(void) {
    const char *path = getenv("NPU_SIMULATOR_REPORT");
    FILE *file = path ? fopen(path, "wb") : NULL;
    if (!file) return;
    fwrite(&npu_state, sizeof npu_state, 1, file);
    fclose(file);
}

/* An address is a buffer's number and an offset. The host cannot read it, and it is never reused. */
typedef struct {
    uint8_t *device, *host;
    size_t size;
} Buffer;

static Buffer *buffers;
static uint64_t buffer_count;
static const uint64_t UNMAPPED = 1ULL << 62;

static uint32_t offset_of(uint64_t address) { return (uint32_t)address; }

static Buffer *buffer_at(uint64_t address) {
    uint64_t number = (address ^ UNMAPPED) >> 32;
    return number < buffer_count && buffers[number].device ? &buffers[number] : NULL;
}

/* New memory reads as NaN, so code that expects zeros fails. */
static uint8_t *nan_filled(size_t size) {
    return memset(malloc(size), npu_state.instant ? 0 : 0xFF, size);
}

uint64_t allocate(size_t size, int mapped) {
    buffers = realloc(buffers, (buffer_count + 1) * sizeof *buffers);
    buffers[buffer_count] = (Buffer){nan_filled(size), mapped ? nan_filled(size) : NULL, size};
    npu_state.buffers++;
    return UNMAPPED | buffer_count++ << 32;
}

int release(uint64_t address) {
    Buffer *buffer = buffer_at(address);
    REQUIRE(buffer && !offset_of(address), "freed twice, or never allocated");
    free(buffer->device);
    free(buffer->host);
    *buffer = (Buffer){0};
    npu_state.buffers--;
    return 0;
}

uint8_t *device_memory(uint64_t address, size_t size) {
    Buffer *buffer = buffer_at(address);
    if (!buffer || offset_of(address) + size > buffer->size) return NULL;
    return buffer->device + offset_of(address);
}

uint8_t *host_memory(uint64_t address) {
    Buffer *buffer = buffer_at(address);
    return buffer && buffer->host ? buffer->host + offset_of(address) : NULL;
}

int is_write_lost(uint64_t address) { return npu_state.lose_writes && offset_of(address); }

static const char *read_tensor(const char *at, Tensor *tensor) {
    int used;
    sscanf(at, "%47s %d %d %u %d%n", tensor->name, &tensor->board_type, &tensor->card_type,
           &tensor->size, &tensor->rank, &used);
    for (int axis = 0; axis < tensor->rank; axis++) {
        at += used;
        sscanf(at, "%d%n", &tensor->shape[axis], &used);
    }
    return at + used;
}

/* The format is that of ../axmodel.py. */
Model *load_model(const char *data, size_t size) {
    const char *start = memmem(data, size, "AXSIM", 5);
    if (!start) return NULL;
    Model *model = calloc(1, sizeof *model);
    model->text = strndup(start, size - (start - data));
    int used;
    sscanf(model->text, "AXSIM %d %d %d%n", &model->groups, &model->count[INPUTS],
           &model->count[OUTPUTS], &used);
    const char *at = model->text + used;
    for (int group = 0; group < model->groups; group++)
        for (int side = INPUTS; side <= OUTPUTS; side++)
            for (int index = 0; index < model->count[side]; index++)
                at = read_tensor(at, &model->tensors[group][side][index]);
    model->loaded = 1;
    npu_state.models++;
    npu_state.loads++;
    return model;
}

/* The struct is kept, so that a later use is a fault instead of a crash. */
int unload_model(Model *model) {
    REQUIRE(model && model->loaded, "unloaded twice, or never loaded");
    model->loaded = 0;
    npu_state.models--;
    return 0;
}

/* The arithmetic is numpy's: ../compute.py sets this when it is imported. */
int (*npu_compute)(const char *text, int group, void **inputs, void **outputs);

int PyGILState_Ensure(void);
void PyGILState_Release(int);
void *PyImport_ImportModule(const char *);
void PyErr_Print(void);

typedef struct {
    const char *text;
    int group, status;
    void *memory[2][MAX_TENSORS];
} Run;

static void *compute(void *argument) {
    Run *run = argument;
    if (!npu_compute) {
        int lock = PyGILState_Ensure();
        if (!PyImport_ImportModule("test.simulator.compute")) PyErr_Print();
        PyGILState_Release(lock);
    }
    run->status = npu_compute(run->text, run->group, run->memory[INPUTS], run->memory[OUTPUTS]);
    return NULL;
}

int execute(Model *model, uint32_t group, Binding bindings[2][MAX_TENSORS]) {
    REQUIRE(model && model->loaded, "the model is not loaded");
    REQUIRE(group < (uint32_t)model->groups, "no such shape group");
    Run run = {.text = model->text, .group = group};
    for (int side = INPUTS; side <= OUTPUTS; side++)
        for (int index = 0; index < model->count[side]; index++) {
            Binding bound = bindings[side][index];
            run.memory[side][index] = device_memory(bound.address, bound.size);
            REQUIRE(run.memory[side][index], "a bound buffer is not device memory");
            REQUIRE(bound.size >= model->tensors[group][side][index].size, "a buffer is too small");
        }
    if (npu_state.instant) return 0;
    /* On its own thread, as Python would run the caller's signal handlers inside the callback. */
    pthread_t thread;
    pthread_create(&thread, NULL, compute, &run);
    pthread_join(thread, NULL);
    REQUIRE(run.status >= 0, "the graph raised an exception");
    return run.status ? REFUSED : 0;
}
