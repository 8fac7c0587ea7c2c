set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Integer tensors wrap around, as in the runtimes. A product and a sum are fused only where a kernel says so, which
# keeps folded constants, and so converted files, the same on every machine.
add_compile_options(-fwrapv -ffp-contract=off -fno-math-errno -ffunction-sections -fdata-sections)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${NNFERRY_STRICT}>:-Werror>)
add_link_options(LINKER:--gc-sections)

if(NNFERRY_SANITIZERS)
  add_compile_options(-fsanitize=${NNFERRY_SANITIZERS} -fno-sanitize-recover=all -O1 -g1 -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS NNFERRY_SANITIZED)
  add_link_options(-fsanitize=${NNFERRY_SANITIZERS})
endif()
