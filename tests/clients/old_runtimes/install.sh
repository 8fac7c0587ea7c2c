#!/usr/bin/env bash
# install.sh FOLDER RELEASE...: unpacks the interpreter of each release of TFLite into FOLDER/RELEASE, with a link to a
# Python that runs it. It is tflite-runtime where PyPI has that, and else the one in TensorFlow's wheel.
set -euo pipefail
mkdir -p "$1"
root=$(realpath "$1")

for release in "${@:2}"; do
  folder=$root/$release
  [[ -e $folder/python ]] && continue
  case $release in
    1.1[34] | 2.0) package=tensorflow python=3.7 ;;
    1.15 | 2.[1-6]) package=tensorflow-cpu python=3.7 ;;
    2.[7-9] | 2.1[01]) package=tflite-runtime python=3.7 ;;
    2.1[2-4]) package=tflite-runtime python=3.9 ;;
    *) package=tensorflow-cpu python=3.9 ;;
  esac
  # The first patch that is on PyPI.
  case $release in
    1.13 | 2.9 | 2.16) patch=1 ;;
    *) patch=0 ;;
  esac
  echo "==> Installing $package $release.$patch" >&2
  interpreter=$root/python$python/bin/python
  [[ -x $interpreter ]] ||
    micromamba create --yes --quiet --prefix "$root/python$python" --channel conda-forge "python=$python"
  pip install --quiet --disable-pip-version-check --no-deps --no-compile --upgrade --only-binary :all: \
    --python-version $python --target "$folder" "$package==$release.$patch" 'numpy<2'
  # Most of TensorFlow's size, and no part of its interpreter.
  rm -rf "$folder"/tensorflow*/{include,python/_pywrap_tensorflow_internal.so}
  ln -s "$interpreter" "$folder/python"
done
