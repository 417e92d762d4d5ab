// Stands in for NVIDIA's driver. It checks what it is asked to load, and runs the emulated twins of the kernels.
//
// CARD and DRIVER give the card's architecture and the driver's version, and MOST_THREADS the largest work-group.
// "twins.h" defines the twins, and lists them in TWINS. Without any, a launch does nothing.
#include <cuda_runtime.h>
#include <elf.h>
#include <stdio.h>

#include "twins.h"

enum { SUCCESS = 0, INVALID_IMAGE = 200, NO_BINARY_FOR_GPU = 209, NOT_FOUND = 500, OUT_OF_RESOURCES = 701 };

struct Twin {
    const char *name;
    void (*launch)(unsigned groups, unsigned threads, void **arguments);
};

#define TWIN(name) {#name, [](unsigned groups, unsigned threads, void **arguments) { \
    cudaLaunchKernel(name, groups, threads, arguments, 0, nullptr); }},
static Twin twins[] = {TWINS{nullptr, [](unsigned, unsigned, void **) {}}};

struct Module {
    size_t size;
    char image[];
};

static int setting(const char *name) { return atoi(getenv(name)); }
static thread_local void *current;

extern "C" {
int cuInit(unsigned) { return SUCCESS; }
int cuDriverGetVersion(int *version) { return *version = setting("DRIVER"), SUCCESS; }
int cuGetErrorString(int, const char **text) { return *text = "the stand-in refuses", SUCCESS; }
int cuDeviceGetCount(int *count) { return *count = 1, SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, SUCCESS; }
int cuDeviceGetName(char *name, int size, int) { return snprintf(name, size, "Stand-in card"), SUCCESS; }
int cuDeviceTotalMem_v2(size_t *bytes, int) { return *bytes = 8ull << 30, SUCCESS; }

int cuDeviceGetAttribute(int *value, int attribute, int) {
    enum { MULTIPROCESSORS = 16, L2_BYTES = 38, MAJOR = 75, MINOR = 76, MEMORY_POOLS = 115 };
    switch (attribute) {
    case MULTIPROCESSORS: return *value = 132, SUCCESS;
    case L2_BYTES: return *value = 50 << 20, SUCCESS;
    case MAJOR: return *value = setting("CARD") / 10, SUCCESS;
    case MINOR: return *value = setting("CARD") % 10, SUCCESS;
    case MEMORY_POOLS: return *value = 1, SUCCESS;
    default: abort();
    }
}

int cuDevicePrimaryCtxRetain(void **context, int) { return *context = twins, SUCCESS; }
int cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
int cuCtxGetCurrent(void **context) { return *context = current, SUCCESS; }
int cuCtxSetCurrent(void *context) { return current = context, SUCCESS; }
int cuStreamSynchronize(void *) { return SUCCESS; }

int cuMemAllocAsync(void **data, size_t bytes, void *) { return posix_memalign(data, 256, bytes); }
int cuMemFreeAsync(void *data, void *) { return free(data), SUCCESS; }
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *) { return memcpy(to, from, bytes), SUCCESS; }
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *) { return memcpy(to, from, bytes), SUCCESS; }
int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *) { return memcpy(to, from, bytes), SUCCESS; }

// Only twins read memory, and timing clears a great deal of it.
int cuMemsetD8Async(void *data, unsigned char value, size_t bytes, void *) {
    return memset(data, value, twins[0].name ? bytes : 0), SUCCESS;
}

int cuEventCreate(void **event, unsigned) { return *event = twins, SUCCESS; }
int cuEventRecord(void *, void *) { return SUCCESS; }
int cuEventSynchronize(void *) { return SUCCESS; }
int cuEventDestroy_v2(void *) { return SUCCESS; }
int cuEventElapsedTime(float *milliseconds, void *, void *) { return *milliseconds = 1, SUCCESS; }
int cuEventElapsedTime_v2(float *milliseconds, void *, void *) { return *milliseconds = 1, SUCCESS; }

int cuModuleLoadData(Module **module, const char *image) {
    size_t size = strlen(image);
    if (strncmp(image, ELFMAG, SELFMAG) == 0) {
        const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
        // CUDA 13 writes version 8 of the format for every card, with the architecture in the second byte.
        const bool is_new = header->e_ident[EI_ABIVERSION] >= 8;
        const int architecture = header->e_flags >> (is_new ? 8 : 0) & 0xff;
        if (header->e_machine != EM_CUDA || (is_new && setting("DRIVER") < 13000)) return INVALID_IMAGE;
        if (architecture != setting("CARD")) return NO_BINARY_FOR_GPU;
        fprintf(stderr, "loaded machine code of CUDA %d\n", is_new ? 13 : 12);
        size = header->e_shoff;
    } else {
        const char *target = strstr(image, ".target sm_");
        if (!target) return INVALID_IMAGE;
        if (atoi(target + 11) > setting("CARD")) return NO_BINARY_FOR_GPU;
        fprintf(stderr, "loaded PTX for sm_%d\n", atoi(target + 11));
    }
    *module = (Module *)malloc(sizeof(Module) + size);
    (*module)->size = size;
    return memcpy((*module)->image, image, size), SUCCESS;
}

int cuModuleUnload(Module *module) { return free(module), SUCCESS; }

int cuModuleGetFunction(Twin **function, Module *module, const char *name) {
    if (!memmem(module->image, module->size, name, strlen(name))) return NOT_FOUND;
    for (*function = twins; (*function)->name && strcmp((*function)->name, name) != 0;) ++*function;
    return SUCCESS;
}

int cuLaunchKernel(Twin *function, unsigned groups, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned,
                   void *, void **arguments, void **) {
    if (threads > (unsigned)setting("MOST_THREADS")) return OUT_OF_RESOURCES;
    return function->launch(groups, threads, arguments), SUCCESS;
}
}
