// Advice to the C++ compiler. Most compiles start with cold caches, and take as long to fetch
// their code and data as to run, so rare code is kept out of the lines that hold the rest.
#pragma once

#ifdef __GNUC__
#define GCN_NOINLINE __attribute__((noinline))
#define GCN_COLD __attribute__((cold, noinline)) // so is any path that calls it
#define GCN_PREFETCH(address) __builtin_prefetch(reinterpret_cast<const void *>(address), 1)
#else
#define GCN_NOINLINE __declspec(noinline)
#define GCN_COLD __declspec(noinline)
#define GCN_PREFETCH(address)
#endif
