/* The NPU of a board. The CPU and the NPU see separate copies of each buffer, which only a flush
 * or an invalidation brings together. */
#include <stdlib.h>
#include <string.h>

#include "core.h"

#include "board.h"

static int system_started, engine_started;

int AX_SYS_Init(void) {
    ENTER(1);
    system_started = 1;
    return 0;
}

int AX_SYS_Deinit(void) {
    ENTER(1);
    return system_started = 0;
}

int AX_SYS_MemAllocCached(unsigned long long *phy, void **vir, uint32_t size, uint32_t align,
                          const char *token) {
    ENTER(system_started);
    *phy = allocate(size, 1);
    *vir = host_memory(*phy);
    return 0;
}

int AX_SYS_MemFree(unsigned long long phy, void *vir) {
    ENTER(system_started);
    REQUIRE(vir && vir == host_memory(phy), "not the two addresses of one live buffer");
    return release(phy);
}

static int synchronise(uint64_t phy, void *vir, uint32_t size, int to_device) {
    uint8_t *device = device_memory(phy, size);
    REQUIRE(device && vir == host_memory(phy), "not the two addresses of one range in a buffer");
    npu_state.bytes += size;
    if (npu_state.instant || (to_device && is_write_lost(phy))) return 0;
    memcpy(to_device ? device : vir, to_device ? vir : device, size);
    return 0;
}

int AX_SYS_MflushCache(unsigned long long phy, void *vir, uint32_t size) {
    ENTER(system_started);
    return synchronise(phy, vir, size, 1);
}

int AX_SYS_MinvalidateCache(unsigned long long phy, void *vir, uint32_t size) {
    ENTER(system_started);
    return synchronise(phy, vir, size, 0);
}

int AX_ENGINE_Init(int32_t *attributes) {
    ENTER(system_started);
    engine_started = 1;
    return 0;
}

int AX_ENGINE_Deinit(void) {
    ENTER(1);
    return engine_started = 0;
}

const char *AX_ENGINE_GetVersion(void) { return "simulated"; }

const char *AX_ENGINE_GetModelToolsVersion(void *handle) { return "simulated"; }

int AX_ENGINE_GetVNPUAttr(int32_t *mode) { return *mode = 0; }

int AX_ENGINE_GetModelType(const void *data, uint32_t size, int32_t *type) { return *type = 0; }

/* axengine takes a library with this symbol, and without AX_ENGINE_GetTotalOps, for an AX650. */
int AX_ENGINE_SetAffinity(void *handle, uint32_t cores) { return 0; }

int AX_ENGINE_CreateHandleV2(void **handle, const char *data, uint32_t size, void *extra) {
    ENTER(engine_started);
    *handle = load_model(data, size);
    return *handle ? 0 : REFUSED;
}

int AX_ENGINE_CreateContextV2(void *handle, void **context) {
    ENTER(engine_started);
    *context = (char *)handle + 1;
    return 0;
}

int AX_ENGINE_DestroyHandle(void *handle) {
    ENTER(engine_started);
    return unload_model(handle);
}

int AX_ENGINE_GetGroupIOInfoCount(void *handle, uint32_t *count) {
    ENTER(engine_started);
    *count = ((Model *)handle)->groups;
    return 0;
}

static AX_ENGINE_IO_META_T *describe(Model *model, uint32_t group, int side) {
    AX_ENGINE_IO_META_T *all = calloc(model->count[side], sizeof *all);
    for (int index = 0; index < model->count[side]; index++) {
        Tensor *tensor = &model->tensors[group][side][index];
        all[index] = (AX_ENGINE_IO_META_T){.pName = tensor->name,
                                           .pShape = tensor->shape,
                                           .nShapeSize = tensor->rank,
                                           .eDataType = tensor->board_type,
                                           .nSize = tensor->size};
    }
    return all;
}

int AX_ENGINE_GetGroupIOInfo(void *handle, uint32_t group, AX_ENGINE_IO_INFO_T **info) {
    ENTER(engine_started);
    Model *model = handle;
    REQUIRE(group < (uint32_t)model->groups, "no such shape group");
    *info = malloc(sizeof **info);
    **info = (AX_ENGINE_IO_INFO_T){describe(model, group, INPUTS), model->count[INPUTS],
                                   describe(model, group, OUTPUTS), model->count[OUTPUTS]};
    return 0;
}

int AX_ENGINE_GetIOInfo(void *handle, AX_ENGINE_IO_INFO_T **info) {
    return AX_ENGINE_GetGroupIOInfo(handle, 0, info);
}

static int run(Model *model, void *context, uint32_t group, AX_ENGINE_IO_T *io) {
    REQUIRE(context == (char *)model + 1, "the context is another model's");
    Binding bindings[2][MAX_TENSORS] = {0};
    for (uint32_t index = 0; index < io->nInputSize; index++)
        bindings[INPUTS][index] = (Binding){io->pInputs[index].phyAddr, io->pInputs[index].nSize};
    for (uint32_t index = 0; index < io->nOutputSize; index++)
        bindings[OUTPUTS][index] = (Binding){io->pOutputs[index].phyAddr, io->pOutputs[index].nSize};
    return execute(model, group, bindings);
}

int AX_ENGINE_RunSyncV2(void *handle, void *context, AX_ENGINE_IO_T *io) {
    ENTER(engine_started);
    REQUIRE(handle && ((Model *)handle)->groups == 1, "for models of one shape group");
    return run(handle, context, 0, io);
}

int AX_ENGINE_RunGroupIOSync(void *handle, void *context, uint32_t group, AX_ENGINE_IO_T *io) {
    ENTER(engine_started);
    REQUIRE(handle && ((Model *)handle)->groups > 1, "for models of several shape groups");
    return run(handle, context, group, io);
}
