; Loads return in order, so the first can be used while the second is in flight.
; RUN: -mcpu=gfx1100 -O1 -stop-after=waits => GFX11
; RUN: -mcpu=gfx1200 -O1 -stop-after=waits => GFX12

; CHECK: global_load_b32
; CHECK: global_load_b32
; GFX11: s_waitcnt vmcnt(1)
; GFX12: s_wait_loadcnt 1
; CHECK: v_mul_lo_u32
define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %a = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %b = getelementptr i32, ptr addrspace(1) %q, i32 %id
  %x = load i32, ptr addrspace(1) %a
  %y = load i32, ptr addrspace(1) %b
  %square = mul i32 %x, %x
  %r = xor i32 %square, %y
  store i32 %r, ptr addrspace(1) %a
  ret void
}
