; A pixel shader for leaves: it samples a texture, drops the transparent pixels, and then samples a
; second texture, for which the dropped pixels must still help with the derivatives.
target triple = "amdgcn-amd-amdpal"

define amdgpu_ps void @main(<8 x i32> inreg %leaves, <8 x i32> inreg %light, <4 x i32> inreg %sampler,
                            i32 inreg %primitive, <2 x float> %weights) {
  %i = extractelement <2 x float> %weights, i32 0
  %j = extractelement <2 x float> %weights, i32 1
  %u.vertices = call float @llvm.amdgcn.lds.param.load(i32 0, i32 0, i32 %primitive)
  %u.part = call float @llvm.amdgcn.interp.inreg.p10(float %u.vertices, float %i, float %u.vertices)
  %u = call float @llvm.amdgcn.interp.inreg.p2(float %u.vertices, float %j, float %u.part)
  %v.vertices = call float @llvm.amdgcn.lds.param.load(i32 1, i32 0, i32 %primitive)
  %v.part = call float @llvm.amdgcn.interp.inreg.p10(float %v.vertices, float %i, float %v.vertices)
  %v = call float @llvm.amdgcn.interp.inreg.p2(float %v.vertices, float %j, float %v.part)

  %leaf = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(
      i32 15, float %u, float %v, <8 x i32> %leaves, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %alpha = extractelement <4 x float> %leaf, i32 3
  %is.opaque = fcmp ogt float %alpha, 0.5
  call void @llvm.amdgcn.wqm.demote(i1 %is.opaque)

  %s = fmul float %u, 0.25
  %t = fmul float %v, 0.25
  %sun = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(
      i32 15, float %s, float %t, <8 x i32> %light, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %color = fmul <4 x float> %leaf, %sun
  %r = extractelement <4 x float> %color, i32 0
  %g = extractelement <4 x float> %color, i32 1
  %b = extractelement <4 x float> %color, i32 2
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %g, float %b, float 1.0,
                                 i1 true, i1 true)
  ret void
}
