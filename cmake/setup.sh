# What ./dev installs, and how. Sourced, not run.

command_packages=(g++ cmake ninja-build ccache mold pkg-config libfmt-dev nlohmann-json3-dev libsimdjson-dev
  libcli11-dev zlib1g-dev libmimalloc-dev libopenblas-dev libeigen3-dev libgraphviz-dev graphviz libpango1.0-dev
  libzip-dev libhdf5-dev fonts-dejavu-core)
window_packages=(qt6-base-dev qt6-svg-dev qt6-qpa-plugins libgl-dev)
test_packages=(doctest-dev xvfb xauth chromium chromium-driver firefox-esr python3 python3-venv
  dpkg-dev file man-db git patch strace tmux)
lint_packages=(clang-format clang-tidy)
sanitizer_packages=(clang libclang-rt-dev llvm)

# Python environments live outside the checkout, so that every checkout shares them.
environments=${WHYGRAD_ENVIRONMENTS:-${XDG_CACHE_HOME:-$HOME/.cache}/whygrad}
training_libraries="torchvision transformers lightning peft accelerate timm stable-baselines3 keras coverage tqdm"
declare -A conda_packages=(
  [tools]="python=3.12 ruff mypy pytest jsonschema pip scikit-build-core selenium geckodriver"
  [tensorflow]="python=3.11 tensorflow-cpu=2.19.1 tf-keras pytest"
  [torch]="python=3.12 pytorch-cpu=2.10 $training_libraries pytest"
  # The newest PyTorch and the newest Python do not solve together.
  [newest]="python=3.13 pytorch-cpu=2.14 numpy pytest"
  [newest_python]="python=3.14 pytorch=2.10=cpu* numpy pytest"
)
declare -A pip_packages=(
  [tools]="ruff mypy pytest jsonschema pip scikit-build-core selenium" # Selenium then fetches geckodriver
  [tensorflow]="tensorflow-cpu==2.19.1 tf-keras==2.19.* pytest"
  [torch]="torch==2.10.* $training_libraries pytest"
  [newest]="torch==2.14.* numpy pytest"
  [newest_python]="torch==2.10.* numpy pytest"
)

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    [ -f "$build/build.ninja" ] || echo "dev: this is not Debian; it needs the likes of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  local installed
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "dev: installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_environment() {
  local name=$1 folder=$environments/$1 conda
  local stamp=$folder/.whygrad-packages
  [ "$(cat "$stamp" 2>/dev/null)" != "${conda_packages[$name]}" ] || return 0
  echo "dev: creating the Python environment $folder" >&2
  rm -rf "$folder"
  mkdir -p "$environments"
  local packages
  if conda=$(command -v micromamba || command -v mamba || command -v conda); then
    read -ra packages <<<"${conda_packages[$name]}"
    "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${packages[@]}" >&2
  else
    read -ra packages <<<"${pip_packages[$name]}"
    install_packages python3-venv
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet "${packages[@]}" >&2
  fi
  echo "${conda_packages[$name]}" >"$stamp"
}
