potluck_library(cli potluck_host)
add_executable(potluck main.cpp)
target_link_libraries(potluck PRIVATE potluck_cli)
