# Builds against ROS 2 from wheels: points CMake at them, and clears the include paths that they
# kept from the machine that built them.

execute_process(COMMAND "${Python3_EXECUTABLE}" -c
  "import ament_package, pathlib; print(pathlib.Path(ament_package.__file__).parents[4])"
  OUTPUT_VARIABLE _ros OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
list(PREPEND CMAKE_PREFIX_PATH "${_ros}")
set(ENV{AMENT_PREFIX_PATH} "${_ros}")

function(_drop_stale_includes)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target ${targets})
    set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
  endforeach()
endfunction()
cmake_language(DEFER CALL _drop_stale_includes)
