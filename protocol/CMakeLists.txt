set(CAPNPC_SRC_PREFIX ${PROJECT_SOURCE_DIR})
set(CAPNPC_OUTPUT_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${CAPNPC_OUTPUT_DIR})
capnp_generate_cpp(schema_sources schema_headers
  schema/values.capnp schema/control.capnp schema/peer.capnp schema/local.capnp)
add_library(potluck_schemas STATIC ${schema_sources})
target_include_directories(potluck_schemas SYSTEM PUBLIC ${CAPNPC_OUTPUT_DIR})
target_link_libraries(potluck_schemas PUBLIC capnp_static kj_static)

potluck_library(protocol)
target_link_libraries(potluck_protocol PUBLIC Boost::headers PRIVATE potluck_schemas)
