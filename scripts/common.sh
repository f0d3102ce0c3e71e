# shellcheck shell=bash
# Shared by ./quickstart, ./run-tests and .ci/run, which source it from the root of the checkout.

build=${WEFT_BUILD_DIR:-build}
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
