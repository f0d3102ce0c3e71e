# shellcheck shell=bash
# Shared by ./quickstart, ./run-tests and .ci/run, which source it from the root of the checkout.

build=${WEFT_BUILD_DIR:-build}
python=${WEFT_PYTHON:-$(realpath --canonicalize-missing "$build")/venv/bin/python}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export PATH=$PATH:/usr/local/cuda/bin

fail() {
  echo "$0: $*" >&2
  exit 1
}

require_cuda() {
  command -v "${CUDACXX:-nvcc}" >/dev/null || fail "nvcc was not found; install the CUDA toolkit, or put it on the PATH"
}

# Installs those of the given Debian packages that are missing. On other systems, says what is needed.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. If the build fails, install your system's equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Configures $build with the given CMake options.
configure() {
  cmake -S . -B "$build" --log-level=WARNING "$@"
}

# Gives $python the packages of pyproject.toml's dev group, unless WEFT_PYTHON names an interpreter that has them.
install_python_packages() (
  [[ -z ${WEFT_PYTHON:-} ]] || return 0
  mkdir -p "$build"
  exec 9>"$build/venv.lock" && flock 9
  [[ -x $build/venv/bin/uv ]] || { python3 -m venv "$build/venv" && "$python" -m pip install --quiet uv; }
  "$build/venv/bin/uv" pip install --quiet --system-certs --python "$python" --group dev
)

# With these packages required, a missing one is an error rather than a quiet gap in the tests.
prepare_tests() {
  require_cuda
  install_packages clang libgtest-dev libgmock-dev libcli11-dev libcsv-dev libboost-dev python3-dev python3-venv
  configure -DWEFT_CUDA=ON -DCMAKE_REQUIRE_FIND_PACKAGE_{GTest,CLI11,LibCsv}=ON -DWEFT_PYTHON="$python" "$@"
}

build_and_test() {
  install_python_packages &
  cmake --build "$build"
  wait $!
  ctest --test-dir "$build" --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" --output-on-failure --no-tests=error "$@"
}
