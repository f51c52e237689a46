; A phi of constants is divergent after a divergent branch, and uniform after a uniform one.
; RUN: -mcpu=gfx1100 -O0 -stop-after=divergence

; CHECK-LABEL: kernel @by_lane
; CHECK: branch {{.*}}; masked
; CHECK: phi {{.*}}; divergent
define amdgpu_kernel void @by_lane(ptr addrspace(1) %p) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %c = icmp ult i32 %id, 7
  br i1 %c, label %then, label %end
then:
  br label %end
end:
  %r = phi i32 [1, %entry], [2, %then]
  store i32 %r, ptr addrspace(1) %p
  ret void
}

; CHECK-LABEL: kernel @by_argument
; CHECK-NOT: {{masked|divergent}}
define amdgpu_kernel void @by_argument(ptr addrspace(1) %p, i1 %c) {
entry:
  br i1 %c, label %then, label %end
then:
  br label %end
end:
  %r = phi i32 [1, %entry], [2, %then]
  store i32 %r, ptr addrspace(1) %p
  ret void
}
