// Stands in for OpenCL on a laptop, whose integrated GPU claims more memory than its card. It only lists them.
#include <stdint.h>
#include <string.h>

struct Device {
    const char *name;
    uint64_t type, memory;
    uint32_t shares_memory;
};

static Device devices[] = {{"processor", 2, 64ull << 30, 1}, {"integrated", 4, 32ull << 30, 1}, {"card", 4, 8ull << 30, 0}};

static int answer(const void *from, size_t bytes, void *to, size_t *size) {
    if (to) memcpy(to, from, bytes);
    if (size) *size = bytes;
    return 0;
}

extern "C" {
int clGetPlatformIDs(uint32_t, void **platforms, uint32_t *count) {
    if (platforms) *platforms = devices;
    if (count) *count = 1;
    return 0;
}

int clGetDeviceIDs(void *, uint64_t, uint32_t, Device **found, uint32_t *count) {
    for (int at = 0; found && at < 3; at++) found[at] = &devices[at];
    if (count) *count = 3;
    return 0;
}

int clGetDeviceInfo(Device *device, uint32_t question, size_t, void *to, size_t *size) {
    enum { TYPE = 0x1000, GLOBAL_MEM_SIZE = 0x101F, NAME = 0x102B, HOST_UNIFIED_MEMORY = 0x1035, INVALID_VALUE = -30 };
    switch (question) {
    case TYPE: return answer(&device->type, 8, to, size);
    case GLOBAL_MEM_SIZE: return answer(&device->memory, 8, to, size);
    case NAME: return answer(device->name, strlen(device->name) + 1, to, size);
    case HOST_UNIFIED_MEMORY: return answer(&device->shares_memory, 4, to, size);
    default: return INVALID_VALUE;
    }
}
}
