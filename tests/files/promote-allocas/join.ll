; A slot that two arms store to becomes a phi.
; RUN: -mcpu=gfx1100 -stop-after=promote-allocas.1

; CHECK-NOT: private
; CHECK: [[PHI:%[0-9]+]]:32 = phi
; CHECK-NOT: private
; CHECK: store global {{.*}}, [[PHI]]
define amdgpu_kernel void @k(ptr addrspace(1) %p, i1 %c) {
  %slot = alloca i32, addrspace(5)
  store i32 1, ptr addrspace(5) %slot
  br i1 %c, label %then, label %end
then:
  store i32 2, ptr addrspace(5) %slot
  br label %end
end:
  %r = load i32, ptr addrspace(5) %slot
  store i32 %r, ptr addrspace(1) %p
  ret void
}
