# Defines restride::restride, the shared library, and restride::static. Each path is found from this
# file's own, so the prefix may be moved.
if(NOT TARGET restride::restride)
    get_filename_component(_restride_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
    get_filename_component(_restride_prefix "${_restride_prefix}/../../.." ABSOLUTE)

    add_library(restride::restride SHARED IMPORTED)
    set_target_properties(restride::restride PROPERTIES
        IMPORTED_LOCATION "${_restride_prefix}/lib/librestride${CMAKE_SHARED_LIBRARY_SUFFIX}")

    add_library(restride::static STATIC IMPORTED)
    set_target_properties(restride::static PROPERTIES
        IMPORTED_LOCATION "${_restride_prefix}/lib/librestride.a"
        INTERFACE_LINK_LIBRARIES "pthread;dl;m")

    set_target_properties(restride::restride restride::static PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${_restride_prefix}/include/restride")
    unset(_restride_prefix)
endif()
