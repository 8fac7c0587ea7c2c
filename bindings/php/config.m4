dnl For phpize and PIE. CMake builds the libraries, which are installed beside the extension.
PHP_ARG_ENABLE([tensorflow], [whether to enable TensorFlow support],
  [AS_HELP_STRING([--enable-tensorflow], [Enable TensorFlow support])], [yes])
PHP_ARG_WITH([nnferry], [for a build of nnferry],
  [AS_HELP_STRING([--with-nnferry=DIR], [Take the libraries from this CMake build folder])], [no], [no])

if test "$PHP_TENSORFLOW" != no; then
  PHP_REQUIRE_CXX
  AC_PATH_PROG([CMAKE], [cmake])
  test -n "$CMAKE" || AC_MSG_ERROR([cmake is missing; docs/install.md lists the packages to install])

  nnferry_root=$abs_srcdir/../..
  dnl The compiling is left to make, since PIE gives configure only two minutes.
  NNFERRY_COMPILE=true
  if test "$PHP_NNFERRY" = no || test "$PHP_NNFERRY" = yes; then
    PHP_NNFERRY=$abs_builddir/nnferry/build
    "$CMAKE" -S "$nnferry_root" -B "$PHP_NNFERRY" -DCMAKE_BUILD_TYPE=Release -DNNFERRY_TESTS=OFF \
      -DNNFERRY_STATIC_COMMAND=OFF || AC_MSG_ERROR([nnferry lacks a package; docs/install.md lists those to install])
    NNFERRY_COMPILE="MAKEFLAGS= $CMAKE --build $PHP_NNFERRY --target tensorflow --parallel $(nproc)"
  fi
  test -f "$PHP_NNFERRY/cmake_install.cmake" || AC_MSG_ERROR([$PHP_NNFERRY is no build of nnferry])
  PHP_SUBST([CMAKE])
  PHP_SUBST([PHP_NNFERRY])
  PHP_SUBST([NNFERRY_COMPILE])

  PHP_ADD_INCLUDE([$nnferry_root/include])
  PHP_ADD_INCLUDE([$nnferry_root/bindings/tensorflow_c/include])
  PHP_ADD_INCLUDE([$abs_srcdir/stub])
  TENSORFLOW_SHARED_LIBADD="-L$abs_builddir/modules -Wl,-l:libtensorflow.so.2,-l:libnnferry.so.0,-z,nodelete -Wl,-rpath,'\$\$ORIGIN'"
  PHP_SUBST([TENSORFLOW_SHARED_LIBADD])

  tensorflow_sources=$(cd "$abs_srcdir" && echo src/*.cpp)
  PHP_NEW_EXTENSION([tensorflow], [$tensorflow_sources], [$ext_shared], [], [-std=c++20 -fvisibility=hidden], [cxx])
  PHP_ADD_BUILD_DIR([$ext_builddir/src])
  PHP_ADD_MAKEFILE_FRAGMENT
fi
