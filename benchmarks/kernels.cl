// Ordinary kernels of many kinds, whose run time kernel_cycles.py compares with LLVM's.
// Each gets 16,384 zeroed words of output, as many random words and as many floats between -1 and 1,
// and n = 24. One workgroup of 64 runs it.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define KERNEL(name)                                                                          \
  __attribute__((reqd_work_group_size(64, 1, 1))) kernel void name(                           \
      global uint *restrict out, global const uint *restrict words,                           \
      global const float *restrict reals, uint n)
#define LANE __builtin_amdgcn_workitem_id_x()
#define ID (__builtin_amdgcn_workgroup_id_x() * 64 + LANE)
#define REALS_OUT ((global float *)out)
#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define RELAXED __ATOMIC_RELAXED, __OPENCL_MEMORY_SCOPE_DEVICE
#define INLINE static inline __attribute__((always_inline))

INLINE void synchronize(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
INLINE float3 point(global const float *p) { return (float3)(p[0], p[1], p[2]); }
INLINE float inner(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE float3 outer(float3 a, float3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }

// Branches

KERNEL(ray_boxes) {
  float3 from = point(reals + 3 * ID) * 0.05f, along = point(reals + 256 + 3 * ID) * 0.05f + 1;
  float nearest = 100;
  uint hit = 0;
  for (uint i = 0; i < n; i++) {
    float3 low = point(reals + 512 + 4 * i) * 8, high = low + 0.3f;
    float enter = (low.x - from.x) * along.x, leave = (high.x - from.x) * along.x;
    if (leave > 0 && enter < nearest) {
      enter = MAX(enter, (low.y - from.y) * along.y), leave = MIN(leave, (high.y - from.y) * along.y);
      if (enter < leave) {
        enter = MAX(enter, (low.z - from.z) * along.z);
        leave = MIN(leave, (high.z - from.z) * along.z);
        if (enter < leave) {
          float3 at = from + enter * along - low;
          if (inner(at, at) > 0.001f) {
            if (inner(at, along) * enter < 50) nearest = enter, hit = i;
          }
        }
      }
    }
  }
  out[ID] = hit, REALS_OUT[64 + ID] = nearest;
}

KERNEL(ray_triangles) {
  float3 from = point(reals + 3 * ID) * 0.02f, along = point(reals + 256 + 3 * ID) * 0.02f + 0.5f;
  float nearest = 100;
  for (uint i = 0; i < n; i++) {
    global const float *corners = reals + 512 + 9 * i;
    float3 a = point(corners) * 4, b = point(corners + 3), c = point(corners + 6);
    float3 p = outer(along, c), t = from - a;
    float area = inner(b, p);
    if (area < 0.01f) continue;
    float u = inner(t, p);
    if (u < 0 || u > area) continue;
    float3 q = outer(t, b);
    float v = inner(along, q);
    if (v < 0 || u + v > area) continue;
    float distance = inner(c, q) / area;
    if (distance > 0 && distance < nearest) nearest = distance;
  }
  REALS_OUT[ID] = nearest;
}

KERNEL(rare_corrections) {
  double x = reals[ID], y = reals[64 + ID];
  for (uint i = 0; i < n; i++) {
    float r = reals[128 + 64 * i + ID];
    if (r > 0.999f) {
      x = x * y + 0.25, y = y * y - x * 0.125;
      if (r > 0.9995f) x = (x * x + y) * (y - 0.5) + x * 3;
    }
  }
  REALS_OUT[ID] = x + y;
}

KERNEL(mandelbrot) {
  float cx = reals[ID] - 0.5f, cy = reals[64 + ID], x = 0, y = 0;
  uint steps = 0;
  for (; steps < 2 * n && x * x + y * y < 4; steps++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy, x = next;
  }
  out[ID] = steps;
}

KERNEL(interpreter) {
  uint a = words[ID], b = ID;
  for (uint pc = 0; pc < 2 * n; pc++) {
    uint code = words[64 + pc];
    switch (code & 7) {
      case 0: a += b; break;
      case 1: b ^= a >> (code >> 27); break;
      case 2: a *= b | 1; break;
      case 3: out[64 + ID] = a; break;
      case 4: b += words[a & 1023]; break;
      case 5: a = MIN(a, b) + code; break;
      case 6: b = __builtin_popcount(a) - b; break;
      default: a = ~a;
    }
  }
  out[ID] = a ^ b;
}

KERNEL(binary_search) {
  uint key = words[ID], low = 0, high = 100 * n;
  while (low < high) {
    uint middle = (low + high) / 2;
    if (words[middle] < key) low = middle + 1;
    else high = middle;
  }
  out[ID] = low;
}

KERNEL(utf8_decode) {
  global const uchar *text = (global const uchar *)words + 128 * ID;
  uint hash = 0;
  for (uint at = 0; at < n;) {
    uint c = text[at++];
    if (c >= 0xE0) c = (c & 15) << 12 | (text[at] & 63) << 6 | text[at + 1] & 63, at += 2;
    else if (c >= 0xC0) c = (c & 31) << 6 | text[at++] & 63;
    hash = hash * 31 + c;
  }
  out[ID] = hash;
}

// Integers

KERNEL(decimal_digits) {
  uint value = words[ID], sum = 0;
  for (int i = 0; i < 10; i++) ((global uchar *)out)[16 * ID + i] = '0' + value % 10, value /= 10;
  for (ushort rest = words[64 + ID]; rest; rest /= 10) sum += rest % 10;
  out[1024 + ID] = sum;
}

KERNEL(alpha_blend) {
  for (int i = 0; i < 4; i++) {
    uchar4 top = as_uchar4(words[64 * i + ID]), below = as_uchar4(words[256 + 64 * i + ID]), mixed;
    for (int c = 0; c < 4; c++) mixed[c] = (top[c] * top.w + below[c] * (255 - top.w) + 127) / 255;
    out[64 * i + ID] = as_uint(mixed);
  }
}

KERNEL(calendar) {
  int days = (int)words[ID] >> 12, era = (days >= 0 ? days : days - 146096) / 146097;
  uint day = days - era * 146097, year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
  day -= 365 * year + year / 4 - year / 100;
  uint month = (5 * day + 2) / 153;
  out[ID] = (year + era * 400) * 10000 + month * 100 + day - (153 * month + 2) / 5;
}

KERNEL(tensor_permute) {
  for (long i = ID; i < 256; i += 64) {
    long x = i % n, y = i / n % (n - 19), z = i / n / (n - 19);
    out[(x * (n - 19) + y) * 3 + z] = words[i + (long)words[0] % (long)n];
  }
}

KERNEL(modular_power) {
  ulong base = words[ID] % 998244353, result = 1;
  for (uint e = words[64] >> 20; e; e >>= 1) {
    if (e & 1) result = result * base % 998244353;
    base = base * base % 998244353;
  }
  out[ID] = result;
}

KERNEL(philox) {
  uint4 c = (uint4)(ID, words[ID], 0, n);
  uint2 key = (uint2)(words[64], words[65]);
  for (int round = 0; round < 10; round++, key += (uint2)(0x9E3779B9, 0xBB67AE85)) {
    ulong p = (ulong)c.x * 0xD2511F53, q = (ulong)c.z * 0xCD9E8D57;
    c = (uint4)((uint)(q >> 32) ^ c.y ^ key.x, (uint)q, (uint)(p >> 32) ^ c.w ^ key.y, (uint)p);
  }
  ((global uint4 *)out)[ID] = c;
}

KERNEL(string_hashes) {
  uint djb = 5381, fnv = 2166136261, sdbm = 0;
  ulong wide = 14695981039346656037UL;
  for (uint i = 0; i < n; i++) {
    uint word = words[64 * i + ID];
    for (int k = 0; k < 4; k++, word >>= 8) {
      djb = djb * 33 ^ word & 255, fnv = (fnv ^ word & 255) * 16777619;
      sdbm = sdbm * 65599 + (word & 255), wide = (wide ^ word & 255) * 1099511628211;
    }
  }
  out[ID] = djb ^ fnv ^ sdbm ^ wide >> 32;
}

KERNEL(morton_codes) {
  uint code = 0;
  for (int axis = 0; axis < 3; axis++) {
    uint v = MIN(MAX(reals[3 * ID + axis] * 512 + 512, 0.0f), 1023.0f);
    v = v * 0x10001 & 0xFF0000FF, v = v * 0x101 & 0x0F00F00F;
    v = v * 0x11 & 0xC30C30C3, v = v * 5 & 0x49249249;
    code = code * 2 + v;
  }
  out[ID] = code;
}

KERNEL(sobel) {
  global const uchar *image = (global const uchar *)words;
  for (int y = 1; y < 5; y++) {
    global const uchar *p = image + y * (int)(4 * n) + ID + 1, *up = p - 4 * n, *down = p + 4 * n;
    int gx = up[1] - up[-1] + 2 * (p[1] - p[-1]) + down[1] - down[-1];
    int gy = down[-1] + 2 * down[0] + down[1] - up[-1] - 2 * up[0] - up[1];
    ((global uchar *)out)[64 * y + ID] = MIN((gx * gx + gy * gy) / 1000, 255);
  }
}

// Floats

KERNEL(option_prices) {
  for (int i = 0; i < 4; i++) {
    float spot = 2 + reals[64 * i + ID], years = 1.5f + reals[256 + 64 * i + ID];
    float d = (__builtin_logf(spot / 2.1f) + 0.065f * years) / (0.3f * __builtin_sqrtf(years));
    float k = 1 / (1 + 0.2316419f * __builtin_fabsf(d));
    float tail = __builtin_expf(-0.5f * d * d) * k * (0.1274f + k * (-0.1422f + k * 0.7107f));
    REALS_OUT[64 * i + ID] = spot * (d > 0 ? 1 - tail : tail) - __builtin_expf(-0.02f * years);
  }
}

KERNEL(lennard_jones) {
  double x = reals[ID], y = reals[64 + ID], force = 0;
  for (uint j = 0; j < n; j++) {
    double dx = x - reals[128 + j], dy = y - reals[256 + j], square = dx * dx + dy * dy + 0.5;
    if (square < 2) {
      double inverse = 1 / square, sixth = inverse * inverse * inverse;
      force += dx * sixth * (sixth - 0.5) * inverse;
    }
  }
  REALS_OUT[ID] = force;
}

KERNEL(dequantize) {
  half sum = 0;
  for (uint i = 0; i < n / 4; i++) {
    uint packed = words[64 * i + ID];
    half scale = reals[i];
    for (int k = 0; k < 8; k++) sum += (half)((int)(packed >> 4 * k & 15) - 8) * scale;
  }
  REALS_OUT[ID] = sum;
}

// Arrays, LDS and atomics

KERNEL(register_machine) {
  uint file[16];
  for (int i = 0; i < 16; i++) file[i] = words[64 * i + ID];
  for (uint pc = 0; pc < n; pc++) {
    uint code = words[1024 + pc];
    file[code & 15] = file[code >> 4 & 15] + (file[code >> 8 & 15] ^ code);
  }
  for (int i = 0; i < 16; i++) out[64 * i + ID] = file[i];
}

KERNEL(nearest_eight) {
  float best[8];
  for (int k = 0; k < 8; k++) best[k] = 9;
  for (uint i = 0; i < n; i++) {
    float distance = __builtin_fabsf(reals[ID] - reals[64 + i]);
    for (int k = 0; k < 8; k++) {
      float smaller = MIN(distance, best[k]);
      distance = MAX(distance, best[k]), best[k] = smaller;
    }
  }
  for (int k = 0; k < 8; k++) REALS_OUT[64 * k + ID] = best[k];
}

KERNEL(bitonic_sort) {
  local uint keys[128];
  keys[LANE] = words[ID], keys[64 + LANE] = words[64 + ID];
  for (uint size = 2; size <= 128; size *= 2)
    for (uint stride = size / 2; stride; stride /= 2) {
      synchronize();
      uint at = 2 * LANE - (LANE & stride - 1), a = keys[at], b = keys[at + stride];
      if (a > b == !(at & size)) keys[at] = b, keys[at + stride] = a;
    }
  synchronize();
  out[ID] = keys[2 * LANE];
}

KERNEL(histogram) {
  local atomic_uint bins[64];
  __opencl_atomic_store(bins + LANE, 0, RELAXED);
  synchronize();
  for (uint i = 0; i < n; i++) __opencl_atomic_fetch_add(bins + words[64 * i + ID] % 60, 1, RELAXED);
  synchronize();
  __opencl_atomic_fetch_add((global atomic_uint *)out + LANE, __opencl_atomic_load(bins + LANE, RELAXED), RELAXED);
}

KERNEL(bounding_box) {
  int x = words[ID];
  __atomic_fetch_min((global int *)out, x, __ATOMIC_RELAXED);
  __atomic_fetch_max((global int *)out + 1, x, __ATOMIC_RELAXED);
  __atomic_fetch_or(out + 2, 1u << (x & 31), __ATOMIC_RELAXED);
}

KERNEL(total_energy) {
  float speed = __builtin_rintf(reals[ID] * 100);  // Sums of these are exact in any order.
  __atomic_fetch_add(REALS_OUT, speed * speed, __ATOMIC_RELAXED);
}

KERNEL(compaction) {
  for (uint i = 0; i < 4; i++)
    if (words[64 * i + ID] % 3 == 0)
      out[1 + __opencl_atomic_fetch_add((global atomic_uint *)out, 1, RELAXED)] = n;
}

KERNEL(ragged_rows) {
  global uchar *row = (global uchar *)out + 256 * ID;
  uint length = 4 * n + words[ID] % 32;
  __builtin_memcpy(row, (global const uchar *)words + 256 * ID, length);
  __builtin_memmove(row + 3, row, length);
  __builtin_memset(row + length, ' ', 256 - length);
}

KERNEL(sparse_product) {
  float sum = 0;
  for (uint at = ID * n, end = at + words[ID] % n; at < end; at++)
    sum += reals[at] * reals[words[at] % 4096];
  REALS_OUT[ID] = sum;
}
