file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
add_library(infogeo_engine STATIC ${sources})
# Eigen's solvers take as long as the rest of their folder, whose edits should not wait for them.
set_source_files_properties(maths/decompositions.cpp maths/linear_algebra.cpp PROPERTIES UNITY_GROUP solvers)
include(topics/report/embed.cmake)
include(corpus/text/stop_lists.cmake)
target_link_libraries(infogeo_engine
  PUBLIC infogeo_kernels Eigen3::Eigen
  PRIVATE MPI::MPI_CXX OpenMP::OpenMP_CXX hdf5::hdf5 LibArchive::LibArchive ZLIB::ZLIB ICU::uc Boost::headers
    BZip2::BZip2 EXPAT::EXPAT PNG::PNG JPEG::JPEG nlohmann_json::nlohmann_json PkgConfig::RE2 ${LZF_LIBRARY}
    ${CMAKE_DL_LIBS})
target_include_directories(infogeo_engine SYSTEM PRIVATE ${LZF_INCLUDE_DIR})
if(INFOGEO_MATIO)
  target_link_libraries(infogeo_engine PRIVATE ${MATIO_LIBRARY})
  target_compile_definitions(infogeo_engine PRIVATE INFOGEO_HAS_MATIO)
  target_include_directories(infogeo_engine SYSTEM PRIVATE ${MATIO_INCLUDE_DIR})
endif()
if(STEMMER_INCLUDE_DIR AND STEMMER_LIBRARY)
  target_link_libraries(infogeo_engine PRIVATE ${STEMMER_LIBRARY})
  target_compile_definitions(infogeo_engine PRIVATE INFOGEO_HAS_STEMMER)
  target_include_directories(infogeo_engine SYSTEM PRIVATE ${STEMMER_INCLUDE_DIR})
else()
  message(STATUS "Building without --stem, which needs Snowball's libstemmer")
endif()
target_compile_definitions(infogeo_engine PUBLIC INFOGEO_VERSION="${PROJECT_VERSION}")
# Eigen's results must depend neither on the threads nor on a node's cache sizes.
target_compile_definitions(infogeo_engine PUBLIC EIGEN_DONT_PARALLELIZE EIGEN_NO_CPUID)
