# shellcheck shell=bash
# Installs what a script needs from Debian's packages. Source it, then call need_packages.

BUILD_PACKAGES=(gcc make pkgconf libc6-dev libglib2.0-dev libcjson-dev libgsl-dev
    libprotobuf-c-dev protobuf-c-compiler)
# shellcheck disable=SC2034 # for the scripts that source this
{
    LINT_PACKAGES=(clang-format clang-tidy shellcheck)
    SCRIPT_TEST_PACKAGES=(binutils clang dpkg-dev git groff-base jq libclang-rt-dev procps
        python3-jsonschema)
    SLURM_PACKAGES=(slurmctld slurmd slurm-client munge iproute2)
}

has_package() {
    case $1 in
    gnuplot-nox) command -v gnuplot >/dev/null ;; # any flavour will do
    pkgconf) command -v pkg-config >/dev/null ;;
    *) [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]] ;;
    esac
}

# With WEFT_NO_INSTALL set, or without dpkg, it installs nothing and the build says what it lacks.
need_packages() {
    if [[ -n ${WEFT_NO_INSTALL:-} ]] || ! command -v dpkg-query >/dev/null; then
        return 0
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        has_package "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "Ask an administrator to run: apt-get install ${missing[*]}" >&2
            echo "If you have these by other means, set WEFT_NO_INSTALL=1." >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
        -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
    # One unreachable source fails the update, though the others may hold all that is needed.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# To build Weft and draw its figures (URW has their Helvetica), with any more that are named.
need_build_packages() {
    need_packages "${BUILD_PACKAGES[@]}" gnuplot-nox fonts-urw-base35 fonts-dejavu-core "$@"
}
