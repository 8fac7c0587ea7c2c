# The sources in src/kernels/simd are compiled once per instruction set, each time in a namespace of that name.
# src/kernels/dispatch.cpp says what the CPU must have for each.
cmake_path(SET source_dir NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../src)
file(GLOB simd_sources CONFIGURE_DEPENDS ${source_dir}/kernels/simd/*.cpp)
set(kernel_objects "")

function(add_instruction_set name)
  add_library(kernels_${name} OBJECT ${simd_sources})
  target_include_directories(kernels_${name} PRIVATE ${source_dir})
  target_include_directories(kernels_${name} SYSTEM PRIVATE ${dependency_includes})
  target_compile_definitions(kernels_${name} PRIVATE NNFERRY_ISA=${name} HWY_COMPILE_ONLY_STATIC
                                                     HWY_DISABLE_PCLMUL_AES)
  target_compile_options(kernels_${name} PRIVATE ${ARGN} -fno-exceptions)
  set(kernel_objects ${kernel_objects} $<TARGET_OBJECTS:kernels_${name}> PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2)
  set(avx512 ${avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
  add_instruction_set(baseline -mssse3)
  add_instruction_set(avx2 ${avx2})
  add_instruction_set(avx512 ${avx512})
  add_instruction_set(avx512_vnni ${avx512} -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Highway inlines only with +crypto. The kernels use none of those instructions, which a Raspberry Pi lacks.
  add_instruction_set(neon -march=armv8-a+crypto)
  add_instruction_set(neon_dot -march=armv8.2-a+crypto+dotprod)
else()
  message(FATAL_ERROR "nnferry has kernels for x86-64 and AArch64, not for ${CMAKE_SYSTEM_PROCESSOR}")
endif()
