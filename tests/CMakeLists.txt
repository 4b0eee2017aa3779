file(GLOB sources CONFIGURE_DEPENDS
  *.cpp support/*.cpp protocol/*.cpp config/*.cpp overlay/*.cpp balancing/*.cpp node/*.cpp testbed/*.cpp traces/*.cpp
  end_to_end/*.cpp)
add_executable(potluck-tests ${sources})
target_link_libraries(potluck-tests PRIVATE potluck_testbed)
target_compile_options(potluck-tests PRIVATE -O0)
target_compile_definitions(potluck-tests PRIVATE POTLUCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(potluck-tests potluck-testbed)

# One CTest entry for each file of tests.
list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
foreach(source ${sources})
  file(RELATIVE_PATH file ${CMAKE_CURRENT_SOURCE_DIR} ${source})
  string(REPLACE "_test.cpp" "" name ${file})
  add_test(NAME ${name} COMMAND potluck-tests --source-file=*tests/${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "test cases: +0 \\|")
endforeach()

# The testbed again, with all that decides a simulation compiled without optimisation. These objects come
# before the libraries, so they stand in for the libraries' own.
add_executable(potluck-testbed-debug)
foreach(folder protocol overlay balancing node/core testbed/model testbed/sim)
  file(GLOB folder_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER folder_sources EXCLUDE REGEX "/text\\.cpp$")
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${folder_sources} PROPERTIES UNITY_GROUP ${group})
  target_sources(potluck-testbed-debug PRIVATE ${folder_sources})
endforeach()
set_target_properties(potluck-testbed-debug PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_compile_options(potluck-testbed-debug PRIVATE -O0)
target_link_libraries(potluck-testbed-debug PRIVATE $<TARGET_OBJECTS:potluck-testbed> potluck_testbed potluck_schemas)
add_dependencies(potluck-testbed-debug potluck-testbed)
add_dependencies(potluck-tests potluck-testbed-debug)

add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/testbed/demo.sh)
set_tests_properties(demo PROPERTIES TIMEOUT 600 ENVIRONMENT POTLUCK_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

file(GLOB bench_sources CONFIGURE_DEPENDS bench/*.cpp)
add_executable(potluck-bench ${bench_sources})
target_link_libraries(potluck-bench PRIVATE potluck_real)
target_compile_definitions(potluck-bench PRIVATE POTLUCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(potluck-bench potluck-testbed)
