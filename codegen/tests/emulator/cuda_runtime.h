// Enough of CUDA to run emitted kernels and their launcher on a processor, with one thread for each of a block's.
#pragma once

#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <functional>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration, cudaErrorMisalignedAddress };
enum cudaMemcpyKind { cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum { cudaStreamNonBlocking, cudaStreamCaptureModeThreadLocal };

// A graph is the launches that a stream has put off.
typedef std::vector<std::function<void()>> *cudaGraph_t, *cudaGraphExec_t;
typedef struct Stream { cudaGraph_t recording; } *cudaStream_t;

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, int) { return *stream = new Stream{}, cudaSuccess; }
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }
inline cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
inline cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return delete graph, cudaSuccess; }

inline cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    return *status = cudaStreamCaptureStatus(stream && stream->recording), cudaSuccess;
}

inline cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int) {
    return stream->recording = new std::vector<std::function<void()>>, cudaSuccess;
}

inline cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    return *graph = stream->recording, stream->recording = nullptr, cudaSuccess;
}

inline cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph, int) {
    return *ready = new auto(*graph), cudaSuccess;
}

inline cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t) {
    for (auto &launch : *graph) launch();
    return cudaSuccess;
}

struct dim3 {
    unsigned x;
    dim3(unsigned x = 0) : x(x) {}
};

static thread_local dim3 threadIdx, blockIdx;
static dim3 gridDim;
static pthread_barrier_t block_barrier, warp_barriers[32];
static uint64_t shuffled[1024];

inline void __syncthreads() { pthread_barrier_wait(&block_barrier); }

template <typename T> T __shfl_xor_sync(unsigned, T value, int distance) {
    memcpy(&shuffled[threadIdx.x], &value, sizeof value);
    pthread_barrier_wait(&warp_barriers[threadIdx.x / 32]);
    memcpy(&value, &shuffled[threadIdx.x ^ distance], sizeof value);
    pthread_barrier_wait(&warp_barriers[threadIdx.x / 32]);
    return value;
}

template <typename T> T min(T a, T b) { return a < b ? a : b; }
template <typename T> T max(T a, T b) { return a > b ? a : b; }
inline float __uint_as_float(unsigned a) { return __builtin_bit_cast(float, a); }
inline unsigned __float_as_uint(float a) { return __builtin_bit_cast(unsigned, a); }
inline double __longlong_as_double(long long a) { return __builtin_bit_cast(double, a); }
inline long long __double_as_longlong(double a) { return __builtin_bit_cast(long long, a); }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline float rsqrtf(float a) { return 1 / sqrtf(a); }
inline double rsqrt(double a) { return 1 / sqrt(a); }
inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
inline int __popc(unsigned a) { return __builtin_popcount(a); }

inline cudaError_t cudaMallocAsync(void **data, size_t bytes, cudaStream_t) { return *data = malloc(bytes), cudaSuccess; }
inline cudaError_t cudaFreeAsync(void *data, cudaStream_t) { return free(data), cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }

inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind, cudaStream_t) {
    return memcpy(to, from, bytes), cudaSuccess;
}

template <typename... Rest> struct Unpack {
    template <typename Kernel, typename... Done> static void call(Kernel kernel, void **, Done... done) { kernel(done...); }
};

template <typename First, typename... Rest> struct Unpack<First, Rest...> {
    template <typename Kernel, typename... Done> static void call(Kernel kernel, void **arguments, Done... done) {
        First first;
        memcpy(&first, *arguments, sizeof first);
        Unpack<Rest...>::call(kernel, arguments + 1, done..., first);
    }
};

template <typename... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments, size_t, cudaStream_t stream) {
    if (stream && stream->recording) {
        Unpack<Parameters...>::call([&](auto... values) {
            stream->recording->push_back([=]() mutable {
                void *saved[] = {&values...};
                cudaLaunchKernel(kernel, grid, block, saved, 0, nullptr);
            });
        }, arguments);
        return cudaSuccess;
    }
    struct Worker {
        pthread_t thread;
        unsigned number;
        void (*kernel)(Parameters...);
        void **arguments;
    } workers[1024];
    gridDim = grid;
    pthread_barrier_init(&block_barrier, nullptr, block.x);
    for (pthread_barrier_t &barrier : warp_barriers) pthread_barrier_init(&barrier, nullptr, 32);
    for (unsigned number = 0; number < block.x; number++) {
        workers[number] = {{}, number, kernel, arguments};
        pthread_create(&workers[number].thread, nullptr, [](void *data) -> void * {
            const Worker &worker = *(Worker *)data;
            threadIdx.x = worker.number;
            for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
                Unpack<Parameters...>::call(worker.kernel, worker.arguments);
                __syncthreads();
            }
            return nullptr;
        }, &workers[number]);
    }
    for (unsigned number = 0; number < block.x; number++) pthread_join(workers[number].thread, nullptr);
    return cudaSuccess;
}
