// Times one compiled MLIR function: `program N` prints the least seconds of one call, with N for every unknown size.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_RANK = 8, MAX_BUFFERS = 32 };

// MLIR's descriptor of a memref: `rank` sizes, then `rank` strides.
typedef struct {
    void *allocated, *aligned;
    int64_t offset, layout[2 * MAX_RANK];
} Memref;

typedef struct {
    Memref memref;
    void *initial;
    size_t bytes;
} Buffer;

static Buffer buffers[MAX_BUFFERS];
static int count;

// `kind` is 'f' or 'i', and `width` is in bytes.
static void add_buffer(char kind, size_t width, int rank, const int64_t *sizes) {
    Buffer *buffer = &buffers[count++];
    size_t elements = 1;
    for (int d = rank - 1; d >= 0; d--) {
        buffer->memref.layout[d] = sizes[d];
        buffer->memref.layout[rank + d] = elements;
        elements *= sizes[d];
    }
    buffer->bytes = elements * width;
    buffer->initial = malloc(buffer->bytes);
    if (!buffer->initial || posix_memalign(&buffer->memref.aligned, 64, buffer->bytes)) exit(1);
    for (size_t i = 0; i < elements; i++) {
        double value = 0.5 + (double)rand() / RAND_MAX;
        if (kind == 'i') ((int32_t *)buffer->initial)[i] = rand() % 4;
        else if (width == 4) ((float *)buffer->initial)[i] = value;
        else ((double *)buffer->initial)[i] = value;
    }
}

// Defines prepare(n) and call(n).
#include "call.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    int64_t n = argc > 1 ? atoll(argv[1]) : 0;
    prepare(n);
    double least = 1e9, begun = now();
    for (int calls = 0; calls < 2 || now() - begun < 0.05; calls++) {
        for (int k = 0; k < count; k++) memcpy(buffers[k].memref.aligned, buffers[k].initial, buffers[k].bytes);
        double start = now();
        call(n);
        double seconds = now() - start;
        if (seconds < least) least = seconds;
    }
    printf("%.9f\n", least);
}
