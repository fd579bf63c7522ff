# cmake -S examples/c -B build -DCMAKE_PREFIX_PATH=$HOME/.local && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(restride_examples C CXX)

find_package(restride 0.1 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)

add_executable(stencil stencil.c)
target_link_libraries(stencil PRIVATE restride::static)

add_executable(eigen eigen.cpp)
target_compile_features(eigen PRIVATE cxx_std_17)
target_link_libraries(eigen PRIVATE restride::restride Eigen3::Eigen)
