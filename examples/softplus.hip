#include <hip/hip_runtime.h>

// Each block adds its share of the sum of log(1 + exp(x)) to *total.
extern "C" __global__ void softplus(float* total, const float* x, int count) {
  __shared__ float sums[256];
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  sums[threadIdx.x] = at < count ? log1pf(expf(x[at])) : 0;
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) sums[threadIdx.x] += sums[threadIdx.x + step];
  }
  if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}
