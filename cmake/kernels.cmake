# The sources in src/kernels/simd are compiled once per instruction set, each time in a namespace of that name.
# src/kernels/dispatch.cpp says what the CPU must have for each.
cmake_path(SET source_dir NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../src)
file(GLOB simd_sources CONFIGURE_DEPENDS ${source_dir}/kernels/simd/*.cpp)
set(kernel_objects "")

# A set that EXTENDS another adds only a dot product of bytes, so it compiles only the kernels that use one.
function(add_instruction_set name)
  cmake_parse_arguments(set "" EXTENDS FLAGS ${ARGN})
  if(set_EXTENDS)
    list(FILTER simd_sources INCLUDE REGEX "_bytes.cpp$")
  endif()
  set(${name}_flags ${${set_EXTENDS}_flags} ${set_FLAGS})
  set(${name}_flags ${${name}_flags} PARENT_SCOPE)
  add_library(kernels_${name} OBJECT ${simd_sources})
  target_include_directories(kernels_${name} PRIVATE ${source_dir})
  target_include_directories(kernels_${name} SYSTEM PRIVATE ${dependency_includes})
  target_compile_definitions(kernels_${name} PRIVATE NNFERRY_ISA=${name} HWY_COMPILE_ONLY_STATIC
                                                     HWY_DISABLE_PCLMUL_AES)
  target_compile_options(kernels_${name} PRIVATE ${${name}_flags} -fno-exceptions)
  set(kernel_objects ${kernel_objects} $<TARGET_OBJECTS:kernels_${name}> PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(baseline FLAGS -mssse3)
  add_instruction_set(avx2 FLAGS -mavx2 -mfma -mf16c -mbmi -mbmi2)
  add_instruction_set(avx2_vnni EXTENDS avx2 FLAGS -mavxvnni)
  add_instruction_set(avx512 FLAGS ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
  add_instruction_set(avx512_vnni EXTENDS avx512 FLAGS -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Highway inlines only with +crypto. The kernels use none of those instructions, which a Raspberry Pi lacks.
  add_instruction_set(neon FLAGS -march=armv8-a+crypto)
  add_instruction_set(neon_dot EXTENDS neon FLAGS -march=armv8.2-a+crypto+dotprod)
else()
  message(FATAL_ERROR "nnferry has kernels for x86-64 and AArch64, not for ${CMAKE_SYSTEM_PROCESSOR}")
endif()
