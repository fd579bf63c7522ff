#!/bin/sh
# install.sh BUILD_DIR: installs the libraries built there, the headers and the files for
# pkg-config and CMake under $DESTDIR$PREFIX. `make install` runs it.
set -eu
build=$1
here=$(dirname "$0")
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$here/../../Cargo.toml")
soname=librestride.so.${version%%.*}

# make leaves a "~" as it is when the shell has, and restride.pc needs an absolute path.
case $PREFIX in
    /*) prefix=$PREFIX ;;
    \~ | \~/*) prefix=$HOME${PREFIX#\~} ;;
    *) prefix=$PWD/$PREFIX ;;
esac
prefix=${prefix%/}
root=${DESTDIR-}$prefix

install -d "$root/lib/pkgconfig" "$root/lib/cmake/restride" "$root/include/restride/esps"
install -m 755 "$build/librestride_c.so" "$root/lib/librestride.so.$version"
ln -sf "librestride.so.$version" "$root/lib/$soname"
ln -sf "$soname" "$root/lib/librestride.so"
install -m 644 "$build/librestride_c.a" "$root/lib/librestride.a"
for folder in include include/restride include/restride/esps; do
    install -m 644 "$here/$folder"/*.h "$root/$folder"
done
install -m 644 "$here/include/restride.hpp" "$root/include"
for name in restrideConfig restrideConfigVersion; do
    sed "s/@VERSION@/$version/; s/@SONAME@/$soname/" "$here/cmake/$name.cmake.in" \
        > "$root/lib/cmake/restride/$name.cmake"
    chmod 644 "$root/lib/cmake/restride/$name.cmake"
done

cat > "$root/lib/pkgconfig/restride.pc" <<PC
prefix=$(printf '%s' "$prefix" | sed 's/[\\ "#'\'']/\\&/g')
libdir=\${prefix}/lib
includedir=\${prefix}/include

Name: restride
Description: Rearranges N-dimensional arrays at the speed of a plain memory copy
Version: $version
Cflags: -I\${includedir} -I\${includedir}/restride
Libs: -L\${libdir} -lrestride
Libs.private: -lpthread -ldl -lm
PC
chmod 644 "$root/lib/pkgconfig/restride.pc"
