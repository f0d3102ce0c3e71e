# shellcheck shell=bash
# For the packaging tests. Moves to a new folder outside the checkout.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
checkout=$(realpath "$here/../..")
scratch=$(mktemp -d "${TMPDIR:-/tmp}/weft test.XXXXXX") # the space finds missing quotes
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Makes ./weft, a git repository of the checkout as it is now, committed or not.
make_repository() {
  mkdir weft
  cp -r "$checkout"/{CMakeLists.txt,README.md,cmake,examples,include,pyproject.toml,python,src,test,tools} weft
  git -C weft init --quiet --initial-branch=main
  git -C weft add --all
  git -C weft -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet --message=Test
}
