# For `./dev bench --growth`.
add_executable(growth_calls EXCLUDE_FROM_ALL growth_calls.cpp)
target_link_libraries(growth_calls PRIVATE nnferry tensorflow nbg_parser)
target_include_directories(growth_calls PRIVATE ../bindings/nbg_parser)
