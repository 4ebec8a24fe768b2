# Gives the engine its catalogue of events. An EventKind is a constant, and so cannot register
# itself; instead each {"name", "format"} is collected from the sources that mention EventKind.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(catalogue ${PROJECT_BINARY_DIR}/event_catalogue.cc)
  set(patterns driver host model scenarios)
  list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM patterns APPEND /*.cc OUTPUT_VARIABLE sources)
  list(TRANSFORM patterns APPEND /*.h OUTPUT_VARIABLE headers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${sources} ${headers})
  add_custom_command(
    OUTPUT ${catalogue}
    COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR} -Dcatalogue=${catalogue}
            "-Dsources=${sources}" -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${sources} ${CMAKE_CURRENT_LIST_FILE}
    COMMENT "Collecting the events"
    VERBATIM)
  target_sources(hfisim_scenarios_engine PRIVATE ${catalogue})
  return()
endif()

set(space "[ \n]*")
set(literal "\"([^\"\\\\\n]|\\\\.)*\"")
set(declaration "{${space}(\"[a-z0-9_]+\"),${space}((${literal}${space})+)}")
set(entries "")
foreach(source IN LISTS sources)
  file(READ ${source} text)
  if(NOT text MATCHES "constexpr[^=;(]*EventKind|EventKind [a-z_]+;")
    continue()
  endif()
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${root})
  while(text MATCHES "${declaration}")
    string(APPEND entries "      {${CMAKE_MATCH_1}, \"${folder}\", ${CMAKE_MATCH_2}},\n")
    string(REPLACE "${CMAKE_MATCH_0}" "" text "${text}")
  endwhile()
endforeach()

file(WRITE ${catalogue} "// Written by cmake/Events.cmake.
#include \"hfisim/scenarios/engine/scenario/event_pattern.h\"

std::span<const hfisim::CataloguedEvent> hfisim::event_catalogue() {
  static constexpr CataloguedEvent kEvents[] = {
${entries}  };
  return kEvents;
}
")
