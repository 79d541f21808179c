#!/bin/sh
# Implements `make install`, `make uninstall` and `make dist`: install.sh install|uninstall|dist BUILD
# PREFIX and DESTDIR come from the environment.
set -eu
build=$2
root=${DESTDIR:-}$PREFIX
version=$(sed -n 's/^#define WG_VERSION "\(.*\)"/\1/p' src/waitgraph.h)

# The package locates the library relative to its own path, so a staged or moved prefix works.
write_cmake_package() {
    cat >"$1/waitgraph-config.cmake" <<'END'
get_filename_component(_waitgraph_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_waitgraph_prefix "${_waitgraph_prefix}/../../.." ABSOLUTE)
if(NOT TARGET waitgraph::waitgraph)
  add_library(waitgraph::waitgraph SHARED IMPORTED)
  add_library(waitgraph::static STATIC IMPORTED)
  set_target_properties(waitgraph::waitgraph PROPERTIES
    IMPORTED_LOCATION "${_waitgraph_prefix}/lib/libwaitgraph.so.0" IMPORTED_SONAME libwaitgraph.so.0)
  set_target_properties(waitgraph::static PROPERTIES IMPORTED_LOCATION "${_waitgraph_prefix}/lib/libwaitgraph.a")
  set_target_properties(waitgraph::waitgraph waitgraph::static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_waitgraph_prefix}/include")
endif()
unset(_waitgraph_prefix)
END
    cat >"$1/waitgraph-config-version.cmake" <<END
set(PACKAGE_VERSION $version)
if(PACKAGE_FIND_VERSION VERSION_LESS_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
END
}

# The system finds a new shared library in /usr/local/lib only after ldconfig has run.
refresh_library_cache() {
    case $root in /usr | /usr/local) [ "$(id -u)" != 0 ] || ! command -v ldconfig >/dev/null || ldconfig || true ;; esac
}

install_files() {
    tool_directory=$root/lib/waitgraph
    for directory in bin include lib/pkgconfig lib/cmake/waitgraph lib/waitgraph share/man/man1 share/waitgraph; do
        install -d "$root/$directory"
    done
    install -m 644 src/waitgraph.h src/waitgraph_trace.h "$root/include"
    install -m 644 "$build/libwaitgraph.a" "$root/lib"
    install -m 755 "$build/libwaitgraph.so.0" "$root/lib/libwaitgraph.so.$version"
    ln -sf "libwaitgraph.so.$version" "$root/lib/libwaitgraph.so.0"
    ln -sf libwaitgraph.so.0 "$root/lib/libwaitgraph.so"
    write_cmake_package "$root/lib/cmake/waitgraph"
    install -m 644 docs/wgbench.1 "$root/share/man/man1"
    install -m 644 "$build/build-info" "$build/libworker.a" "$tool_directory"
    rm -rf "$tool_directory/engines" "$tool_directory/adapters"
    cp -R "$build/engines" "$build/adapters" "$tool_directory"
    for directory in traces plot; do
        cp -R $directory "$root/share/waitgraph"
        ln -sfn ../../share/waitgraph/$directory "$tool_directory/$directory"
    done
    for library in "$build"/libwgjit*.so; do
        [ ! -f "$library" ] || install -m 644 "$library" "$tool_directory"
    done
    cp -R bench/llvm/drop_in docs/example "$root/share/waitgraph"
    install -m 755 bench/scripts/ci.sh "$root/bin/wgbench-ci"
    for tool in wgbench wgrecord; do
        [ -f "$build/$tool" ] || continue
        install -m 755 "$build/$tool" "$tool_directory"
        ln -sf ../lib/waitgraph/$tool "$root/bin/$tool"
    done
    cat >"$root/lib/pkgconfig/waitgraph.pc" <<END
prefix=$(printf %s "$PREFIX" | sed 's/ /\\ /g')
Name: waitgraph
Description: Tracks which nodes of a dependence graph may be used
Version: $version
Cflags: -I\${prefix}/include
Libs: -L\${prefix}/lib$([ "$PREFIX" = /usr ] || printf ' -Wl,-rpath,%s' "\${prefix}/lib") -lwaitgraph
END
    chmod -R a+rX "$tool_directory" "$root/share/waitgraph" "$root/lib/pkgconfig/waitgraph.pc" "$root/lib/cmake/waitgraph"
    refresh_library_cache
}

# Keeps any trace that a user added to the installed suite.
uninstall_files() {
    rm -rf "$root/lib/waitgraph" "$root/lib/cmake/waitgraph" "$root/share/waitgraph/drop_in" "$root/share/waitgraph/example"
    find traces plot -type f | while IFS= read -r file; do rm -f "$root/share/waitgraph/$file"; done
    find "$root/share/waitgraph" -depth -type d -exec rmdir {} + 2>/dev/null || true
    for file in bin/wgbench bin/wgbench-ci bin/wgrecord include/waitgraph.h include/waitgraph_trace.h \
        lib/libwaitgraph.a lib/libwaitgraph.so lib/libwaitgraph.so.0 "lib/libwaitgraph.so.$version" \
        lib/pkgconfig/waitgraph.pc share/man/man1/wgbench.1; do
        rm -f "$root/$file"
    done
    refresh_library_cache
}

create_archive() {
    name=waitgraph-$version
    rm -rf "${build:?}/$name"
    mkdir -p "$build/$name/results"
    cp -R Makefile README.md CHANGELOG.md .clang-format .clang-tidy src bench traces plot tests docs "$build/$name"
    cp -R results/reference "$build/$name/results"
    sed -n 's/^commit=//p' "$build/build-info" >"$build/$name/COMMIT"
    tar -C "$build" -czf "$name.tar.gz" "$name"
    rm -rf "${build:?}/$name"
}

case $1 in
install) install_files ;;
uninstall) uninstall_files ;;
dist) create_archive ;;
esac
