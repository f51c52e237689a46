; Each work-item evaluates a polynomial with %count coefficients, at its own element of %points.
define amdgpu_kernel void @horner(
    ptr addrspace(1) noalias %points, ptr addrspace(1) noalias %coefficients, i32 %count) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %point = getelementptr float, ptr addrspace(1) %points, i32 %lane
  %x = load float, ptr addrspace(1) %point
  br label %step

step:
  %i = phi i32 [ 0, %entry ], [ %next, %step ]
  %sum = phi float [ 0.0, %entry ], [ %longer, %step ]
  %at = getelementptr float, ptr addrspace(1) %coefficients, i32 %i
  %coefficient = load float, ptr addrspace(1) %at
  %longer = call float @llvm.fma.f32(float %sum, float %x, float %coefficient)
  %next = add nuw nsw i32 %i, 1
  %more = icmp slt i32 %next, %count
  br i1 %more, label %step, label %done

done:
  store float %longer, ptr addrspace(1) %point
  ret void
}
