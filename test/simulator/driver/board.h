/* The part of the board's C API (libax_sys, libax_engine) that is simulated. cffi reads this too. */

typedef struct {
    char *pName;
    int32_t *pShape;
    uint8_t nShapeSize;
    int32_t eLayout, eMemoryType, eDataType;
    void *pExtraMeta;
    uint32_t nSize, nQuantizationValue;
    int32_t *pStride;
    uint64_t reserved[9];
} AX_ENGINE_IO_META_T;

typedef struct {
    AX_ENGINE_IO_META_T *pInputs;
    uint32_t nInputSize;
    AX_ENGINE_IO_META_T *pOutputs;
    uint32_t nOutputSize;
    uint64_t reserved[12];
} AX_ENGINE_IO_INFO_T;

typedef struct {
    unsigned long long phyAddr;
    void *pVirAddr;
    uint32_t nSize;
    uint64_t reserved[13];
} AX_ENGINE_IO_BUFFER_T;

typedef struct {
    AX_ENGINE_IO_BUFFER_T *pInputs;
    uint32_t nInputSize;
    AX_ENGINE_IO_BUFFER_T *pOutputs;
    uint32_t nOutputSize;
    uint64_t reserved[11];
} AX_ENGINE_IO_T;

int AX_SYS_Init(void);
int AX_SYS_Deinit(void);
int AX_SYS_MemAllocCached(unsigned long long *phy, void **vir, uint32_t size, uint32_t align,
                          const char *token);
int AX_SYS_MemFree(unsigned long long phy, void *vir);
int AX_SYS_MflushCache(unsigned long long phy, void *vir, uint32_t size);
int AX_SYS_MinvalidateCache(unsigned long long phy, void *vir, uint32_t size);

int AX_ENGINE_Init(int32_t *attributes);
int AX_ENGINE_Deinit(void);
const char *AX_ENGINE_GetVersion(void);
int AX_ENGINE_CreateHandleV2(void **handle, const char *data, uint32_t size, void *extra);
int AX_ENGINE_CreateContextV2(void *handle, void **context);
int AX_ENGINE_DestroyHandle(void *handle);
int AX_ENGINE_GetGroupIOInfoCount(void *handle, uint32_t *count);
int AX_ENGINE_GetGroupIOInfo(void *handle, uint32_t group, AX_ENGINE_IO_INFO_T **info);
int AX_ENGINE_RunSyncV2(void *handle, void *context, AX_ENGINE_IO_T *io);
int AX_ENGINE_RunGroupIOSync(void *handle, void *context, uint32_t group, AX_ENGINE_IO_T *io);
