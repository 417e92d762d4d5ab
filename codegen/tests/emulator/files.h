// The arguments of a launcher, each kept in a file that is written back at the end.
#pragma once

#include <stdio.h>
#include <stdlib.h>

struct File {
    const char *path;
    size_t bytes;
    void *data;

    File(const char *path, size_t bytes) : path(path), bytes(bytes), data(malloc(bytes)) {
        FILE *file = fopen(path, "rb");
        if (fread(data, 1, bytes, file) != bytes) abort();
        fclose(file);
    }

    ~File() {
        FILE *file = fopen(path, "wb");
        fwrite(data, 1, bytes, file);
        fclose(file);
        free(data);
    }

    template <typename T> operator T *() const { return (T *)data; }
};
