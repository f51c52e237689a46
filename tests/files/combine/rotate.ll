; Two opposite shifts of one value are a funnel shift.
; RUN: -mcpu=gfx1100 -stop-after=combine.1

; CHECK: [[X:%[0-9]+]]:32 = load
; CHECK-NOT: shl
; CHECK: fshr [[X]], [[X]], 24:32
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %x = load i32, ptr addrspace(1) %p
  %high = shl i32 %x, 8
  %low = lshr i32 %x, 24
  %r = or i32 %high, %low
  store i32 %r, ptr addrspace(1) %p
  ret void
}
